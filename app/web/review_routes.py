"""What the Folders tab's reviewer fetches. Going round Gradio's queue, a key press never waits for a model."""

import io
from typing import Annotated, Any

from fastapi import APIRouter, Body, Query
from fastapi.responses import Response

from annotations.database import Database
from annotations.review_export import SUFFIXES, ReviewFormat, export_review
from annotations.reviews import Review
from app.web.access import OWNER_PATH
from app.web.exports import attachment
from app.web.uploads import one_decode_at_a_time
from core.images import display_jpeg, load_photo

REVIEW_PATH = f"{OWNER_PATH}/review"
_PLACE = Query(ge=0, lt=2**31)


def review_routes(database: Database) -> APIRouter:
    routes = APIRouter(prefix=REVIEW_PATH)

    @routes.get("/caption")
    def view(name: str, place: Annotated[int | None, _PLACE] = None) -> dict[str, Any]:
        return Review(database, name).view(place)

    @routes.post("/caption")
    def settle(name: str, place: Annotated[int, _PLACE], caption: Annotated[str, Body(embed=True)]) -> dict[str, Any]:
        """Returns the next one."""
        Review(database, name).settle(place, caption)
        return view(name, place + 1)

    @routes.get("/photo")
    def photo(name: str, place: Annotated[int, _PLACE]) -> Response:
        file = Review(database, name).file(place)
        with one_decode_at_a_time:
            return Response(display_jpeg(load_photo(file)), media_type="image/jpeg")

    @routes.get("/export")
    def export(name: str, form: ReviewFormat) -> Response:
        export_review(Review(database, name), content := io.BytesIO(), form)
        return attachment(f"{name}.{SUFFIXES[form]}", content.getvalue())

    return routes
