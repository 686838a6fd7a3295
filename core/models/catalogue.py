"""What each model declares about itself."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

OWN_FAMILY = "Trained by you"


@dataclass(frozen=True)
class ModelEntry:
    name: str
    summary: str
    paper: str
    year: int | None
    family: str
    abilities: Sequence[str]
    """Of attention, objects, template and style."""
    styles: Sequence[str] = ()
    definition: str = ""
    """For a head, "module:name" of its `Paper`. Like the next two, it is imported only when it is needed."""
    captioner: str = "core.models.heads.captioner:HeadCaptioner"
    trainer: str = "core.training.heads.recipe:train_head"
    """It takes a `TrainingJob`."""
    shows: str = ""
    """How to read what its captions hold beside maps: boxes, gates or detected words."""
    landmark: bool = False
    """The Compare tab opens on these."""
    writes: str = ""
    """What it writes, where that is not one English sentence. The leaderboard leaves such a model out."""

    def __post_init__(self) -> None:
        vars(self).update(abilities=tuple(self.abilities), styles=tuple(self.styles))


@cache
def catalogue() -> dict[str, ModelEntry]:
    """The models that ship."""
    listed = tomllib.loads(Path(__file__).with_name("catalogue.toml").read_text(encoding="utf-8"))
    return {name: ModelEntry(name, **fields) for name, fields in listed.items()}


def ranked_names() -> list[str]:
    return [name for name, entry in catalogue().items() if not entry.writes]


def head_names() -> list[str]:
    return [name for name, entry in catalogue().items() if entry.definition]
