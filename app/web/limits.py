"""Limits on what is sent to the Gradio pages. Gradio itself bounds only each uploaded file."""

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

from app.web.access import RATER_PATH, visitor_address

MAX_MESSAGE_BYTES = 16 * 1024**2
_ENVELOPE = 2**16  # a file of just the limit's size comes with headers


class Limited:
    def __init__(self, app: ASGIApp, max_upload_bytes: int, per_minute: int | None = None) -> None:
        """`per_minute` is for each visitor's address."""
        self._app, self._max_upload_bytes = app, max_upload_bytes
        self._rate = RateLimitItemPerMinute(per_minute) if per_minute else None
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] in ("GET", "HEAD") or scope["path"].startswith(f"{RATER_PATH}/"):
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        is_upload = scope["path"].endswith("/gradio_api/upload")
        refusal = self._too_often(request) or _too_large(
            request, self._max_upload_bytes if is_upload else MAX_MESSAGE_BYTES
        )
        if not (refusal or is_upload):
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


def _too_large(request: Request, limit: int) -> Response | None:
    if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > limit + _ENVELOPE:
        return _refusal(f"A request must state its length, of up to {limit // 1024**2:,} MB", 413)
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
