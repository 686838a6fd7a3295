"""What a user asks of `caption-studio train`."""

import pkgutil
import shlex
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from core.datasets import Sample, read_dataset
from core.datasets.selection import check_photos_exist, training_samples
from core.errors import StudioError
from core.grammar import TAGGER_MODEL, TAGGER_TRAINER
from core.grounding import GROUNDING_MODEL, GROUNDING_TRAINER
from core.metrics.saved import CRITIQUE, JUDGE
from core.models.catalogue import catalogue, head_names
from core.paths import WEIGHTS_FILE, scratch_folder
from core.runtime import resolve_device
from core.team import join_team
from core.training.rewards import check_reward

RESUME_SUFFIX = ".resume.pt"
PATH_OPTIONS = ("data", "styled", "text", "captions", "prose")
_SPECIAL_OPTIONS = ("text", "styled", "size", "reward", "basis", "hold_out", "after", "captions", "prose")


@dataclass(frozen=True)
class TrainingJob:
    model: str
    data: tuple[Path, ...]
    """The first dataset's dev split gives the card's figures."""
    output: Path
    text: tuple[Path, ...] = ()
    """Texts without photos."""
    max_photos: int | None = None
    epochs: int | None = None
    """None is the recipe's own number."""
    seed: int = 0
    device: str = "auto"
    styled: tuple[Path, ...] = ()
    """Files of captions in a style."""
    size: Literal["small", "paper"] = "small"
    reward: str | None = None
    """The metric that self-critical training earns, in place of CIDEr. It gives any head that stage."""
    basis: Path | None = None
    """Where heads share their frozen parts. By default, each keeps its own."""
    hold_out: tuple[str, ...] = ()
    """Classes of object. No photo whose captions name one is paired with them."""
    after: str | None = None
    """A head that has been through this one's first stages, to go on from."""
    captions: tuple[Path, ...] = ()
    """Files of captions to learn in place of the datasets' own."""
    prose: tuple[Path, ...] = ()
    """Texts that are not poems."""

    @cached_property
    def samples(self) -> list[Sample]:
        return training_samples(self.data, self.max_photos, self.seed)

    @cached_property
    def dev_samples(self) -> list[Sample]:
        return read_dataset(self.data[0], "dev")

    def accept_only(self, *options: str) -> None:
        """Refuse the rest of the options that only some models have."""
        given = vars(self) | {"size": self.size != "small"}
        if refused := [
            f"--{name.replace('_', '-')}" for name in _SPECIAL_OPTIONS if given[name] and name not in options
        ]:
            raise StudioError(f"{self.model} cannot use {' or '.join(refused)}")

    def command(self) -> str:
        """With bare file names: cards get shared, and paths are private."""
        words = ["caption-studio", "train", self.model]
        for option in PATH_OPTIONS:
            words += [word for path in vars(self)[option] for word in (f"--{option}", path.resolve().name)]
        for name in self.hold_out:
            words += ["--hold-out", name]
        options: dict[str, object] = {"max-photos": self.max_photos, "epochs": self.epochs}
        options |= {"size": self.size != "small" and self.size, "reward": self.reward}
        options |= {"basis": self.basis and self.basis.resolve().name, "after": self.after and Path(self.after).name}
        for name, value in options.items():
            if value:
                words += [f"--{name}", str(value)]
        return shlex.join([*words, "--seed", str(self.seed)])


def run_training(job: TrainingJob) -> None:
    """Write weights and a card to `job.output`. Run again after an interruption, it continues."""
    trainers = {entry.name: entry.trainer for entry in catalogue().values()}
    trainers |= {GROUNDING_MODEL: GROUNDING_TRAINER, TAGGER_MODEL: TAGGER_TRAINER}
    trainers |= {
        JUDGE: "core.training.judge.recipe:train_judge",
        CRITIQUE: "core.training.critique.recipe:train_critique",
    }
    if job.model not in trainers:
        raise StudioError(f"Unknown model {job.model!r}. Choose from: {', '.join(trainers)}")
    if (job.output / WEIGHTS_FILE).exists() and not any(job.output.glob(f"*{RESUME_SUFFIX}")):
        raise StudioError(f"{job.output} already holds trained weights. Choose another --output, or delete them")
    if job.reward:
        check_reward(job.reward)
    job = replace(job, device=resolve_device(job.device))
    if job.model not in (TAGGER_MODEL, *head_names()):  # a head chooses its own photos
        check_photos_exist([*job.samples, *job.dev_samples])
    team = join_team(job.device)
    # Every member of a team runs the whole recipe. Only the leader's files are kept.
    with nullcontext(job.output) if team.leads else scratch_folder() as folder:
        folder.mkdir(parents=True, exist_ok=True)
        pkgutil.resolve_name(trainers[job.model])(job if team.leads else replace(job, output=folder))
        for state in folder.glob(f"*{RESUME_SUFFIX}"):
            state.unlink()
