"""Caption files and folders."""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from core.caption import Caption
from core.controls import Decoding, Steering
from core.errors import ControlError, PhotoError, StudioError
from core.images import PHOTO_SUFFIXES, find_photos, load_photo
from core.models.captioner import Captioner
from core.models.order import Order
from core.models.registry import DEFAULT_MODEL, describe, find_model, load
from core.models.variety import check_count
from core.paths import replacing
from core.progress import Bar
from core.runs.formats import CocoResults, Format, JsonLines, Text
from core.runs.outputs import FileOutput, Output, SidecarOutput, StandardOutput

FIGURE_SUFFIX = ".attention.png"

type Report = Callable[[PhotoError], None]
type Results = Iterator[tuple[str, list[Caption]]]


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
    steering: Steering = field(default_factory=Steering)
    count: int = 1
    each_object: bool = False
    prompt: str | None = None

    def __post_init__(self) -> None:
        check_count(self.count)
        if self.each_object and (self.count > 1 or self.steering.objects):
            raise ControlError("--each-object picks the objects and their number, so it takes no --object or -n")
        if self.steering.only_if_seen and not self.steering.objects:
            raise ControlError("--only-if-seen applies to guiding objects, so it needs an --object")


@dataclass
class Tally:
    captioned: int = 0
    kept: int = 0
    """Photos that already had a caption."""
    failed: int = 0
    unseen: Counter[str] = field(default_factory=Counter)
    """For each guiding object, the photos that do not seem to hold it."""


def caption_files(run: Run, report: Report) -> Tally:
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

    def skip(error: PhotoError) -> None:
        tally.failed += 1
        report(error)

    captioner = load(run.model, run.device, run.prompt)
    captioner.check(run.steering)
    progress = Bar(pending, desc="Captioning", unit="photo", leave=False) if len(pending) > 1 else pending
    write = _several_each if run.count > 1 or run.each_object else _one_each
    with closing(output):
        for image, captions in write(captioner, progress, run, skip):
            if output.holds(image):
                tally.kept += 1
            else:
                output.add(image, captions)
                tally.captioned += 1
                tally.unseen.update(captions[0].unseen)
            if figures:
                _save_figures(image, captions, figures[image])
    return tally


def _one_each(captioner: Captioner, images: Iterable[str], run: Run, skip: Report) -> Results:
    ordered: deque[str] = deque()

    def orders() -> Iterator[Order]:
        for image in images:
            try:
                order = captioner.order(image, run.steering, remember=False)
            except PhotoError as error:
                skip(error)
            else:
                ordered.append(image)
                yield order

    for caption in captioner.write_in_batches(orders(), run.decoding):
        yield ordered.popleft(), [caption]


def _several_each(captioner: Captioner, images: Iterable[str], run: Run, skip: Report) -> Results:
    for image in images:
        try:
            captions = captioner.caption_each_object(image, run.steering, run.decoding) if run.each_object else []
            yield image, captions or captioner.captions(image, run.count, run.steering, run.decoding)
        except PhotoError as error:
            skip(error)
        except ControlError as error:
            skip(PhotoError(f"{image}: {error}"))


def _open_output(run: Run, images: list[str]) -> Output:
    settings = {"weights": find_model(run.model).weights_id, "format": run.format, **asdict(run.decoding)}
    settings |= {"steering": run.steering.to_dict(), "count": run.count, "each_object": run.each_object}
    settings["prompt"] = (run.prompt or "").strip() or None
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
    if "attention" not in describe(run.model).abilities:
        raise ControlError(f"--figures draws attention, and {run.model} has none")
    root = os.path.commonpath(_folders(run))
    return {image: run.figures / (os.path.relpath(image, root) + FIGURE_SUFFIX) for image in images}


def _save_figures(image: str, captions: Sequence[Caption], first: Path) -> None:
    from core.figures import save_word_grid  # matplotlib takes a third of a second to import

    photo = load_photo(image)
    # The first is written last: it marks the photo as done.
    for number, caption in reversed(list(enumerate(captions, 1))):
        name = first.name if number == 1 else f"{first.name.removesuffix(FIGURE_SUFFIX)}.{number}{FIGURE_SUFFIX}"
        with replacing(first.with_name(name)) as draft:
            save_word_grid(photo, caption, "attention", draft)
