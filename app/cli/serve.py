from typing import Annotated

from typer import Option

from app.cli.options import DatabaseUrl, Device, Model, Prompt
from core.models.registry import DEFAULT_MODEL


def serve(
    host: Annotated[str, Option(help="0.0.0.0 lets raters in from other computers.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535)] = 7860,
    model: Model = DEFAULT_MODEL,
    prompt: Prompt = None,
    device: Device = "auto",
    no_models: Annotated[bool, Option("--no-models", help="Serve only studies, and load no model.")] = False,
    open_browser: Annotated[bool, Option("--open", help="Open the page in your browser.")] = False,
    db: DatabaseUrl = None,
) -> None:
    """Run the studio for the browser."""
    from app.web.loading import Models
    from app.web.server import run_server
    from core.runtime import resolve_device

    run_server(host, port, None if no_models else Models(model, resolve_device(device), prompt), db, open_browser)
