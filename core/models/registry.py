"""Find a captioner by name: one that ships, one that the user trained, or one of transformers'."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from core.errors import StudioError
from core.models.catalogue import OWN_FAMILY, ModelEntry, catalogue
from core.models.sources import HUB_PREFIX, HubSource, NoCaptionerError, TrainedSource
from core.paths import SHIPPED_CHECKPOINTS, WEIGHTS_FILE, named_folder, trained_models_folder

if TYPE_CHECKING:
    from core.models.captioner import Captioner

DEFAULT_MODEL = "studio"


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


def find_model(model: str | os.PathLike[str]) -> TrainedSource | HubSource:
    """By its name, by the folder that `caption-studio train` wrote, or as "hf:" and a repository or a folder."""
    if (name := os.fspath(model)).startswith(HUB_PREFIX):
        return HubSource(name)
    if name in catalogue():
        return TrainedSource(name, SHIPPED_CHECKPOINTS / name)
    if name in (own := _own_folders()) and not Path(name, WEIGHTS_FILE).exists():
        return TrainedSource(name, own[name])
    if Path(name).is_dir():
        return TrainedSource(name, Path(name))
    raise StudioError(
        f"Unknown model {name[:80]!r}. Choose from: {', '.join([*catalogue(), *own])}, or {HUB_PREFIX}REPO"
    )


def describe(model: str | os.PathLike[str]) -> ModelEntry:
    return find_model(model).entry


def load(model: str | os.PathLike[str] = DEFAULT_MODEL, device: str = "auto", prompt: str | None = None) -> Captioner:
    """Anything that `find_model` finds."""
    from core.runtime import resolve_device

    return find_model(model).load(resolve_device(device), prompt)


def own_folder(name: str) -> Path:
    return named_folder(trained_models_folder(), name.strip().lower(), "model")


def own_name(folder: Path) -> str:
    """Of a model in the data folder. It never hides one that ships."""
    return f"my-{folder.name}" if folder.name in catalogue() else folder.name


def _own_folders() -> dict[str, Path]:
    return {own_name(file.parent): file.parent for file in sorted(trained_models_folder().glob(f"*/{WEIGHTS_FILE}"))}
