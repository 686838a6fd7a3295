"""What a user asks of `caption-studio train`."""

import pkgutil
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from core.checkpoints import WEIGHTS_FILE
from core.errors import StudioError
from core.grammar import TAGGER_MODEL, TAGGER_TRAINER
from core.grounding import GROUNDING_MODEL, GROUNDING_TRAINER
from core.metrics.saved import CRITIQUE, JUDGE
from core.models.registry import list_models
from core.runtime import resolve_device

RESUME_SUFFIX = ".resume.pt"


@dataclass(frozen=True)
class TrainingJob:
    model: str
    data: tuple[Path, ...]
    """The first dataset's dev split gives the card's figures."""
    output: Path
    text: Path | None = None
    """Captions without photos, one to a line."""
    max_photos: int | None = None
    epochs: int | None = None
    """None is the recipe's own number."""
    seed: int = 0
    device: str = "auto"
    styled: tuple[Path, ...] = ()
    """Files of captions in a style."""

    def refuse_text(self) -> None:
        if self.text or self.styled:
            raise StudioError(f"{self.model} learns from photos, so it cannot use --text or --styled")

    def command(self) -> str:
        """With bare file names: cards get shared, and paths are private."""
        words = ["caption-studio", "train", self.model]
        for folder in self.data:
            words += ["--data", folder.resolve().name]
        for path in self.styled:
            words += ["--styled", path.name]
        options = {"text": self.text and self.text.name, "max-photos": self.max_photos, "epochs": self.epochs}
        for name, value in options.items():
            if value:
                words += [f"--{name}", str(value)]
        return shlex.join([*words, "--seed", str(self.seed)])


def run_training(job: TrainingJob) -> None:
    """Write weights and a card to `job.output`. Run again after an interruption, it continues."""
    trainers = {entry.name: entry.trainer for entry in list_models()}
    trainers |= {GROUNDING_MODEL: GROUNDING_TRAINER, TAGGER_MODEL: TAGGER_TRAINER}
    trainers |= {
        JUDGE: "core.training.judge.recipe:train_judge",
        CRITIQUE: "core.training.critique.recipe:train_critique",
    }
    if job.model not in trainers:
        raise StudioError(f"Unknown model {job.model!r}. Choose from: {', '.join(trainers)}")
    if (job.output / WEIGHTS_FILE).exists():
        raise StudioError(f"{job.output} already holds trained weights. Choose another --output, or delete them")
    job.output.mkdir(parents=True, exist_ok=True)
    pkgutil.resolve_name(trainers[job.model])(replace(job, device=resolve_device(job.device)))
    for state in job.output.glob(f"*{RESUME_SUFFIX}"):
        state.unlink()
