"""A file of captions: a system's results, or human references."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from core.caption import flags_of, split_flags
from core.datasets.files import one_line, reading
from core.errors import DatasetError
from core.images import PHOTO_SUFFIXES
from core.images.naming import PhotoIndex
from core.tables import Row, cell_fault, read_table, read_text

_REQUIRED = {"image": ("photo", "file_name", "filename", "image_id"), "caption": ()}
_OPTIONAL = {"system": ("model",), "image_id": (), "split": (), "truncated": (), "unseen": ()}
_FLICKR_LINE = re.compile(r"^(\S+)#\d+[ \t]+(.*\S)", re.MULTILINE)
_RUN_LINE = re.compile(rf"[^\t]+({'|'.join(map(re.escape, PHOTO_SUFFIXES))})\"?\t[^\t]*\s*", re.IGNORECASE)
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*)"')


class FileCaption(NamedTuple):
    image: str
    """The photo's file, where that is given, or else its id."""
    image_id: int | str
    """Its id, where that is given, or else its file."""
    caption: str
    system: str = ""
    split: str = ""
    flags: str = ""
    """What its run found wrong with it."""


def read_captions(path: Path) -> list[FileCaption]:
    """From COCO's results or annotations, Flickr's tokens, a run's text, or a table of image and caption."""
    captions = _untabled(path) if path.suffix.lower() in ("", ".json", ".txt", ".token", ".tsv") else None
    if captions is None:
        captions = [*map(_from_row, read_table(path, _REQUIRED, _OPTIONAL, lists=["unseen"]))]
    if not captions:
        raise DatasetError(f"{path.name}: has no captions")
    return captions


def _untabled(path: Path) -> list[FileCaption] | None:
    """None if it is in none of the layouts that have no header."""
    text = read_text(path)
    if re.search(r'"annotations"\s*:\s*\[', text):
        with reading(path):
            content = json.loads(text)
            names = {image["id"]: image.get("file_name", image["id"]) for image in content.get("images", ())}
            captions = [
                FileCaption(str(names.get(row["image_id"], row["image_id"])), row["image_id"], row["caption"].strip())
                for row in content["annotations"]
            ]
    elif _FLICKR_LINE.match(text.lstrip()):
        captions = [FileCaption(image, image, caption) for image, caption in _FLICKR_LINE.findall(text)]
    elif (lines := [*filter(str.strip, text.split("\n"))]) and all(map(_RUN_LINE.fullmatch, lines)):
        cells = (map(_unquoted, line.split("\t")[:2]) for line in lines)
        captions = [_from_line(image, line) for image, line in cells]
    else:
        return None
    check_captions((own for row in captions for own in (row.image, row.caption)), path.name)
    return captions


def check_captions(texts: Iterable[str], source: str) -> None:
    """A table's cells are held to the same."""
    for text in texts:
        if fault := cell_fault(text):
            raise DatasetError(f"{source}: {text[:40]!r} {fault}")


def find_sidecars(index: PhotoIndex) -> dict[str, Path]:
    """The text file beside each photo that has one."""
    folders = {photo.parent for photo in index.files.values()}
    texts = {file.with_suffix(""): file for own in folders for file in own.glob("*.txt", case_sensitive=False)}
    return {name: file for name, photo in index.files.items() if (file := texts.get(photo.with_suffix("")))}


def read_sidecars(sidecars: Mapping[str, Path]) -> list[FileCaption]:
    """A caption from each line."""
    captions = []
    for name, file in sidecars.items():
        lines = [*filter(None, map(one_line, read_text(file).splitlines()))]
        check_captions(lines, str(file))
        captions += [_from_line(name, line) for line in lines]
    return captions


def read_systems(path: Path, name: str | None = None) -> dict[str, list[FileCaption]]:
    """A file's system goes by `name` or the file's own. A file that names several systems keeps their names."""
    systems = defaultdict(list)
    for row in read_captions(path):
        systems[row.system].append(row)
    if len(systems) == 1:
        return {name or path.stem: systems.popitem()[1]}
    return {f"{name} {own}" if name else own or path.stem: rows for own, rows in systems.items()}


def _unquoted(cell: str) -> str:
    """A run quotes nothing, but a spreadsheet that saves its file again does."""
    return quoted[1].replace('""', '"') if (quoted := _QUOTED_CELL.fullmatch(cell.strip())) else cell.strip()


def _from_line(image: str, line: str) -> FileCaption:
    caption, flags = split_flags(line)
    return FileCaption(image, image, caption, flags=flags)


def _from_row(row: Row) -> FileCaption:
    column = "image_id" if row.get("image_id") else "image"
    image_id = int(row[column]) if column in row.integers else row[column]
    flags = flags_of(row.get("truncated").lower() == "true", row.get("unseen"))
    return FileCaption(row["image"], image_id, row.get("caption"), row.get("system"), row.get("split"), flags)
