"""Put the pages behind the gate, and serve them."""

import socket
import sys
import threading
import webbrowser
from contextlib import suppress

import uvicorn
from fastapi import FastAPI
from fastapi.responses import FileResponse

from annotations.database import Database
from app.web.access import OWNER_PATH, RATER_PATH, Gate, locked_page, owner_key
from app.web.exports import EXPORT_PATH, export_route
from app.web.loading import Models
from app.web.pages import guest_page, mount_page, owner_page
from app.web.rater_app import rater_app
from app.web.widgets import STATIC
from core import StudioError

# A rater's request waits this long for a busy thread after each query. Python's own 5 ms adds up.
_THREAD_SWITCH_SECONDS = 0.0005


def build_app(database: Database, models: Models | None, key: str) -> Gate:
    """The owner's page is a separate Gradio app, so that a guest's has no handler that could reach a rating."""
    app = FastAPI(openapi_url=None)
    app.mount(RATER_PATH, rater_app(database))
    app.get(EXPORT_PATH)(export_route(database))
    app.get("/favicon.ico")(lambda: FileResponse(STATIC / "rate" / "icon.svg"))
    mount_page(app, owner_page(database, models), OWNER_PATH)
    if models:
        mount_page(app, guest_page(models), "/")
    else:
        app.get("/")(locked_page)
    return Gate(app, key)


def run_server(host: str, port: int, models: Models | None, db: str | None, open_browser: bool) -> None:
    key = owner_key()
    app = build_app(Database(db), models, key)
    listener = _listen(host, port)
    name = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    address = f"http://{name}:{port}/?key={key}"
    print(f"Caption Studio is at {address}", flush=True)
    if open_browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    if models:
        models.load_in_background()
    sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
    # No access log: addresses hold keys and raters' links.
    config = uvicorn.Config(
        app, log_level="warning", access_log=False, proxy_headers=False, timeout_graceful_shutdown=2
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise StudioError(f"Cannot listen on {host}:{port}. Is the port in use? Choose another with --port") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a reply's body waits 40 ms behind its header
    return listener
