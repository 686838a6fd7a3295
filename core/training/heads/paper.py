"""What a paper's file declares: its head, its sizes, how it is trained and what its card says."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from core.datasets.styled import StyledCaption
from core.models.heads.basis import Basis
from core.models.heads.head import Head, Size
from core.training.heads.figures import Figures, sentence_figures
from core.training.heads.material import Example, Material, Photo, StyledExample
from core.training.heads.objectives import Classroom, CrossEntropy, DetectConcepts
from core.training.heads.policy import GroupCritical, SelfCritical
from core.training.heads.sources import Sources, captioned_photos
from core.training.job import TrainingJob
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


def unpaired(room: Classroom) -> Sequence[Photo]:
    return room.training.unpaired


def texts(room: Classroom) -> Sequence[list[int]]:
    return room.texts


def styled(room: Classroom) -> Sequence[StyledExample]:
    return room.styled


class Stage(NamedTuple):
    objective: Callable[[Any, Classroom], Objective]
    schedule: Schedule
    examples: Callable[[Classroom], Sequence[Any]] = paired
    """With none, the stage is left out."""
    measured_as: str = ""
    """The card gives the CIDEr before this."""

    def is_rewarded(self) -> bool:
        return self.schedule.name == REWARDS.schedule.name


_CAPTIONS = Schedule("captions", 10, 40, 4e-3, weight_decay=0.1, length=Example.length, fewest_steps=600)
CAPTIONS = Stage(CrossEntropy, _CAPTIONS)
"""The budget that every head has."""
WARMED_CAPTIONS = Stage(CrossEntropy, replace(_CAPTIONS, learning_rate=3e-3, warm_up=0.1))
"""The same, at a pace that suits a Transformer."""
REWARDS = Stage(SelfCritical, Schedule("rewards", 3, 32, 1.5e-4, weight_decay=0), paired, "self-critical training")
LONG_REWARDS = REWARDS._replace(
    objective=GroupCritical, schedule=replace(REWARDS.schedule, epochs=14, learning_rate=3e-4)
)
DETECTION = Stage(DetectConcepts, replace(_CAPTIONS, name="concepts", epochs=12, batch_size=64, length=None))
MATCHING = replace(_CAPTIONS, name="matching", epochs=4, learning_rate=3e-3, weight_decay=0.01, length=None)
TEXTS = Schedule("texts", 2, 120, 4e-3, weight_decay=0.1, length=len, fewest_steps=200)
CONTEST = replace(MATCHING, name="contest", learning_rate=2e-4, weight_decay=0, fewest_steps=0)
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
    options: tuple[str, ...] = ("reward", "hold_out")
    """Those of a job's that it takes, beside the ones that every head does."""
    sources: Callable[[TrainingJob], Sources] = captioned_photos
    training_views: tuple[str, ...] = ()
    """What only its training needs of a photo."""
    figures: Callable[[Any, Material], Figures] = sentence_figures
    """From its captioner and the dev photos."""


def transformer_paper(head: Callable[[Basis, Size], Head], method: str, depth: int = 6) -> Paper:
    """`depth` is the paper's own."""
    return Paper(head, Size(2048, 512, 64, depth), method, (WARMED_CAPTIONS,), Size(256, 128, 32))
