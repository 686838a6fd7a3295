"""Captions in a style, as JSON Lines: `style`, `caption` and, where the photo is known, its file name as `image`."""

import json
from pathlib import Path
from typing import NamedTuple

from core.datasets.files import read_lines, reading


class StyledCaption(NamedTuple):
    style: str
    caption: str
    image: str | None = None


def read_styled(path: Path) -> list[StyledCaption]:
    with reading(path):
        rows = [{key.lower(): value for key, value in json.loads(line).items()} for line in read_lines(path)]
        return [
            StyledCaption(
                row["style"].strip().lower(), row["caption"].strip(), Path(row.get("image") or "").name or None
            )
            for row in rows
        ]
