"""What a paper's file declares: its head, its sizes, how it is trained and what its card says."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from core.models.heads.basis import Basis
from core.models.heads.head import Head, Size
from core.training.heads.material import Example
from core.training.heads.objectives import Classroom, CrossEntropy, DetectConcepts, SelfCritical
from core.training.objective import Objective, Schedule


class Stage(NamedTuple):
    objective: Callable[[Head, Classroom], Objective]
    schedule: Schedule


_CAPTIONS = Schedule("captions", 10, 40, 4e-3, weight_decay=0.1, length=Example.length, fewest_steps=600)
CAPTIONS = Stage(CrossEntropy, _CAPTIONS)
"""The budget that every head has."""
REWARDS = Stage(SelfCritical, Schedule("rewards", 3, 32, 1.5e-4, weight_decay=0))
DETECTION = Stage(DetectConcepts, replace(_CAPTIONS, name="concepts", epochs=12, batch_size=64, length=None))


@dataclass(frozen=True)
class Paper:
    head: Callable[[Basis, Size], Head]
    paper_size: Size
    method: str
    """The mechanism, and then the departures that are this model's own."""
    stages: tuple[Stage, ...] = (CAPTIONS,)
    small_size: Size = field(default_factory=Size)
