"""What a rater's link leads to. It is an app of its own, so it shares no route, queue or file with the studio."""

import logging
import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any

from fastapi import Body, Depends, FastAPI, Query, Request
from fastapi import Path as InPath
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, RedirectResponse, Response
from fastapi.staticfiles import StaticFiles

from annotations.answers import MAX_TEXT_CHARACTERS, Answer
from annotations.database import Database
from annotations.errors import AccessError, StorageError, StudyError
from annotations.sitting import Sitting, View
from app.web.access import COOKIE_SECONDS, is_https

_STATIC = Path(__file__).parent / "static" / "rate"
_COOKIE = "rater"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_MOST_ROWS = 2**31 - 1

AssignmentId = Annotated[int, InPath(ge=0, le=_MOST_ROWS)]


async def _sitting(request: Request, token: str) -> Sitting:
    if not (secret := request.cookies.get(_COOKIE, "")).isalnum():
        raise AccessError("This page needs a cookie to know you again. Allow cookies for it, and reload")
    return Sitting(request.app.state.database, token, secret)


Own = Annotated[Sitting, Depends(_sitting)]


def rater_app(database: Database) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.database = database
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.middleware("http")(_with_headers)
    for kind in (StudyError, StorageError, RequestValidationError):
        app.add_exception_handler(kind, _explain)

    @app.get("/{token}/")
    async def page(request: Request, resume: str = "") -> Response:
        """The cookie is set before joining, so a join whose reply was lost can be repeated."""
        response = RedirectResponse("./") if resume else FileResponse(_STATIC / "index.html")
        _remember(request, response, resume or request.cookies.get(_COOKIE, ""))
        return response

    @app.post("/{token}/leave")
    async def leave(request: Request) -> Response:
        response = JSONResponse({})
        _remember(request, response, "")
        return response

    @app.get("/{token}/welcome")
    def welcome(sitting: Own) -> View:
        return sitting.welcome() | {"resume": f"?resume={sitting.secret}"}

    @app.post("/{token}/join")
    def join(sitting: Own, name: Annotated[str, Body()], consents: Annotated[bool, Body()] = False) -> View:
        return sitting.join(name, consents)

    @app.post("/{token}/current")
    def current(sitting: Own) -> View:
        return sitting.current()

    @app.post("/{token}/answers/{assignment_id}")
    def answer(sitting: Own, assignment_id: AssignmentId, given: Answer) -> View:
        return sitting.answer(assignment_id, given)

    @app.get("/{token}/previous")
    def previous(sitting: Own, before: Annotated[int | None, Query(ge=0, le=_MOST_ROWS)] = None) -> View:
        return sitting.previous(before)

    @app.post("/{token}/check")
    def check(sitting: Own, caption: Annotated[str, Body(embed=True, max_length=MAX_TEXT_CHARACTERS)]) -> list[bool]:
        return [verdict.kept for verdict in sitting.check(caption)]

    @app.get("/{token}/photo/{assignment_id}/{digest}")
    def photo(sitting: Own, assignment_id: AssignmentId, digest: str) -> Response:
        if not (file := sitting.photo(assignment_id, digest)).is_file():
            raise StorageError(f"{file} is missing from the photo folder")
        return Response(file.read_bytes(), media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})

    return app


def _remember(request: Request, response: Response, secret: str) -> None:
    """With no path of its own, the cookie belongs to this link alone."""
    valid = secret if len(secret) == 32 and secret.isascii() and secret.isalnum() else secrets.token_hex(16)
    response.set_cookie(_COOKIE, valid, COOKIE_SECONDS, path=None, secure=is_https(request), httponly=True)


async def _with_headers(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
    response = await respond(request)
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


async def _explain(request: Request, error: Any) -> Response:
    if isinstance(error, StorageError):  # its message names the database, which is no business of a rater's
        logging.getLogger(__name__).error("%s", error)
        return JSONResponse({"error": "The server's storage failed"}, 503)
    if isinstance(error, RequestValidationError):
        return JSONResponse({"error": f"The request is malformed: {error.errors()[0]['msg']}"}, 400)
    return JSONResponse({"error": str(error)}, 403 if isinstance(error, AccessError) else 400)
