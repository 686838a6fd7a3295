from typing import Annotated

from typer import Option

from app.cli.options import DatabaseUrl, Device, Model, Prompt
from core import StudioError
from core.models.registry import DEFAULT_MODEL


def serve(
    host: Annotated[str, Option(help="0.0.0.0 lets raters in from other computers.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535)] = 7860,
    model: Model = DEFAULT_MODEL,
    prompt: Prompt = None,
    device: Device = "auto",
    no_models: Annotated[bool, Option("--no-models", help="Serve only studies, and load no model.")] = False,
    preload: Annotated[bool, Option("--preload", help="First fetch and warm every model, for use offline.")] = False,
    demo: Annotated[bool, Option("--demo", help="Offer only Caption and Compare, to anyone.")] = False,
    rate_limit: Annotated[
        int, Option(metavar="N", min=1, help="With --demo: requests a minute from one address.")
    ] = 60,
    open_browser: Annotated[bool, Option("--open", help="Open the page in your browser.")] = False,
    db: DatabaseUrl = None,
) -> None:
    """Run the studio for the browser."""
    from app.web.loading import Models
    from app.web.server import run_server
    from core.runtime import resolve_device

    if no_models and (preload or demo):
        raise StudioError("--preload and --demo are for the models, so they cannot go with --no-models")
    models = None if no_models else Models(model, resolve_device(device), prompt)
    if models and preload:
        from app.web.preloading import preload as warm_everything

        warm_everything(models)
    run_server(host, port, models, db, open_browser, rate_limit if demo else None)
