"""Flickr30k Entities: boxes for the phrases of captions, from `Sentences/` and `Annotations/`."""

import re
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from core.box import Box, Region
from core.datasets.files import reading
from core.text import bare_words

_PHRASE = re.compile(r"\[/EN#(\d+)\S* ([^\]]+)\]")


class Entities(NamedTuple):
    boxes: dict[str, list[Box]]
    """By the last word of each phrase."""
    regions: tuple[Region, ...] = ()
    """A phrase for several things has one box around them all."""


def read_entities(folder: Path, flickr_ids: set[str]) -> dict[str, Entities]:
    """Without the files, there are none."""
    files: dict[str, dict[str, bytes]] = defaultdict(dict)
    for path, content in _files(folder, flickr_ids):
        files[path.stem][path.suffix] = content
    found = {}
    for flickr_id, pair in files.items():
        with reading(folder / "Annotations" / f"{flickr_id}.xml"):
            found[flickr_id] = _entities(pair[".txt"].decode("utf-8-sig"), pair[".xml"])
    return found


def _files(folder: Path, flickr_ids: set[str]) -> Iterator[tuple[Path, bytes]]:
    for path in [*folder.glob("Sentences/*.txt"), *folder.glob("Annotations/*.xml")]:
        if path.stem in flickr_ids:
            yield path, path.read_bytes()
    for path in folder.glob("entities.tar*"):
        with reading(path), tarfile.open(path) as archive:
            for member in archive:
                if Path(member.name).stem in flickr_ids and (file := archive.extractfile(member)):
                    yield Path(member.name), file.read()


def _entities(sentences: str, annotation: bytes) -> Entities:
    root = ElementTree.fromstring(annotation)
    width, height = (float(root.findtext(f"size/{side}", "")) for side in ("width", "height"))
    by_entity = defaultdict(list)
    for item in root.iterfind("object[bndbox]"):
        left, top, right, bottom = (float(item.findtext(f"bndbox/{e}", "")) for e in ("xmin", "ymin", "xmax", "ymax"))
        for name in item.iterfind("name"):
            by_entity[name.text].append(Box(left / width, top / height, right / width, bottom / height))
    by_label, regions = defaultdict(set), []
    for entity, phrase in _PHRASE.findall(sentences):
        if entity in by_entity:
            by_label[bare_words(phrase)[-1]].update(by_entity[entity])
            lefts, tops, rights, bottoms = zip(*by_entity[entity], strict=True)
            regions.append(Region(Box(min(lefts), min(tops), max(rights), max(bottoms)), phrase))
    return Entities({label: sorted(boxes) for label, boxes in by_label.items()}, tuple(regions))
