"""Plan a study from photos, models and files; say what it will take; and make it."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING

from annotations.database import Database
from annotations.design import Credit, Design, Item, create_study, design_study
from annotations.errors import StudyError
from annotations.gold import read_gold
from annotations.links import Link, add_link
from annotations.schema import Role
from annotations.study import Settings, checked_name, study_names, writing
from annotations.tasks import Kind, Task, make_task
from app.studies.keeping import keep_photos
from app.studies.sources import Sources
from core import Steering, load
from core.images import load_photo
from core.images.naming import PhotoIndex
from core.metrics.saved import JUDGE
from core.models.catalogue import catalogue
from core.models.registry import describe
from core.progress import Track, untracked
from core.text import some

if TYPE_CHECKING:
    from core.judge.judge import Judge
    from core.models.captioner import Captioner

EXAMPLES = Path(__file__).parents[1] / "examples"
_AT_ONCE = 4


@dataclass(frozen=True)
class Request:
    photos: Sequence[Path]
    task: Task
    settings: Settings = field(default_factory=Settings)
    models: Sequence[str] = ()
    """Each a model's name, or "name@style"."""
    results: Sequence[tuple[str | None, Path]] = ()
    """Each file, with its system's name unless that is the file's."""
    references: Path | None = None
    gold: Path | None = None
    sample: int | None = None
    pick: int | None = None
    """Keep only this many captions: those that `judge` would learn most from."""
    judge: str = JUDGE


def starter_request(model: str | None) -> Request:
    """The example photos, captioned in three ways. With no model, raters write the captions."""
    if model is None:
        return Request([EXAMPLES], make_task("write-english"), Settings(raters_per_item=2))
    styled = [f"{model}@{style}" for style in describe(model).styles[:2]]
    landmarks = [entry.name for entry in catalogue().values() if entry.landmark]
    models = list(dict.fromkeys([model, *styled, *landmarks]))[:3]
    return Request([EXAMPLES], make_task(mark_words=True), Settings(raters_per_item=2), models)


class Draft:
    """Reads and checks every file at once. Models run only when the study is made, and only on the sample."""

    def __init__(self, request: Request) -> None:
        self._request = request
        if request.pick is not None and (request.task.kind != Kind.SCALE or request.pick < 1):
            raise StudyError("A judge picks one caption or more, and only for rating on a scale")
        self._judge = _named_judge(request.judge) if request.pick else None
        self._sources = sources = Sources(PhotoIndex(request.photos))
        for name, path in request.results:
            sources.add_results(path, name)
        if request.references:
            sources.add_references(request.references, request.settings.seed)
        systems = [*sources.systems, *request.models]
        if repeated := [name for name in systems if systems.count(name) > 1]:
            raise StudyError(f"Two systems are called {repeated[0]!r}")
        self._photos = _sampled(sources.common_photos(), request.sample, request.settings.seed)
        self._gold = _gold(request, sources.index)
        # Until the models have written, each of their captions counts as a different one.
        unwritten = {
            model: [Credit(model, f"{number}x{row}x") for row in range(len(self._photos))]
            for number, model in enumerate(request.models)
        }
        self._outline = self._design(unwritten)

    def preview(self) -> list[str]:
        request, outline = self._request, self._outline
        work = (outline.narrowed(_rated(outline)[: request.pick]) if request.pick else outline).workload()
        systems = len(self._sources.systems) + len(request.models)
        time = f"{work.hours:,.1f} hours" if work.hours >= 1 else f"{max(1, round(60 * work.hours))} min"
        lines = [
            f"Photos: {len(self._photos):,}. Systems: {systems}. "
            f"Items: {'up to ' * bool(request.models)}{work.items:,}. "
            f"Raters for each: {request.settings.raters_per_item}.",
            f"Judgments{', with gold checks' * bool(self._outline.count(Role.GOLD))}: {work.judgments:,}. "
            f"Rating time: about {time}, at {request.task.expected_seconds():g} s each.",
        ]
        if request.settings.gold_every and request.task.kind != Kind.WRITING and not self._outline.count(Role.GOLD):
            lines.append("No gold checks: the captions are too alike to mismatch. You can give your own.")
        return lines + self._sources.notes

    def create(
        self, database: Database, name: str, captioner: Callable[[str], Captioner] = load, track: Track = untracked
    ) -> Link:
        """Returns the study's first link."""
        with database.reading() as connection:
            if checked_name(name, "A study") in study_names(connection):
                raise StudyError(f"There is already a study called {name.strip()!r}")
        files = self._sources.index.files
        wanted = [] if self._judge else [*self._photos, *(item.photo for item in self._gold)]
        kept = keep_photos({photo: files[photo] for photo in wanted}, track)
        written = self._written(captioner, track) if self._request.models else {}
        design = self._design(written) if written else self._outline
        if self._judge:
            design = self._picked(design, self._judge)
            kept = keep_photos({item.photo: files[item.photo] for item in design.items}, track)
        create_study(database, name, design, kept)
        with writing(database, name) as study:
            return add_link(study)

    def _written(self, captioner: Callable[[str], Captioner], track: Track) -> dict[str, list[Credit]]:
        """A few photos at a time through every model, so that the models share the encoders' work."""
        ways = {}
        for system in self._request.models:
            model, _, style = system.partition("@")
            ways[system] = captioner(model), Steering(style=style)
        written: dict[str, list[Credit]] = {system: [] for system in ways}
        for photos in batched(track(iter(self._photos), len(self._photos), "Captioning"), _AT_ONCE, strict=False):
            pixels = [load_photo(self._sources.index.files[photo]) for photo in photos]
            for system, (own, steering) in ways.items():
                captions = own.write_together([own.order(photo, steering) for photo in pixels])
                written[system] += [Credit(system, c.text, steering=c.steering.to_dict() or None) for c in captions]
        return written

    def _picked(self, design: Design, judge: Judge) -> Design:
        from core.judge.picking import worth_rating
        from core.metrics.trial import Trial

        rated = _rated(design)
        photos = [self._sources.index.files[item.photo] for item in rated]
        trial = Trial([item.captions[0] for item in rated], [()] * len(rated), photos)
        return design.narrowed([rated[row] for row in worth_rating(judge, trial, self._request.pick or 0)])

    def _design(self, written: Mapping[str, Sequence[Credit]]) -> Design:
        captions = {
            photo: [*(own[photo] for own in self._sources.systems.values()), *(own[row] for own in written.values())]
            for row, photo in enumerate(self._photos)
        }
        return design_study(self._request.task, self._request.settings, captions, self._gold)


def _named_judge(name: str) -> Judge:
    from core.judge.judge import Judge

    return Judge.named(name)


def _rated(design: Design) -> list[Item]:
    return [item for item in design.items if item.role == Role.RATED]


def _sampled(photos: list[str], count: int | None, seed: int) -> list[str]:
    if count is None:
        return photos
    if not 1 <= count <= len(photos):
        raise StudyError(f"Cannot sample {count:,} photos: {len(photos):,} have a caption from every system")
    return sorted(random.Random(seed).sample(photos, count))


def _gold(request: Request, index: PhotoIndex) -> list[Item]:
    if request.gold is None:
        return []
    checks = read_gold(request.gold, request.task)
    photos = index.match(check.photo for check in checks)
    if unknown := [check.photo for check in checks if check.photo not in photos]:
        raise StudyError(f"In {request.gold.name}, but not among the photos: {some(unknown)}")
    return [check._replace(photo=photos[check.photo]) for check in checks]
