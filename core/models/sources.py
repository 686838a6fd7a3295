"""Where a model's weights come from: a folder that `train` wrote, or anything that transformers loads."""

import hashlib
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from core.errors import ControlError, StudioError
from core.hub import hub_file
from core.models.catalogue import OWN_FAMILY, ModelEntry, catalogue

if TYPE_CHECKING:
    from core.checkpoints import Checkpoint
    from core.models.captioner import Captioner

HUB_PREFIX = "hf:"
_PRETRAINED = "pretrained; see its card"
_ID_LENGTH = 12


class NoCaptionerError(StudioError):
    """Weights of something else that `train` writes, such as a tagger."""


@dataclass
class TrainedSource:
    name: str
    folder: Path

    @cached_property
    def checkpoint(self) -> Checkpoint:
        from core.checkpoints import load_checkpoint

        return load_checkpoint(self.folder)

    @property
    def entry(self) -> ModelEntry:
        if self.name in catalogue():
            return catalogue()[self.name]
        if (shipped := catalogue().get(model := self.checkpoint.model)) is None:
            raise NoCaptionerError(f"{self.folder} holds weights for {model}, which is not a captioner")
        summary, styles = f"{shipped.name}: {shipped.summary}", self.checkpoint.settings.get("styles", ())
        return replace(shipped, name=self.name, summary=summary, family=OWN_FAMILY, styles=styles, landmark=False)

    @property
    def weights_id(self) -> str:
        """Changes when the model is trained again."""
        return self.checkpoint.digest[:_ID_LENGTH]

    @property
    def card(self) -> str:
        """As Markdown. Empty where there is none."""
        file = self.folder / "README.md"
        return file.read_text(encoding="utf-8", errors="replace") if file.exists() else ""

    @property
    def budget(self) -> str:
        return budget_in_words(budget) if (budget := self.checkpoint.settings.get("budget")) else _PRETRAINED

    def load(self, device: str, prompt: str | None) -> Captioner:
        if prompt and prompt.strip():
            raise ControlError(f"{self.name} takes no prompt. Only an {HUB_PREFIX} model does")
        return pkgutil.resolve_name(self.entry.captioner)(self.name, self.entry, self.checkpoint, device)


@dataclass
class HubSource:
    name: str
    card, budget = "", _PRETRAINED

    @property
    def place(self) -> str:
        """A repository, or a folder."""
        return self.name.removeprefix(HUB_PREFIX)

    @property
    def entry(self) -> ModelEntry:
        return ModelEntry(self.name, "A model that transformers loads", "", None, "Pretrained", ())

    @cached_property
    def revision(self) -> str:
        """The cached commit of a repository, or a digest of the sizes and times of a folder's files."""
        if not (folder := Path(self.place)).is_dir():
            return hub_file(self.place, "config.json").parent.name
        files = [(file.name, file.stat()) for file in sorted(folder.iterdir()) if file.is_file()]
        return hashlib.sha256(repr([(name, own.st_size, own.st_mtime_ns) for name, own in files]).encode()).hexdigest()

    @property
    def weights_id(self) -> str:
        return self.revision[:_ID_LENGTH]

    def load(self, device: str, prompt: str | None) -> Captioner:
        from core.models.hub.captioner import HubCaptioner

        return HubCaptioner(self, prompt, device)


def budget_in_words(budget: Mapping[str, Any]) -> str:
    epochs = " + ".join(f"{count} on {stage}" for stage, count in budget["epochs"].items() if count)
    held_out = f", with {len(classes)} classes held out" if (classes := budget.get("held_out")) else ""
    return f"{budget['photos']:,} photos of {' and '.join(budget['data'])}{held_out}; epochs: {epochs}"
