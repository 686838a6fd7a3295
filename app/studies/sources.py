"""The captions that files bring to a study, by system and photo."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from annotations.design import Credit
from annotations.errors import StudyError
from annotations.study import checked_name
from core.datasets.caption_files import FileCaption, read_captions, read_systems
from core.images.naming import PhotoIndex
from core.text import some

HUMAN = "human"


@dataclass
class Sources:
    index: PhotoIndex
    systems: dict[str, dict[str, Credit]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What was left out, and why."""

    def add_results(self, path: Path, name: str | None = None) -> None:
        for system, rows in read_systems(path, name).items():
            captions = self._by_photo(path, rows)
            if repeated := [photo for photo, own in captions.items() if len(own) > 1]:
                raise StudyError(f"{path.name}: {system} has several captions for {some(repeated)}. Keep one for each")
            self._add(system, {photo: own[0] for photo, own in captions.items()}, by_human=False)

    def add_references(self, path: Path, seed: int) -> None:
        """One of each photo's references, drawn by the seed."""
        dice = random.Random(seed)
        captions = self._by_photo(path, [row for row in read_captions(path) if row.caption])
        self._add(HUMAN, {photo: dice.choice(own) for photo, own in captions.items()}, by_human=True)

    def common_photos(self) -> list[str]:
        captioned = [photo for photo in self.index.files if any(photo in own for own in self.systems.values())]
        if self.systems and (unused := sorted(self.index.files.keys() - captioned)):
            self.notes.append(f"Left out, as no file has a caption: {some(unused)}.")
        for system, captions in self.systems.items():
            if missing := [photo for photo in captioned if photo not in captions]:
                self.notes.append(f"Left out, as {system} has no caption: {some(missing)}.")
        common = [photo for photo in self.index.files if all(photo in own for own in self.systems.values())]
        if not common:
            raise StudyError(f"No photo has a caption from every one of {', '.join(self.systems)}")
        return sorted(common)

    def _by_photo(self, path: Path, rows: Sequence[FileCaption]) -> dict[str, list[str]]:
        photos = self.index.match(row.image for row in rows)
        if not photos:
            raise StudyError(
                f"{path.name} names {some(row.image for row in rows)}, but the photos are {some(self.index.files)}"
            )
        if unknown := [row.image for row in rows if row.image not in photos]:
            self.notes.append(f"In {path.name}, but not among the photos: {some(unknown)}.")
        captions = defaultdict(list)
        for row in rows:
            if row.image in photos:
                captions[photos[row.image]].append(row.caption)
        return captions

    def _add(self, system: str, captions: Mapping[str, str], by_human: bool) -> None:
        if (system := checked_name(system, "A system")) in self.systems:
            raise StudyError(f"Two systems are called {system!r}. Rename one of the files")
        self.systems[system] = {photo: Credit(system, caption, by_human) for photo, caption in captions.items()}
