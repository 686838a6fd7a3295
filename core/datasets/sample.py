"""What every dataset reader returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from core.box import Box, Region
from core.datasets.lexicon import Lexicon, Mention
from core.text import bare_words

Split = Literal["train", "dev", "test"]
_SPLITS: dict[str, Split] = {
    **dict.fromkeys(("train", "training", "restval"), "train"),  # restval is what Karpathy's splits leave of COCO's val
    **dict.fromkeys(("dev", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def split_named(name: str) -> Split:
    if name.lower() not in _SPLITS:
        raise ValueError(f"{name[:40]!r} is no split; write train, dev or test")
    return _SPLITS[name.lower()]


@dataclass(frozen=True)
class Sample:
    id: int | str
    photo: Path
    captions: tuple[str, ...]
    boxes: dict[str, list[Box]] = field(default_factory=dict)
    """By label."""
    lexicon: Lexicon = field(default_factory=lambda: Lexicon({}))
    """The words that name those labels."""
    regions: tuple[Region, ...] = ()
    fully_boxed: bool = False
    """A label without a box is absent from the photo, and not merely unmentioned."""

    def boxed_mentions(self, caption: str) -> list[Mention]:
        return [mention for mention in self.lexicon.mentions(bare_words(caption)) if mention.label in self.boxes]
