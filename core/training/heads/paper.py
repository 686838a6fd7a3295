"""What a paper's file declares: its head, its sizes, how it is trained and what its card says."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from core.datasets.styled import StyledCaption
from core.models.heads.basis import Basis
from core.models.heads.head import Head, Size
from core.training.heads.material import Example, Material, StyledExample
from core.training.heads.objectives import Classroom, CrossEntropy, DetectConcepts
from core.training.heads.policy import GroupCritical, SelfCritical
from core.training.objective import Objective, Schedule

type Facts = dict[str, Any]
"""For `Basis.facts`, as JSON."""


class Survey(NamedTuple):
    """What a paper can look over before its head is built. The material has no views yet."""

    material: Material
    styled: Sequence[StyledCaption]
    full_size: bool


def paired(room: Classroom) -> Sequence[Example]:
    return room.training.examples


def labelled(room: Classroom) -> Sequence[Example]:
    return room.training.labelled


def styled(room: Classroom) -> Sequence[StyledExample]:
    return room.styled


class Stage(NamedTuple):
    objective: Callable[[Any, Classroom], Objective]
    schedule: Schedule
    examples: Callable[[Classroom], Sequence[Any]] = paired

    def is_rewarded(self) -> bool:
        return self.schedule.name == REWARDS.schedule.name


_CAPTIONS = Schedule("captions", 10, 40, 4e-3, weight_decay=0.1, length=Example.length, fewest_steps=600)
CAPTIONS = Stage(CrossEntropy, _CAPTIONS)
"""The budget that every head has."""
WARMED_CAPTIONS = Stage(CrossEntropy, replace(_CAPTIONS, learning_rate=3e-3, warm_up=0.1))
"""The same, at a pace that suits a Transformer."""
REWARDS = Stage(SelfCritical, Schedule("rewards", 3, 32, 1.5e-4, weight_decay=0))
LONG_REWARDS = Stage(GroupCritical, replace(REWARDS.schedule, epochs=14, learning_rate=3e-4))
DETECTION = Stage(DetectConcepts, replace(_CAPTIONS, name="concepts", epochs=12, batch_size=64, length=None))
MATCHING = replace(_CAPTIONS, name="matching", epochs=4, learning_rate=3e-3, weight_decay=0.01, length=None)
STYLES = Schedule("styles", 6, 64, 3e-3, length=StyledExample.length, fewest_steps=200)


@dataclass(frozen=True)
class Paper:
    head: Callable[[Basis, Size], Head]
    paper_size: Size
    method: str
    """The mechanism, and then the departures that are this model's own."""
    stages: tuple[Stage, ...] = (CAPTIONS,)
    small_size: Size = field(default_factory=Size)
    facts: Callable[[Survey], Facts] = lambda _: {}
    word_by_word: bool = True
    """Without steps, a head has no self-critical training."""


def transformer_paper(head: Callable[[Basis, Size], Head], method: str, depth: int = 6) -> Paper:
    """`depth` is the paper's own."""
    return Paper(head, Size(2048, 512, 64, depth), method, (WARMED_CAPTIONS,), Size(256, 128, 32))
