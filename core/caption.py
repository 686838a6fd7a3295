"""What every model returns."""

import re
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from core.box import Box, Region
from core.controls import Steering
from core.japanese import spaced

if TYPE_CHECKING:
    import numpy as np

MapKind = Literal["attention", "grounding"]
MAP_KINDS: tuple[MapKind, ...] = ("attention", "grounding")
_FLAGS = re.compile(r"( \[(truncated|not seen: [^\[\]]+|empty)\]){1,3}$")


@dataclass(frozen=True)
class Word:
    """Maps are [rows, columns] over the whole upright photo, and sum to 1."""

    text: str
    probability: float | None = None
    attention: np.ndarray | None = field(default=None, repr=False, compare=False)
    """Where the model looked as it wrote the word."""
    grounding: np.ndarray | None = field(default=None, repr=False, compare=False)
    """Where an image-text matcher finds the word."""
    tag: str | None = None
    """The template's tag that the word fills."""
    box: Box | None = None
    """The one region or cell that the model chose for the word."""
    gate: float | None = None
    """From 0 to 1. The model's entry says what it means."""
    concept: str | None = None
    """The detected word that it leaned on most."""
    turn: int | None = None
    """Where the sentence grew outward: 0 for a guiding word, and from 1 in the order of writing."""
    gap: str = " "
    """What parts it from the word before: a space, a line break, or in Japanese nothing."""

    def map(self, kind: MapKind) -> np.ndarray | None:
        return self.attention if kind == "attention" else self.grounding


def words_of(text: str) -> tuple[Word, ...]:
    words = []
    for space, run in re.findall(r"(\s*)(\S+)", text.strip()):
        first, *others = spaced(run).split()
        words += [Word(first, gap="\n" if "\n" in space else " "), *(Word(own, gap="") for own in others)]
    return tuple(words)


def flags_of(truncated: bool, unseen: str, is_empty: bool = False) -> str:
    """What is wrong with a caption, as it follows one in plain text."""
    flags = (truncated and "truncated", unseen and f"not seen: {unseen}", is_empty and "empty")
    return "".join(f" [{flag}]" for flag in flags if flag)


def split_flags(line: str) -> tuple[str, str]:
    """The caption, and the flags that follow it."""
    found = _FLAGS.search(f" {line}")
    return (line[: found.start()].strip(), found[0]) if found else (line, "")


@dataclass(frozen=True)
class Phrase:
    """The caption's `words[start:stop]`. Whatever lies between its two parts, if it has them, connects them."""

    start: int
    stop: int
    parts: tuple[Phrase, ...] = ()


@dataclass(frozen=True)
class Caption:
    words: tuple[Word, ...]
    model: str | None = None
    """None for a sentence that a person typed."""
    truncated: bool = False
    """The length limit, not the model, ended the sentence."""
    steering: Steering = field(default_factory=Steering)
    """The controls that the sentence was written under."""
    unseen: tuple[str, ...] = ()
    """Guiding objects that the photo does not seem to hold."""
    concepts: tuple[tuple[str, float], ...] = ()
    """Words that the model detected before it wrote, with their chances."""
    recalled: tuple[str, ...] = ()
    """The training captions that it drew on, nearest first."""
    tree: Phrase | None = None
    """How it was composed, where that was not from left to right."""
    regions: tuple[Region, ...] = ()
    """The places that it described one by one, surest first."""

    @property
    def text(self) -> str:
        return "".join(word.gap + word.text for word in self.words).lstrip()

    @property
    def marked_text(self) -> str:
        """For formats that have nowhere else to say what is wrong with a caption."""
        return self.text + flags_of(self.truncated, ", ".join(self.unseen), not self.words)

    @property
    def marked_line(self) -> str:
        """The same, for formats that have a caption to a line."""
        return self.marked_text.replace("\n", " / ")

    def __str__(self) -> str:
        return self.text

    def summary(self) -> dict[str, Any]:
        """All but the words, ready for JSON. Only some captions have `regions`, or `steering` and `unseen`."""
        row: dict[str, Any] = {"model": self.model, "caption": self.text, "truncated": self.truncated}
        if self.regions:
            row["regions"] = [region._asdict() for region in self.regions]
        controls = self.steering.to_dict()
        return row | {"steering": controls, "unseen": list(self.unseen)} if controls else row

    def to_dict(self) -> dict[str, Any]:
        """Everything, ready for JSON."""
        words = [vars(word) | {kind: _rows(word.map(kind)) for kind in MAP_KINDS} for word in self.words]
        shown = {"concepts": dict(self.concepts), "recalled": [*self.recalled], "tree": self.tree and asdict(self.tree)}
        return self.summary() | {"words": words} | shown


def _rows(heat: np.ndarray | None) -> list[list[float]] | None:
    return None if heat is None else heat.astype(float).round(6).tolist()
