from typing import Annotated

from typer import Option

from app.cli.options import Device, Model
from core.models.registry import DEFAULT_MODEL


def serve(
    host: Annotated[str, Option(help="0.0.0.0 lets in everyone who can reach this computer.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535)] = 7860,
    model: Model = DEFAULT_MODEL,
    device: Device = "auto",
    open_browser: Annotated[bool, Option("--open", help="Open the page in your browser.")] = False,
) -> None:
    """Run the studio for the browser."""
    from app.web.server import run_server

    run_server(host, port, model, device, open_browser)
