"""The one training loop: seeded and resumable. An objective is a module that turns a batch into named losses."""

import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any

import torch
from torch import nn
from transformers import get_cosine_schedule_with_warmup

from core.errors import StudioError
from core.paths import replacing
from core.progress import Bar
from core.training.job import RESUME_SUFFIX, TrainingJob

_SECONDS_BETWEEN_SAVES = 60
_BATCHES_SORTED_TOGETHER = 16


@dataclass(frozen=True)
class Schedule:
    name: str
    """Tells the stages of one job apart."""
    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.01
    warm_up: float = 0.03
    length: Callable[[Any], int] | None = None
    """Where batches are padded, examples of like length go together."""


def fit(objective: nn.Module, examples: Sequence[Any], schedule: Schedule, job: TrainingJob) -> float:
    """Minimise the sum of the objective's losses. Returns the seconds spent, over all runs."""
    epochs = job.epochs or schedule.epochs
    batches = _batches(examples, schedule, epochs, job.seed)
    objective.to(job.device).train()
    bfloat16 = _native_bfloat16(job.device)
    if bfloat16:  # or autocast would convert the frozen weights again at every step
        for layer in objective.modules():
            if type(layer) is nn.Linear and not layer.weight.requires_grad:
                layer.bfloat16()
    trained = {name: weight for name, weight in objective.named_parameters() if weight.requires_grad}
    optimiser = torch.optim.AdamW(trained.values(), schedule.learning_rate, weight_decay=schedule.weight_decay)
    pace = get_cosine_schedule_with_warmup(optimiser, math.ceil(schedule.warm_up * len(batches)), len(batches))

    resume_file, run = job.output / f"{schedule.name}{RESUME_SUFFIX}", f"{job.command()}, on {len(examples)} examples"
    done, earlier_seconds = 0, 0.0
    if resume_file.exists():
        state = _read_state(resume_file, run)
        objective.load_state_dict(state["weights"], strict=False)
        optimiser.load_state_dict(state["optimiser"])
        pace.load_state_dict(state["pace"])
        done, earlier_seconds = state["done"], state["seconds"]

    started = saved = time.monotonic()
    recent: dict[str, float] = {}
    with Bar(total=len(batches), initial=done, desc=f"Training on {schedule.name}", unit="batch", mininterval=1) as bar:
        for index in range(done, len(batches)):
            torch.manual_seed(job.seed * len(batches) + index)  # so that a resumed run draws the same dropout
            with torch.autocast(torch.device(job.device).type, torch.bfloat16, enabled=bfloat16):
                losses = objective(batches[index])
            torch.stack(list(losses.values())).sum().backward()
            nn.utils.clip_grad_norm_(trained.values(), 1.0, error_if_nonfinite=True)
            optimiser.step()
            pace.step()
            optimiser.zero_grad()

            recent = {name: 0.98 * recent.get(name, loss.item()) + 0.02 * loss.item() for name, loss in losses.items()}
            bar.set_postfix(recent, refresh=False)
            bar.update()
            if time.monotonic() - saved >= _SECONDS_BETWEEN_SAVES or index + 1 == len(batches):
                saved = time.monotonic()
                state = {"run": run, "done": index + 1, "seconds": earlier_seconds + saved - started}
                state |= {"weights": trained, "optimiser": optimiser.state_dict(), "pace": pace.state_dict()}
                with replacing(resume_file) as draft:
                    torch.save(state, draft)
    objective.eval()
    return earlier_seconds + time.monotonic() - started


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


def _read_state(path: Path, run: str) -> dict[str, Any]:
    state = torch.load(path, map_location="cpu", weights_only=True)
    if state["run"] != run:
        raise StudioError(f"{path} belongs to another run ({state['run']}). Repeat that command, or delete the file")
    return state


def _native_bfloat16(device: str) -> bool:
    if device.startswith("cuda"):
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()
