"""From systems' captions to the blinded items of a study."""

import math
import random
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

from annotations.database import Database
from annotations.errors import StudyError
from annotations.photos import Photo
from annotations.schema import Origin, Role, credits, items, photos
from annotations.study import MAX_SYSTEMS, Settings, ensure_study
from annotations.tasks import Kind, Task

MAX_ITEMS = 2_000_000
_MISMATCHES_TRIED = 20
_FEWEST_LINES_OF_A_POEM = 3  # one break is a stray
_FINAL_MARKS = " .!?…。\N{FULLWIDTH EXCLAMATION MARK}\N{FULLWIDTH QUESTION MARK}\N{FULLWIDTH FULL STOP}"


class Credit(NamedTuple):
    system: str
    caption: str
    by_human: bool = False
    steering: Mapping[str, Any] | None = None


class Item(NamedTuple):
    photo: str
    captions: Sequence[str] = ()
    """As shown: none to write one, two to compare."""
    credits: Sequence[Sequence[Credit]] = ()
    """For each caption."""
    role: Role = Role.RATED
    gold: tuple[float, float] | None = None
    """The range of a careful rater's answer, on the first criterion."""


class Workload(NamedTuple):
    items: int
    judgments: int
    """With gold checks."""
    hours: float


def shown_alike(caption: str) -> str:
    """Without the habits of case, spacing and punctuation that would give a system away. A poem keeps its lines."""
    lines = [" ".join(line.split()) for line in caption.lower().split("\n") if line.strip()]
    text = ("\n" if len(lines) >= _FEWEST_LINES_OF_A_POEM else " ").join(lines)
    text = re.sub(r" (?=[,;:.!?](?:\s|$)|['\u2019]s\b)", "", text).rstrip(_FINAL_MARKS)
    return re.sub(r"(?:^|\n|(?<=\w{3}[.!?]) ).", lambda start: start[0].upper(), text) or "(no words)"


@dataclass(frozen=True)
class Design:
    task: Task
    settings: Settings
    items: Sequence[Item]

    def workload(self) -> Workload:
        rated = self.count(Role.RATED)
        judgments = rated * self.settings.raters_per_item
        if self.count(Role.GOLD):
            judgments += judgments // (self.settings.gold_every - 1)
        return Workload(rated, judgments, judgments * self.task.expected_seconds() / 3600)

    def narrowed(self, picked: Sequence[Item]) -> Design:
        """Only these rated items, with as many gold checks as they need."""
        gold = [item for item in self.items if item.role == Role.GOLD]
        needed = math.ceil(len(picked) / (self.settings.gold_every - 1)) if gold else 0
        return Design(self.task, replace(self.settings, for_training=True), [*picked, *gold[:needed]])

    def count(self, role: Role) -> int:
        return sum(item.role == role for item in self.items)


def design_study(
    task: Task, settings: Settings, captions: Mapping[str, Sequence[Credit]], gold: Sequence[Item] = ()
) -> Design:
    """`captions` has each photo's caption by every system. Without `gold`, checks are made of mismatched captions."""
    _check_systems(task, captions)
    if gold and not settings.gold_every:
        raise StudyError("Gold checks were given, but set to be never shown. Show one in every 10, say")
    dice = random.Random(settings.seed)
    planned = [item for photo, own in captions.items() for item in _photo_items(task.kind, photo, own, dice)]
    rated = [item for item in planned if item.role == Role.RATED]
    if not rated:
        raise StudyError("The systems' captions are identical on every photo, so there is nothing to compare")
    if not gold and settings.gold_every and task.kind != Kind.WRITING:
        gold = _mismatches(task, rated, math.ceil(len(rated) / (settings.gold_every - 1)), dice)
    return Design(task, settings, [*planned, *gold])


