"""What raters are asked."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple

from annotations.errors import StudyError

MAX_CRITERIA = 8


class Kind(StrEnum):
    SCALE = "scale"
    PAIRWISE = "pairwise"
    HUMAN_OR_MACHINE = "human-or-machine"
    WRITING = "writing"


class Choice(NamedTuple):
    value: float
    key: str
    label: str


@dataclass(frozen=True)
class Criterion:
    name: str
    question: str = ""
    low: float = 0
    high: float = 1
    labels: Sequence[str] = ()
    """For each point from `low` up."""


@dataclass(frozen=True)
class Task:
    kind: Kind
    criteria: Sequence[Criterion] = ()
    instructions: str = ""
    mark_words: bool = False
    rules: str = ""
    """For writing: a key of `writing_rules.RULES`."""

    def choices(self, criterion: Criterion) -> list[Choice]:
        if self.kind == Kind.PAIRWISE:
            return [Choice(1, "1", "The first"), Choice(0, "2", "The second"), Choice(0.5, "3", "About equal")]
        if self.kind == Kind.HUMAN_OR_MACHINE:
            return [Choice(1, "1", "A person"), Choice(0, "2", "A machine")]
        points = range(int(criterion.low), int(criterion.high) + 1)
        labels = criterion.labels or ["Worst", *[""] * (len(points) - 2), "Best"]
        return [Choice(point, str(point % 10), label) for point, label in zip(points, labels, strict=True)]

    def expected_seconds(self) -> float:
        """For planning. A guess, until a study has times of its own."""
        return {Kind.PAIRWISE: 10, Kind.WRITING: 30}.get(self.kind, 3 + 3 * len(self.criteria) + 2 * self.mark_words)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_json(stored: dict[str, Any]) -> Task:
        criteria = tuple(Criterion(**part | {"labels": tuple(part["labels"])}) for part in stored["criteria"])
        return replace(Task(**stored), kind=Kind(stored["kind"]), criteria=criteria)


_RATE = "You will see photos, each with a caption. Judge each caption by itself. Capitals and final stops do not count."
_WRITE = "Write one sentence that tells someone who cannot see the photo what matters in it."
_OVERALL = Criterion(
    "overall", "How good is this caption for the photo?", 1, 5, ("Bad", "Poor", "Fair", "Good", "Excellent")
)
_FLICKR8K = Criterion(
    "expert",
    "How well does it describe the photo?",
    1,
    4,
    ("Unrelated", "Somewhat related", "Minor errors", "No errors"),
)
_DETAILED = (
    Criterion("precision", "Is what it says true of the photo?", 1, 5, ("None", "Little", "Half", "Most", "All")),
    Criterion("recall", "How much of what matters does it cover?", 1, 5, ("None", "Little", "Half", "Most", "All")),
    Criterion("fluency", "How well does it read?", 1, 5, ("Garbled", "Poor", "Awkward", "Good", "Natural")),
)
PRESETS = {
    "overall": Task(Kind.SCALE, (_OVERALL,), _RATE),
    "flickr8k": Task(Kind.SCALE, (_FLICKR8K,), _RATE),
    "precision-recall-fluency": Task(Kind.SCALE, _DETAILED, _RATE),
    "pairwise": Task(
        Kind.PAIRWISE,
        (Criterion("preference", "Which caption describes the photo better?"),),
        "You will see photos, each with two captions. Choose the one that is truer and more complete.",
    ),
    "human-or-machine": Task(
        Kind.HUMAN_OR_MACHINE,
        (Criterion("human", "Who wrote this caption?"),),
        "People wrote some of these captions, and machines wrote others. Capitals and final stops are no clue.",
    ),
    "write-english": Task(Kind.WRITING, (), _WRITE, rules="english"),
    "write-japanese": Task(
        Kind.WRITING, (), "写真の大事なところを、日本語の一文で説明してください。", rules="japanese"
    ),
}


def make_task(
    preset: str = "overall",
    criteria: Sequence[str] = (),
    scale: str = "",
    instructions: str = "",
    mark_words: bool = False,
) -> Task:
    """A preset, changed. A criterion is "name: question", and a scale is "1-7"."""
    if preset not in PRESETS:
        raise StudyError(f"Unknown task {preset[:40]!r}. Choose from: {', '.join(PRESETS)}")
    task = PRESETS[preset]
    if task.kind != Kind.SCALE and (criteria or scale or mark_words):
        raise StudyError(f"Criteria, a scale and marking words are for rating on a scale, not for {preset}")
    own = [_criterion(text, task.criteria[0]) for text in criteria] or task.criteria
    if len(own) > MAX_CRITERIA or len({criterion.name for criterion in own}) < len(own):
        raise StudyError(f"A task has up to {MAX_CRITERIA} criteria, each with a different name")
    if scale:
        low, high = _ends(scale)
        own = [replace(criterion, low=low, high=high, labels=()) for criterion in own]
    return replace(task, criteria=tuple(own), instructions=instructions or task.instructions, mark_words=mark_words)


def _criterion(text: str, like: Criterion) -> Criterion:
    name, _, question = map(str.strip, text.partition(":"))
    if not name:
        raise StudyError(f'A criterion looks like "humour: How funny is it?", not {text[:40]!r}')
    return Criterion(name, question or name, like.low, like.high)


def _ends(scale: str) -> tuple[int, int]:
    """Each point needs a digit key of its own."""
    match = re.fullmatch(r"\s*(\d)\s*(?:-|\N{EN DASH}|to)\s*(\d\d?)\s*", scale)
    if not match or not 0 < int(match[2]) - int(match[1]) < 10 or int(match[2]) > 10:
        raise StudyError(f"A scale looks like 1-7, with 2 to 10 points between 0 and 10, not {scale[:40]!r}")
    return int(match[1]), int(match[2])
