"""Caption files and folders."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from core.caption import Caption
from core.controls import Decoding
from core.errors import PhotoError, StudioError
from core.images import PHOTO_SUFFIXES, find_photos, load_photo
from core.models.registry import DEFAULT_MODEL, find_checkpoint, load
from core.paths import replacing
from core.progress import Bar
from core.runs.formats import CocoResults, Format, JsonLines, Text
from core.runs.outputs import FileOutput, Output, SidecarOutput, StandardOutput

FIGURE_SUFFIX = ".attention.png"


@dataclass(frozen=True)
class Run:
    paths: Sequence[str]
    model: str = DEFAULT_MODEL
    decoding: Decoding = field(default_factory=Decoding)
    format: Literal["text", "jsonl", "coco", "sidecar"] = "text"
    output: Path | None = None
    figures: Path | None = None
    overwrite: bool = False
    device: str = "auto"


@dataclass
class Tally:
    captioned: int = 0
    kept: int = 0
    """Photos that already had a caption."""
    failed: int = 0


def caption_files(run: Run, report: Callable[[PhotoError], None]) -> Tally:
    """A photo that cannot be read is reported, and the rest go on."""
    # An earlier run's figures are not photos, even when they lie in the same folder.
    images = [image for image in find_photos(run.paths) if not image.endswith(FIGURE_SUFFIX) or image in run.paths]
    if not images:
        raise StudioError(f"No photos in {', '.join(run.paths)}. Looked for: {' '.join(PHOTO_SUFFIXES)}")
    output = _open_output(run, images)
    figures = _figure_paths(run, images)
    pending = [image for image in images if not output.holds(image) or (figures and not figures[image].exists())]
    tally = Tally(kept=len(images) - len(pending))
    if not pending:
        return tally

    captioner = load(run.model, run.device)
    encoded: deque[str] = deque()

    def features() -> Iterator[np.ndarray]:
        for image in Bar(pending, desc="Captioning", unit="photo", leave=False) if len(pending) > 1 else pending:
            try:
                photo = load_photo(image)
            except PhotoError as error:
                tally.failed += 1
                report(error)
            else:
                encoded.append(image)
                yield captioner.encode(photo)

    with closing(output):
        for caption in captioner.caption_encoded(features(), run.decoding):
            image = encoded.popleft()
            if output.holds(image):
                tally.kept += 1
            else:
                output.add(image, caption)
                tally.captioned += 1
            if figures:
                _save_figure(image, caption, figures[image])
    return tally


def _open_output(run: Run, images: list[str]) -> Output:
    settings = {"weights": find_checkpoint(run.model).digest[:12], "format": run.format, **asdict(run.decoding)}
    if run.format == "sidecar":
        if run.output:
            raise StudioError("--format sidecar writes a .txt file beside each photo, so it takes no --output")
        return SidecarOutput(images, settings, run.overwrite)
    layout: Format
    if run.format == "coco":
        layout = CocoResults(images)
        # Numbers do not say which folder a photo came from, so other folders must not continue the file.
        settings["folders"] = _folders(run)
    elif run.format == "jsonl":
        layout = JsonLines()
    else:
        layout = Text(with_names=run.output is not None or images != list(run.paths) or len(images) > 1)
    return FileOutput(run.output, layout, settings, run.overwrite) if run.output else StandardOutput(layout)


def _folders(run: Run) -> list[str]:
    return sorted({os.path.abspath(path if os.path.isdir(path) else os.path.dirname(path)) for path in run.paths})


def _figure_paths(run: Run, images: list[str]) -> dict[str, Path]:
    """The figures' folders mirror the photos', so equal names stay apart."""
    if run.figures is None:
        return {}
    root = os.path.commonpath(_folders(run))
    return {image: run.figures / (os.path.relpath(image, root) + FIGURE_SUFFIX) for image in images}


def _save_figure(image: str, caption: Caption, path: Path) -> None:
    from core.figures import save_word_grid  # matplotlib takes a third of a second to import

    with replacing(path) as draft:
        save_word_grid(load_photo(image), caption, "attention", draft)
