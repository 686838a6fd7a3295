"""Where a run's captions go. Making an output only checks it; nothing is written before the first caption."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from core.caption import Caption
from core.errors import StudioError
from core.paths import check_sidecars_apart, replacing, sidecar_of, writing_to
from core.progress import Bar
from core.runs.formats import Format
from core.runs.settings import Settings, record_settings, require_same_settings

RECORD_NAME = ".caption-studio.json"


def _encoded(text: str) -> bytes:
    # File names need not be valid UTF-8; this gives their bytes back.
    return text.encode("utf-8", "surrogateescape")


class Output(ABC):
    def holds(self, image: str) -> bool:
        return False

    @abstractmethod
    def add(self, image: str, captions: Sequence[Caption]) -> None: ...

    def close(self) -> None:
        return


class StandardOutput(Output):
    def __init__(self, layout: Format) -> None:
        self._layout, self._started = layout, False

    def add(self, image: str, captions: Sequence[Caption]) -> None:
        self._print(
            (self._layout.separator if self._started else self._layout.opening) + self._layout.entries(image, captions)
        )
        self._started = True

    def close(self) -> None:
        self._print(("" if self._started else self._layout.opening) + self._layout.closing)

    def _print(self, text: str) -> None:
        with Bar.external_write_mode():
            sys.stdout.buffer.write(_encoded(text))
            sys.stdout.buffer.flush()


class FileOutput(Output):
    """Complete and valid after every photo, so the run can be killed at any point."""

    def __init__(self, path: Path, layout: Format, settings: Settings, overwrite: bool) -> None:
        self._path, self._layout, self._settings = path, layout, settings
        self._record = path.with_name(f".{path.name}{RECORD_NAME}")
        self._kept, self._done = layout.opening, set[int | str]()
        self._end: int | None = None
        if path.exists() and not path.is_file():
            raise StudioError(f"{path} is not a regular file; --output takes a file's name")
        if path.exists() and path.stat().st_size and not overwrite:
            if not self._record.exists():
                raise StudioError(f"{path} exists and is not from an earlier run. Choose another name, or --overwrite")
            require_same_settings(self._record, settings, path)
            try:
                self._kept, self._done = layout.resume(path.read_bytes().decode("utf-8-sig", "surrogateescape"))
            except ValueError as error:
                raise StudioError(f"{path} cannot be continued: {error}") from error

    def holds(self, image: str) -> bool:
        return self._layout.key(image) in self._done

    def add(self, image: str, captions: Sequence[Caption]) -> None:
        separator = self._layout.separator if self._done or self._end else ""
        if self._end is None:
            with replacing(self._path.resolve()) as draft:
                draft.write_bytes(_encoded(self._kept + self._layout.closing))
            record_settings(self._record, self._settings)
            self._end = len(_encoded(self._kept))
        entry = _encoded(separator + self._layout.entries(image, captions))
        with writing_to(self._path):
            try:
                self._end_with(entry, self._end)
            except OSError:  # on a full disk, take back the part that did fit
                self._end_with(b"", self._end)
                raise
        self._end += len(entry)

    def _end_with(self, entry: bytes, start: int) -> None:
        with self._path.open("r+b") as file:
            file.seek(start)
            file.write(entry + _encoded(self._layout.closing))
            file.truncate()


class SidecarOutput(Output):
    def __init__(self, images: Sequence[str], settings: Settings, overwrite: bool) -> None:
        self._settings, self._overwrite = settings, overwrite
        self._recorded: set[Path] = set()
        check_sidecars_apart(images)
        for folder in {Path(image).parent for image in images}:
            if not overwrite and (folder / RECORD_NAME).exists() and any(folder.glob("*.txt")):
                require_same_settings(folder / RECORD_NAME, settings, folder)

    def holds(self, image: str) -> bool:
        return not self._overwrite and sidecar_of(image).exists() and Path(image).suffix.lower() != ".txt"

    def add(self, image: str, captions: Sequence[Caption]) -> None:
        sidecar = sidecar_of(image)
        if sidecar.parent not in self._recorded:
            record_settings(sidecar.with_name(RECORD_NAME), self._settings)
            self._recorded.add(sidecar.parent)
        with replacing(sidecar) as draft:
            draft.write_bytes(_encoded("".join(f"{caption.marked_line}\n" for caption in captions)))
