"""Download a study's ratings. They never become a file that Gradio could serve."""

import io
from collections.abc import Callable
from urllib.parse import quote, urlencode

from fastapi.responses import Response

from annotations.database import Database
from annotations.exporting import ExportFormat, export
from annotations.study import reading
from app.web.access import OWNER_PATH

EXPORT_PATH = f"{OWNER_PATH}/export"


def export_url(study: str, form: ExportFormat, **options: bool) -> str:
    return f"{EXPORT_PATH}?{urlencode({'study': study, 'form': form, **options})}"


def export_route(database: Database) -> Callable[..., Response]:
    def download(study: str, form: ExportFormat, names: bool = False, everything: bool = False) -> Response:
        # Excel takes a CSV file for UTF-8 only if it starts with a byte order mark.
        content = io.BytesIO()
        file = io.TextIOWrapper(content, "utf-8-sig" if form == "csv" else "utf-8", newline="", write_through=True)
        with reading(database, study) as opened:
            export(opened, file, form, names, everything)
        return attachment(f"{study}.{'json' if form == 'coco' else form}", content.getvalue())

    return download


def attachment(name: str, content: bytes) -> Response:
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
        "Cache-Control": "no-store",
    }
    return Response(content, media_type="application/octet-stream", headers=headers)
