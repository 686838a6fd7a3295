"""Caption files and folders."""

import os
from collections import Counter, deque
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field
from pathlib import Path

from core.caption import Caption
from core.errors import ControlError, PhotoError, StudioError
from core.images import PHOTO_SUFFIXES, find_photos, load_photo
from core.models.captioner import Captioner
from core.models.registry import describe, find_model, load
from core.paths import replacing
from core.progress import Track, with_a_bar
from core.runs.captioning import Outcome, outcomes
from core.runs.formats import CocoResults, Format, JsonLines, Text
from core.runs.outputs import FileOutput, Output, SidecarOutput, StandardOutput
from core.runs.plan import Run
from core.runtime import resolve_device
from core.team import join_team

FIGURE_SUFFIX = ".attention.png"

type Report = Callable[[PhotoError], None]


@dataclass
class Tally:
    captioned: int = 0
    kept: int = 0
    """Photos that already had a caption."""
    failed: int = 0
    unseen: Counter[str] = field(default_factory=Counter)
    """For each guiding object, the photos that do not seem to hold it."""


def caption_files(run: Run, report: Report, track: Track = with_a_bar, captioner: Captioner | None = None) -> Tally:
    """A photo that cannot be read is reported, and the rest go on. In a team, only the leader writes and counts."""
    device = resolve_device(run.device)
    team = join_team(device)

    def written(images: list[str]) -> Generator[Outcome]:
        own = captioner or load(run.model, device, run.prompt)
        own.check(run.steering)
        return outcomes(own, images, run, team)

    if not team.leads:
        if pending := team.agreed(list[str]()):
            deque(written(pending), maxlen=0)
        return Tally()
    # An earlier run's figures are not photos, even when they lie in the same folder.
    images = [image for image in find_photos(run.paths) if not image.endswith(FIGURE_SUFFIX) or image in run.paths]
    if not images:
        raise StudioError(f"No photos in {', '.join(run.paths)}. Looked for: {' '.join(PHOTO_SUFFIXES)}")
    output = _open_output(run, images)
    figures = _figure_paths(run, images)
    pending = [image for image in images if not output.holds(image) or (figures and not figures[image].exists())]
    tally = Tally(kept=len(images) - len(pending))
    if not team.agreed(pending):
        return tally
    with closing(steps := written(pending)), closing(output):
        shown = track(steps, len(pending), "Captioning") if len(pending) > 1 else steps
        for image, outcome in zip(pending, shown, strict=True):
            if isinstance(outcome, PhotoError):
                tally.failed += 1
                report(outcome)
                continue
            if output.holds(image):
                tally.kept += 1
            else:
                output.add(image, outcome)
                tally.captioned += 1
                tally.unseen.update(outcome[0].unseen)
            if figures:
                _save_figures(image, outcome, figures[image])
    return tally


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
