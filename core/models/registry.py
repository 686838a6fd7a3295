"""Find a captioner by name: one that ships, one that the user trained, or one of transformers'."""

import os
import pkgutil
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from core.errors import ControlError, StudioError
from core.paths import SHIPPED_CHECKPOINTS, WEIGHTS_FILE, trained_models_folder

if TYPE_CHECKING:
    from core.checkpoints import Checkpoint
    from core.models.captioner import Captioner

DEFAULT_MODEL = "studio"
HUB_PREFIX = "hf:"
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

    def __post_init__(self) -> None:
        vars(self).update(abilities=tuple(self.abilities), styles=tuple(self.styles))


@cache
def catalogue() -> dict[str, ModelEntry]:
    """The models that ship."""
    listed = tomllib.loads(Path(__file__).with_name("catalogue.toml").read_text(encoding="utf-8"))
    return {name: ModelEntry(name, **fields) for name, fields in listed.items()}


def head_names() -> list[str]:
    return [name for name, entry in catalogue().items() if entry.definition]


def list_models() -> list[ModelEntry]:
    """Those that ship, and then the user's own. One of those that cannot be opened says why as its summary."""
    entries = list(catalogue().values())
    for name in _own_folders():
        try:
            entries.append(describe(name))
        except NoCaptionerError:
            continue
        except StudioError as error:
            entries.append(ModelEntry(name, str(error), "", None, OWN_FAMILY, ()))
    return entries


class NoCaptionerError(StudioError):
    """Weights of something else that `train` writes, such as a tagger."""


def describe(model: str | os.PathLike[str]) -> ModelEntry:
    """The entry of anything that `load` takes."""
    if (name := os.fspath(model)).startswith(HUB_PREFIX):
        captioner = "core.models.hub.captioner:HubCaptioner"
        return ModelEntry(name, "A model that transformers loads", "", None, "Pretrained", (), captioner=captioner)
    return catalogue().get(name) or _entry_of(name, find_checkpoint(name))


def find_checkpoint(model: str | os.PathLike[str]) -> Checkpoint:
    from core.checkpoints import load_checkpoint

    name = os.fspath(model)
    if name in catalogue():
        return load_checkpoint(SHIPPED_CHECKPOINTS / name)
    if name in (own := _own_folders()) and not Path(name, WEIGHTS_FILE).exists():
        return load_checkpoint(own[name])
    if Path(name).is_dir():
        return load_checkpoint(Path(name))
    raise StudioError(
        f"Unknown model {name[:80]!r}. Choose from: {', '.join([*catalogue(), *own])}, or {HUB_PREFIX}REPO"
    )


def load(model: str | os.PathLike[str] = DEFAULT_MODEL, device: str = "auto", prompt: str | None = None) -> Captioner:
    """By its name, by the folder that `caption-studio train` wrote, or as "hf:" and a repository or a folder."""
    from core.runtime import resolve_device

    name, entry = os.fspath(model), describe(model)
    if name.startswith(HUB_PREFIX):
        return pkgutil.resolve_name(entry.captioner)(name, entry, prompt, resolve_device(device))
    if prompt and prompt.strip():
        raise ControlError(f"{name} takes no prompt. Only an {HUB_PREFIX} model does")
    return pkgutil.resolve_name(entry.captioner)(name, entry, find_checkpoint(name), resolve_device(device))


def weights_id(model: str) -> str:
    """Changes when a model is trained again."""
    return model if model.startswith(HUB_PREFIX) else find_checkpoint(model).digest[:12]


def model_card(model: str) -> str:
    """As Markdown. Empty where there is none."""
    if model.startswith(HUB_PREFIX) or not (card := find_checkpoint(model).folder / "README.md").exists():
        return ""
    return card.read_text(encoding="utf-8", errors="replace")


def training_budget(model: str) -> str:
    if model.startswith(HUB_PREFIX) or not (budget := find_checkpoint(model).settings.get("budget")):
        return "pretrained; see its card"
    epochs = " + ".join(f"{count} on {stage}" for stage, count in budget["epochs"].items())
    return f"{budget['photos']:,} photos of {' and '.join(budget['data'])}; epochs: {epochs}"


def own_folder(name: str) -> Path:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", name := name.strip().lower()):
        raise StudioError(f"A model's name is up to 60 letters, digits, hyphens and underscores, not {name[:70]!r}")
    return trained_models_folder() / name


def own_name(folder: Path) -> str:
    """Of a model in the data folder. It never hides one that ships."""
    return f"my-{folder.name}" if folder.name in catalogue() else folder.name


def _own_folders() -> dict[str, Path]:
    return {own_name(file.parent): file.parent for file in sorted(trained_models_folder().glob(f"*/{WEIGHTS_FILE}"))}


def _entry_of(name: str, checkpoint: Checkpoint) -> ModelEntry:
    if (shipped := catalogue().get(checkpoint.model)) is None:
        raise NoCaptionerError(f"{checkpoint.folder} holds weights for {checkpoint.model}, which is not a captioner")
    summary, styles = f"{shipped.name}: {shipped.summary}", checkpoint.settings.get("styles", ())
    return replace(shipped, name=name, summary=summary, family=OWN_FAMILY, styles=styles, landmark=False)
