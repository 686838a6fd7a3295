"""Every captioner, declared once. Menus, `caption-studio models` and the contract tests follow from this."""

import os
import pkgutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from core.errors import StudioError
from core.paths import SHIPPED_CHECKPOINTS

if TYPE_CHECKING:
    from core.checkpoints import Checkpoint
    from core.models.captioner import Captioner

DEFAULT_MODEL = "studio"


@dataclass(frozen=True)
class ModelEntry:
    name: str
    summary: str
    paper: str
    abilities: tuple[str, ...]
    """Of attention, objects, template and style."""
    captioner: str
    """"module:class", imported only when the model is loaded."""
    trainer: str
    """"module:function", which takes a `TrainingJob`."""
    styles: tuple[str, ...] = ()


_ENTRIES = (
    ModelEntry(
        name="studio",
        summary="SmolVLM-256M with an adapter for short, steerable captions and attention that points",
        paper="SmolVLM: Redefining small and efficient multimodal models (Marafioti et al., 2025)",
        abilities=("attention", "objects", "template", "style"),
        styles=("humorous", "romantic", "positive", "negative"),
        captioner="core.models.studio.captioner:StudioCaptioner",
        trainer="core.training.studio.recipe:train_studio",
    ),
)


def list_models() -> list[ModelEntry]:
    return list(_ENTRIES)


def model_entry(name: str) -> ModelEntry:
    for entry in _ENTRIES:
        if entry.name == name:
            return entry
    raise StudioError(f"Unknown model {name!r}. Choose from: {', '.join(entry.name for entry in _ENTRIES)}")


def find_checkpoint(model: str | os.PathLike[str]) -> Checkpoint:
    from core.checkpoints import load_checkpoint

    name = os.fspath(model)
    is_folder = Path(name).is_dir() and all(entry.name != name for entry in _ENTRIES)
    return load_checkpoint(Path(name) if is_folder else SHIPPED_CHECKPOINTS / model_entry(name).name)


def load(model: str | os.PathLike[str] = DEFAULT_MODEL, device: str = "auto") -> Captioner:
    """A captioner, by its name or by the folder that `caption-studio train` wrote."""
    from core.runtime import resolve_device

    checkpoint = find_checkpoint(model)
    entry = model_entry(checkpoint.model)
    return pkgutil.resolve_name(entry.captioner)(os.fspath(model), entry, checkpoint, resolve_device(device))
