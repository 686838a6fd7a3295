"""The one training loop: seeded and resumable, with early stopping and mixed precision, on one process or several."""

import io
import math
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from torch import nn
from transformers import get_cosine_schedule_with_warmup

from core.errors import StudioError
from core.paths import replacing
from core.progress import Bar
from core.team import join_team
from core.training.job import RESUME_SUFFIX, TrainingJob
from core.training.objective import QUICKER, Objective, Schedule

_SECONDS_BETWEEN_SAVES = 60
_BATCHES_SORTED_TOGETHER = 16
_LEAST_PATIENCE = 3


@dataclass
class Course:
    """How far a stage has come, over all its runs."""

    steps: int = 0
    epochs: int = 0
    seconds: float = 0.0
    best_epoch: int = 0
    best_score: float = -math.inf
    best_weights: dict[str, torch.Tensor] | None = None


def fit(objective: Objective, examples: Sequence[Any], schedule: Schedule, job: TrainingJob) -> Course:
    """Minimise the sum of the objective's losses."""
    per_epoch = math.ceil(len(examples) / schedule.batch_size)
    epochs = job.epochs or max(schedule.epochs, math.ceil(schedule.fewest_steps / per_epoch))
    batches, patience = _batches(examples, schedule, epochs, job.seed), max(_LEAST_PATIENCE, epochs // 4)
    trainer = _Trainer(objective, schedule, len(batches), job.device)
    resume_file = job.output / f"{schedule.name}{RESUME_SUFFIX}"
    run = f"{job.command()}, for {len(batches)} steps on {len(examples)} examples"
    course = trainer.restore(resume_file, run)

    def finished() -> bool:
        stalled = course.best_weights is not None and course.epochs - course.best_epoch >= patience
        return stalled or course.steps == len(batches)

    saved = time.monotonic()
    recent: dict[str, float] = {}
    description = f"Training on {schedule.name}"
    with Bar(total=len(batches), initial=course.steps, desc=description, unit="batch", mininterval=1) as bar:
        while not finished():
            # So that a resumed run draws the same dropout, and each process its own.
            torch.manual_seed((job.seed * len(batches) + course.steps) * trainer.team.size + trainer.team.rank)
            objective.progress = course.steps / len(batches)
            losses = trainer.step(batches[course.steps])
            recent |= {name: 0.98 * recent.get(name, loss) + 0.02 * loss for name, loss in losses.items()}
            course.steps += 1
            if course.steps % per_epoch == 0:
                course.epochs += 1
                if (score := trainer.dev_score()) is not None:
                    recent["dev"] = score
                    if score >= course.best_score:
                        course.best_epoch, course.best_score, course.best_weights = course.epochs, score, trainer.copy()
            bar.set_postfix(recent, refresh=False)
            bar.update()
            if (now := time.monotonic()) - saved >= _SECONDS_BETWEEN_SAVES or finished():
                course.seconds, saved = course.seconds + now - saved, now
                trainer.save(resume_file, run, course)
    objective.load_state_dict(course.best_weights or {}, strict=False)
    objective.eval()
    return course


class _Trainer:
    def __init__(self, objective: Objective, schedule: Schedule, steps: int, device: str) -> None:
        self._objective, self._device_type = objective.to(device).train(), torch.device(device).type
        self.team, self._bfloat16 = join_team(device), _native_bfloat16(device)
        if self._bfloat16 and objective.rounds_frozen_weights:  # or autocast would convert them at every step
            for layer in objective.modules():
                if type(layer) is nn.Linear and not layer.weight.requires_grad:
                    layer.bfloat16()
        for layer in objective.modules():
            if isinstance(layer, nn.RNNBase):
                layer.register_forward_pre_hook(_allow_gradients)
        trained = {name: weight for name, weight in objective.named_parameters() if weight.requires_grad}
        self._changing = trained | {name: own for name, own in objective.named_buffers() if own.ndim == 0}
        self._trained = list(trained.values())
        rate, decay = schedule.learning_rate, schedule.weight_decay
        quicker = set(objective.quicker())
        groups = [
            {"params": weights, "lr": rate * QUICKER**is_quicker}
            for is_quicker in (False, True)
            if (weights := [own for own in self._trained if (own in quicker) == is_quicker])
        ]
        self._optimiser = torch.optim.AdamW(groups, rate, weight_decay=decay, fused=True)
        self._pace = get_cosine_schedule_with_warmup(self._optimiser, math.ceil(schedule.warm_up * steps), steps)
        # Its device and precision would hold for the whole process, and each job has its own.
        sharing = DistributedDataParallelKwargs(find_unused_parameters=True)
        on_cpus = self.team.size > 1 and self._device_type != "cuda"
        self._accelerator = Accelerator(device_placement=False, cpu=on_cpus, kwargs_handlers=[sharing])
        self._prepared = self._accelerator.prepare(objective)

    def step(self, batch: Sequence[Any]) -> dict[str, float]:
        """A team shares the batch out, so the schedule does not depend on its size."""
        own = self.team.share(batch)
        with torch.autocast(self._device_type, torch.bfloat16, enabled=self._bfloat16):
            losses = self._prepared(own or batch[:1])  # a member with no share still takes part, at no weight
        self._accelerator.backward(sum(losses.values()) * (len(own) * self.team.size / len(batch)))
        nn.utils.clip_grad_norm_(self._trained, 1.0, error_if_nonfinite=True)
        self._optimiser.step()
        self._pace.step()
        self._optimiser.zero_grad()
        return {name: loss.item() for name, loss in losses.items()}

    @torch.no_grad()
    def dev_score(self) -> float | None:
        score = self.team.agreed(self._objective.eval().dev_score())
        self._objective.train()
        return score

    def copy(self) -> dict[str, torch.Tensor]:
        return {name: values.detach().clone() for name, values in self._changing.items()}

    def save(self, path: Path, run: str, course: Course) -> None:
        state = {"run": run, "course": vars(course), "weights": self._changing}
        state |= {"optimiser": self._optimiser.state_dict(), "pace": self._pace.state_dict()}
        torch.save(state, content := io.BytesIO())  # its own writing would hide a full disk's error
        with replacing(path) as draft:
            draft.write_bytes(content.getbuffer())

    def restore(self, path: Path, run: str) -> Course:
        if (content := self.team.agreed(path.read_bytes() if path.exists() else None)) is None:
            return Course()
        try:
            state = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
        except Exception as error:  # whatever the archive's reader or the unpickler trips on
            raise StudioError(f"{path} is damaged. Delete it, and that stage starts again") from error
        if state["run"] != run:
            raise StudioError(f"{path} is of another run ({state['run']}). Repeat that command, or delete the file")
        self._objective.load_state_dict(state["weights"], strict=False)
        self._optimiser.load_state_dict(state["optimiser"])
        self._pace.load_state_dict(state["pace"])
        return Course(**state["course"])


def _allow_gradients(layer: nn.Module, _: object) -> None:
    """cuDNN gives none through a recurrent layer in eval mode, which objectives use to turn off dropout."""
    layer.train(torch.is_grad_enabled())


def _batches(examples: Sequence[Any], schedule: Schedule, epochs: int, seed: int) -> list[tuple[Any, ...]]:
    shuffler = random.Random(seed)
    batches = []
    for _ in range(epochs):
        shuffled = shuffler.sample(examples, len(examples))
        for group in batched(shuffled, schedule.batch_size * _BATCHES_SORTED_TOGETHER, strict=False):
            ordered = sorted(group, key=schedule.length) if schedule.length else group
            alike = list(batched(ordered, schedule.batch_size, strict=False))
            batches += shuffler.sample(alike, len(alike))
    return batches


def _native_bfloat16(device: str) -> bool:
    if device.startswith("cuda"):
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()
