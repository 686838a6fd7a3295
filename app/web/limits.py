"""Limits on what is sent to the server. Gradio itself bounds only each uploaded file."""

import json
import math
import time

from gradio_client.utils import is_file_obj, is_http_url_like, traverse
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.folders.unpacking import MAX_UPLOAD_BYTES
from app.web.access import OWNER_PATH, RATER_PATH, visitor_address

MAX_MESSAGE_BYTES = 16 * 1024**2
MAX_ANSWER_BYTES = 64 * 1024
_ENVELOPE = 2**16  # a file of just the limit's size comes with headers


class Limited:
    def __init__(self, app: ASGIApp, guest_upload_bytes: int, per_minute: int | None = None) -> None:
        """`per_minute` is for each visitor's address."""
        self._app, self._guest_upload_bytes = app, guest_upload_bytes
        self._rate = RateLimitItemPerMinute(per_minute) if per_minute else None
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] in ("GET", "HEAD"):
            return await self._app(scope, receive, send)
        request, path = Request(scope, receive), scope["path"]
        if path.startswith(f"{RATER_PATH}/"):
            refusal = _too_large(request, MAX_ANSWER_BYTES)
        elif path.endswith("/gradio_api/upload"):
            limit = MAX_UPLOAD_BYTES if path.startswith(f"{OWNER_PATH}/") else self._guest_upload_bytes
            refusal = self._too_often(request) or _too_large(request, limit, _ENVELOPE)
        elif not (refusal := self._too_often(request) or _too_large(request, MAX_MESSAGE_BYTES)):
            body = await request.body()
            refusal, receive = _names_a_url(body), _replaying(body, receive)
        return await (refusal or self._app)(scope, receive, send)

    def _too_often(self, request: Request) -> Response | None:
        if self._rate is None or self._limiter.hit(self._rate, visitor := visitor_address(request)):
            return None
        seconds = math.ceil(self._limiter.get_window_stats(self._rate, visitor).reset_time - time.time())
        refusal = _refusal(f"Over the limit of {self._rate.amount} requests a minute. Try again in {seconds} s", 429)
        refusal.headers["Retry-After"] = str(seconds)
        return refusal


def _too_large(request: Request, limit: int, slack: int = 0) -> Response | None:
    if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > limit + slack:
        size = f"{limit // 1024**2:,} MB" if limit >= 1024**2 else f"{limit // 1024} KB"
        return _refusal(f"A request must state its length, of up to {size}", 413)
    return None


def _names_a_url(body: bytes) -> Response | None:
    """Gradio would fetch it, whatever its size."""
    paths: list[str] = []
    try:
        traverse(json.loads(body or "null"), lambda file: paths.append(file["path"]), is_file_obj)
    except ValueError, RecursionError:
        return _refusal("The request is not JSON", 400)
    return _refusal("Upload the file: the server fetches no URL", 400) if any(map(is_http_url_like, paths)) else None


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _refusal(cause: str, status: int) -> Response:
    return JSONResponse({"error": cause, "detail": cause}, status)  # Gradio's clients look in one or the other
