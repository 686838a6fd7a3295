"""A file of captions: a system's results, or human references."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from core.datasets.files import reading
from core.errors import DatasetError
from core.tables import read_table, read_text

_REQUIRED = {"image": ("photo", "file_name", "filename", "image_id"), "caption": ()}
_FLICKR_LINE = re.compile(r"^(\S+)#\d+[ \t]+(.*\S)", re.MULTILINE)


class FileCaption(NamedTuple):
    image: str
    caption: str
    system: str = ""


def read_captions(path: Path) -> list[FileCaption]:
    """From COCO's results or annotations, Flickr's token file, or any table with an image and a caption column."""
    text = read_text(path) if path.suffix.lower() in (".json", ".txt", ".token") else ""
    if re.search(r'"annotations"\s*:\s*\[', text):
        with reading(path):
            content = json.loads(text)
            names = {image["id"]: image.get("file_name", image["id"]) for image in content.get("images", ())}
            captions = [
                FileCaption(str(names.get(row["image_id"], row["image_id"])), row["caption"].strip())
                for row in content["annotations"]
            ]
    elif _FLICKR_LINE.match(text.lstrip()):
        captions = [FileCaption(*line) for line in _FLICKR_LINE.findall(text)]
    else:
        rows = read_table(path, _REQUIRED, {"system": ("model",)})
        captions = [FileCaption(row["image"], row.get("caption"), row.get("system")) for row in rows]
    if not captions:
        raise DatasetError(f"{path.name}: has no captions")
    return captions