def create_study(database: Database, name: str, design: Design, kept: Mapping[str, Photo]) -> None:
    """`kept` holds the photo of each item, by name."""
    numbers = {photo: number for number, photo in enumerate(kept)}
    dice = random.Random(design.settings.seed)

    def row(number: int, item: Item) -> dict[str, Any]:
        caption, other_caption = [*item.captions, None, None][:2]
        low, high = item.gold or (None, None)
        seats = design.settings.raters_per_item if item.role == Role.RATED else None
        shown = {"photo_id": numbers[item.photo], "role": item.role, "caption": caption, "other_caption": other_caption}
        return {
            "id": number,
            **shown,
            "gold_low": low,
            "gold_high": high,
            "open_seats": seats,
            "position": dice.random(),
        }

    with database.writing() as connection:
        study = ensure_study(connection, name, Origin.COLLECTED, design.task, design.settings)
        if study.item_count:
            raise StudyError(f"There is already a study called {study.name!r}")
        study.insert(photos, ({"id": numbers[key], **asdict(photo)} for key, photo in kept.items()))
        study.insert(items, (row(number, item) for number, item in enumerate(design.items)))
        study.insert(
            credits,
            (
                {"item_id": number, "side": side, **credit._asdict()}
                for number, item in enumerate(design.items)
                for side, authors in enumerate(item.credits)
                for credit in authors
            ),
        )
        study.revise(design.task, design.count(Role.RATED), design.count(Role.GOLD))


def _check_systems(task: Task, captions: Mapping[str, Sequence[Credit]]) -> None:
    if not captions:
        raise StudyError("A study needs at least one photo")
    systems = next(iter(captions.values()))
    if task.kind == Kind.WRITING and systems:
        raise StudyError("Raters write their own captions in this task, so it takes photos alone")
    if task.kind != Kind.WRITING and not systems:
        raise StudyError("There is nothing to rate. Add a model, a results file or references")
    if task.kind == Kind.PAIRWISE and len(systems) < 2:
        raise StudyError("A pairwise study needs at least two systems")
    if task.kind == Kind.HUMAN_OR_MACHINE and len({credit.by_human for credit in systems}) < 2:
        raise StudyError("“Human or machine?” needs human references, and a model or a results file")
    if len(systems) > MAX_SYSTEMS:
        raise StudyError(f"{len(systems)} systems are over the limit of {MAX_SYSTEMS}")
    each = math.comb(len(systems), 2) if task.kind == Kind.PAIRWISE else len(systems)
    if each * len(captions) > MAX_ITEMS:
        raise StudyError(f"{each * len(captions):,} items are over the limit of {MAX_ITEMS:,}. Sample fewer photos")


def _photo_items(kind: Kind, photo: str, captions: Sequence[Credit], dice: random.Random) -> list[Item]:
    if kind == Kind.WRITING:
        return [Item(photo)]
    authors: dict[str, list[Credit]] = defaultdict(list)
    for credit in captions:
        authors[shown_alike(credit.caption)].append(credit)
    if kind != Kind.PAIRWISE:
        return [Item(photo, [text], [own]) for text, own in authors.items()]
    pairs = [dice.sample(pair, 2) for pair in combinations(authors, 2)]
    return [Item(photo, pair, [authors[text] for text in pair]) for pair in pairs] + [
        Item(photo, [text, text], [[first], [second]], Role.TIE)
        for text, own in authors.items()
        for first, second in combinations(own, 2)
    ]


def _mismatches(task: Task, rated: Sequence[Item], count: int, dice: random.Random) -> list[Item]:
    """Photos with the caption of another photo, and one that shares none of their own captions' longer words."""
    words_of: dict[str, set[str]] = defaultdict(set)
    for item in rated:
        words_of[item.photo].update(*map(_longer_words, item.captions))
    scale = task.criteria[0]
    checks = []
    for item in dice.sample(rated, count):
        others = [other.captions[0] for other in dice.choices(rated, k=_MISMATCHES_TRIED) if other.photo != item.photo]
        if wrong := next((text for text in others if words_of[item.photo].isdisjoint(_longer_words(text))), None):
            if task.kind == Kind.PAIRWISE:
                checks.append(Item(item.photo, [item.captions[0], wrong], (), Role.GOLD, (1, 1)))
            else:
                below_middle = math.ceil((scale.low + scale.high) / 2) - 1
                checks.append(Item(item.photo, [wrong], (), Role.GOLD, (scale.low, below_middle)))
    return checks


def _longer_words(caption: str) -> set[str]:
    return set(re.findall(r"\w{3,}", caption.lower())) - {"the", "and", "with", "are"}
