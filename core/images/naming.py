"""Match the names that files of captions give to photos with the photos themselves."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from core.errors import PhotoError
from core.images.finding import find_photos

_COCO_STEM = re.compile(r"(?:COCO_[a-z]+\d{4}_)?([0-9]{1,15})")


def coco_number(name: str) -> int | None:
    match = _COCO_STEM.fullmatch(Path(name).stem)
    return int(match[1]) if match else None


class NameIndex:
    def __init__(self, names: Iterable[str]) -> None:
        self._names = dict.fromkeys(names)
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        self._by_id: dict[int | str, list[str]] = defaultdict(list)
        for name in self._names:
            for ending in _endings(name):
                self._by_ending[ending].append(name)
            self._by_id[_plain(Path(name).stem)].append(name)
            if (number := coco_number(name)) is not None:
                self._by_id[number].append(name)

    def match(self, references: Iterable[str]) -> dict[str, str]:
        """Each reference's photo, if it has one. It may be a path, a file name, a bare stem or a COCO number."""
        found = {}
        folders: dict[str, tuple[str, str]] = {}
        for reference in dict.fromkeys(references):
            candidates = self._candidates(reference)
            if len(candidates) > 1:
                raise PhotoError(
                    f"{reference!r} could be {candidates[0]} or {candidates[1]}. Give its folder and suffix"
                )
            if candidates:
                found[reference] = name = candidates[0]
                if folder := _plain(reference).rpartition("/")[0]:
                    earlier_folder, earlier = folders.setdefault(name, (folder, reference))
                    if earlier_folder != folder:
                        raise PhotoError(f"{earlier!r} and {reference!r} both match {name}. Give the folder above both")
        return found

    def _candidates(self, reference: str) -> list[str]:
        if reference in self._names:
            return [reference]
        for ending in _endings(reference):
            if names := self._by_ending.get(ending):
                # One path must end with the other: val/1.jpg is not train/1.jpg.
                whole = [name for name in names if _plain(name) == ending]
                return whole or (names if ending == _plain(reference) else [])
        number = int(reference) if re.fullmatch("[0-9]{1,15}", reference) else None
        return self._by_id.get(_plain(reference)) or (self._by_id.get(number, []) if number is not None else [])


class PhotoIndex(NameIndex):
    """Only photos that were found under the given paths are ever opened, whatever a file calls them."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.files: dict[str, Path] = {}
        """By path within its folder."""
        for path in paths:
            if not path.exists():
                raise PhotoError(f"{path}: no such file or folder")
            for found in map(Path, find_photos([str(path)])):
                name = os.fsencode(found.relative_to(path).as_posix() if path.is_dir() else found.name).decode(
                    errors="replace"
                )
                if not self.files.setdefault(name, found).samefile(found):
                    raise PhotoError(f"Two photos are called {name}. Give the folder that holds both")
        if not self.files:
            raise PhotoError(f"No photos in {', '.join(map(str, paths))}" if paths else "Choose some photos first")
        super().__init__(self.files)


def _plain(name: str) -> str:
    return PurePosixPath(unicodedata.normalize("NFC", name).casefold().replace("\\", "/")).as_posix()


def _endings(name: str) -> list[str]:
    """Longest first."""
    parts = _plain(name).split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
