"""Who may reach what. One gate stands before every route, so no handler has to remember a check."""

import hashlib
import os
import secrets
from pathlib import Path

from filelock import FileLock
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from core import StudioError
from core.paths import data_folder

OWNER_PATH = "/owner"
RATER_PATH = "/rate"
COOKIE_SECONDS = 90 * 24 * 3600
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "via")
_SHORTEST_KEY = 16
_LOCKED_PAGE = Path(__file__).parent / "static" / "locked.html"


def owner_key() -> str:
    """Kept between runs, so that bookmarks go on working. Deleting the file makes a new one."""
    path = data_folder() / "owner.key"
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"), open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+", encoding="utf-8") as file:
        if not (key := file.read().strip()):
            file.write(key := secrets.token_hex(24))
    if len(key) < _SHORTEST_KEY or not (key.isascii() and key.isalnum()):
        raise StudioError(f"{path} must hold at least {_SHORTEST_KEY} letters and digits. Delete it to get a new key")
    return key


def is_https(request: HTTPConnection) -> bool:
    return request.headers.get("x-forwarded-proto", request.url.scheme) == "https"


class Gate:
    """Raters' links check themselves. The key opens everything. Without it, only this computer gets the Caption tab."""

    def __init__(self, app: ASGIApp, key: str) -> None:
        self._app, self._key = app, key
        # Cookies ignore ports, so two studios on one computer need different names.
        self._cookie = f"owner-{hashlib.sha256(key.encode()).hexdigest()[:8]}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = None if scope["type"] == "lifespan" else self._intercept(HTTPConnection(scope))
        await (answer or self._app)(scope, receive, send)

    def _intercept(self, request: HTTPConnection) -> Response | None:
        path = request.scope["path"]
        if _is_from_another_site(request):
            return Response("Requests from other sites are refused.", 403)
        if path.startswith(f"{RATER_PATH}/"):
            return None
        entering = path in ("/", OWNER_PATH, f"{OWNER_PATH}/")
        if entering and self._is_key(request.query_params.get("key")):
            response = RedirectResponse(f"{OWNER_PATH}/")
            response.set_cookie(self._cookie, self._key, COOKIE_SECONDS, secure=is_https(request), httponly=True)
            return response
        if self._is_key(request.headers.get("authorization", "").removeprefix("Bearer ")):
            return None
        if self._is_key(request.cookies.get(self._cookie)):
            return RedirectResponse(f"{OWNER_PATH}/") if entering and path != f"{OWNER_PATH}/" else None
        if _is_local(request) and not path.startswith(OWNER_PATH) and "key" not in request.query_params:
            return None
        return locked_page()

    def _is_key(self, offered: str | None) -> bool:
        return secrets.compare_digest((offered or "").encode(), self._key.encode())


def locked_page() -> Response:
    return HTMLResponse(_LOCKED_PAGE.read_bytes(), 403)


def visitor_address(request: HTTPConnection) -> str:
    """A proxy on this computer adds the last of the forwarded addresses. A visitor could have written the others."""
    peer = request.client.host if request.client else ""
    forwarded = ",".join(request.headers.getlist("x-forwarded-for")).rpartition(",")[2].strip()
    return forwarded if forwarded and peer in _LOOPBACK else peer


def _is_local(request: HTTPConnection) -> bool:
    """A tunnel's visitors come from loopback too, but ask for its name or carry its headers."""
    host = request.headers.get("host", "")
    named_locally = host.strip("[]") in _LOOPBACK or host.rpartition(":")[0].strip("[]") in _LOOPBACK
    from_loopback = request.client is not None and request.client.host in _LOOPBACK
    return from_loopback and named_locally and not any(name in request.headers for name in _PROXY_HEADERS)


def _is_from_another_site(request: HTTPConnection) -> bool:
    """A browser sends our cookies along with the requests of a page on another port."""
    origin = request.headers.get("origin")
    own = (request.headers.get("host"), request.headers.get("x-forwarded-host"))
    return (
        origin is not None
        and request.headers.get("sec-fetch-site") != "same-origin"
        and origin.partition("://")[2] not in own
    )
