"""What every dataset reader returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from core.datasets.lexicon import Lexicon, Mention
from core.text import bare_words

Split = Literal["train", "dev", "test"]


class Box(NamedTuple):
    """Shares of the photo's width and height."""

    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True)
class Sample:
    id: int | str
    photo: Path
    captions: tuple[str, ...]
    boxes: dict[str, list[Box]] = field(default_factory=dict)
    """By label."""
    lexicon: Lexicon = field(default_factory=lambda: Lexicon({}))
    """The words that name those labels."""

    def boxed_mentions(self, caption: str) -> list[Mention]:
        return [mention for mention in self.lexicon.mentions(bare_words(caption)) if mention.label in self.boxes]
