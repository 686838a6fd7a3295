"""What a user can ask of a caption."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.errors import StudioError

MAX_BEAMS = 32
MAX_TOKENS = 256


@dataclass(frozen=True)
class Steering:
    """What the sentence should say. A model refuses a control that is not among its abilities."""

    objects: Sequence[str] = ()
    template: str | None = None
    style: str | None = None

    def abilities_needed(self) -> list[str]:
        controls = {"objects": self.objects, "template": self.template, "style": self.style}
        return [ability for ability, value in controls.items() if value]


@dataclass(frozen=True)
class Decoding:
    """How the sentence is searched for."""

    beams: int = 4
    """1 is greedy search."""
    max_tokens: int = 40
    length_penalty: float = 0.5
    """Finished captions compete on log-probability / tokens ** length_penalty."""
    block_repeats: bool = True
    """No three tokens in a row occur twice."""
    temperature: float = 0.0
    """Above 0, one caption is sampled and `beams` is not used."""
    top_p: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        ranges = {
            "beams": (1, MAX_BEAMS),
            "max_tokens": (1, MAX_TOKENS),
            "length_penalty": (0, 5),
            "temperature": (0, 5),
            "top_p": (0, 1),
            "seed": (0, 2**63),
        }
        for name, (low, high) in ranges.items():
            if not low <= getattr(self, name) <= high:
                raise StudioError(f"{name} must be from {low} to {high}, not {getattr(self, name)}")
