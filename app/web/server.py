"""Put the pages together behind their guards, and serve them."""

import socket
import sys
import threading
import webbrowser
from contextlib import suppress

import uvicorn
from fastapi import FastAPI
from fastapi.responses import FileResponse, PlainTextResponse
from starlette.types import ASGIApp

from annotations.database import Database
from app.folders.unpacking import MAX_UPLOAD_BYTES
from app.web.access import OWNER_PATH, RATER_PATH, Gate, locked_page, owner_key
from app.web.exports import EXPORT_PATH, export_route
from app.web.limits import Limited
from app.web.loading import Models
from app.web.memory import return_freed_memory
from app.web.pages import DEMO_PHOTO_BYTES, demo_page, guest_page, mount_page, owner_page
from app.web.rater_app import rater_app
from app.web.review_routes import review_routes
from app.web.widgets import STATIC
from core import StudioError
from core.images import MAX_BYTES

# A rater's request waits this long for a busy thread after each query. Python's own 5 ms adds up.
_THREAD_SWITCH_SECONDS = 0.0005


def build_app(database: Database, models: Models | None, key: str) -> ASGIApp:
    """The owner's page is a separate Gradio app, so that a guest's has no handler that could reach a rating."""
    app = _site()
    app.mount(RATER_PATH, rater_app(database))
    app.get(EXPORT_PATH)(export_route(database))
    app.include_router(review_routes(database))
    mount_page(app, owner_page(database, models), OWNER_PATH, MAX_UPLOAD_BYTES)
    if models:
        mount_page(app, guest_page(models), "/", MAX_BYTES)
    else:
        app.get("/")(locked_page)
    return Gate(Limited(app, MAX_BYTES), key)


def build_demo(models: Models, per_minute: int) -> ASGIApp:
    """For anyone. It opens no database and has no owner's page."""
    app = _site()
    mount_page(app, demo_page(models), "/", DEMO_PHOTO_BYTES)
    return Limited(app, DEMO_PHOTO_BYTES, per_minute)


def run_server(
    host: str, port: int, models: Models | None, db: str | None, open_browser: bool, demo_rate: int | None = None
) -> None:
    name = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    address = f"http://{name}:{port}/"
    if models and demo_rate:
        app = build_demo(models, demo_rate)
    else:
        app, address = build_app(Database(db), models, key := owner_key()), f"{address}?key={key}"
    listener = _listen(host, port)
    print(f"Caption Studio is at {address}", flush=True)
    return_freed_memory()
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


def _site() -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.get("/favicon.ico")(lambda: FileResponse(STATIC / "rate" / "icon.svg"))
    app.add_exception_handler(StudioError, lambda _, error: PlainTextResponse(str(error), 400))
    return app


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise StudioError(f"Cannot listen on {host}:{port}. Is the port in use? Choose another with --port") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a reply's body waits 40 ms behind its header
    return listener
