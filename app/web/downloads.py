"""Files for the browser. Sent inside a message, none becomes a file that the server could serve to someone else."""

import base64
import io
import json
from pathlib import Path

from PIL import Image

from core import Caption
from core.caption import MapKind
from core.images import display_jpeg


def preview_url(photo: Image.Image) -> str:
    return data_url("image/jpeg", display_jpeg(photo))


def json_file(path: Path, caption: Caption) -> dict[str, str]:
    content = json.dumps({"image": path.name} | caption.to_dict(), ensure_ascii=False)
    return {"name": f"{path.stem}.json", "url": data_url("application/json", content.encode())}


def figure_file(path: Path, photo: Image.Image, caption: Caption, kind: MapKind) -> dict[str, str]:
    from core.figures import save_word_grid  # matplotlib would delay the page

    file = io.BytesIO()
    save_word_grid(photo, caption, kind, file)
    return {"name": f"{path.stem}.{kind}.png", "url": data_url("image/png", file.getvalue())}


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
