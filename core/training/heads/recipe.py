"""From datasets to a head and its card."""

import os
import pkgutil
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import batched

import torch

from core.checkpoints import save_checkpoint
from core.controls import Steering
from core.datasets import Sample, read_dataset
from core.datasets.selection import training_samples
from core.errors import DatasetError
from core.metrics.report import REPORTED_DECODING, pointing_figure, text_figures
from core.models.catalogue import catalogue
from core.models.heads.basis import BASIS, Basis, load_basis
from core.models.heads.head import Head
from core.models.heads.stepper import HeadStepper
from core.models.heads.store import stored_views
from core.models.heads.views import Viewer
from core.models.order import Order
from core.models.registry import load
from core.paths import WEIGHTS_FILE
from core.search import search
from core.statistics.intervals import Estimate
from core.training.card import write_card
from core.training.heads.basis import fit_basis
from core.training.heads.material import Material
from core.training.heads.objectives import Classroom
from core.training.heads.paper import REWARDS, Paper
from core.training.job import TrainingJob
from core.training.loop import fit
from core.training.rewards import CIDER, metric_reward

_MOST_DEV_PHOTOS, _PHOTOS_SEARCHED_TOGETHER = 1000, 64
_SHARED_DEPARTURES = """\
Like every head, it reads frozen SigLIP 2 features in place of the paper's CNN, and reads and writes words through
frozen embeddings. An epoch draws three of each photo's captions, favouring those that agree with the rest. It is
trained by AdamW, and keeps the epoch that does best on dev photos."""


def train_head(job: TrainingJob) -> None:
    job.accept_only("size", "reward", "basis")
    entry = catalogue()[job.model]
    paper: Paper = pkgutil.resolve_name(entry.definition)
    samples = training_samples(job.data, job.max_photos, job.seed)
    if len(samples) < 2:
        raise DatasetError(f"{job.model} needs at least two training photos")
    basis, size = _basis(samples, job), paper.paper_size if job.size == "paper" else paper.small_size
    torch.manual_seed(job.seed)
    head = paper.head(basis, size).to(job.device)
    viewer = Viewer(basis, head.views, job.device)

    def material(own: Sequence[Sample]) -> Material:
        return Material(own, stored_views(viewer, [sample.photo for sample in own]), basis.vocabulary)

    dev_samples = read_dataset(job.data[0], "dev")[:_MOST_DEV_PHOTOS]
    dev = material(dev_samples) if len(dev_samples) > 1 else None
    room = Classroom(material(samples), dev, metric_reward(CIDER, samples, job.device))
    figures, epochs, seconds = {}, {}, 0.0
    for stage in dict.fromkeys([*paper.stages, *[REWARDS] * bool(job.reward)]):
        if stage == REWARDS and dev:
            figures["CIDEr before self-critical training"] = _cider(head, dev)
        if stage == REWARDS and job.reward:
            room = replace(room, reward=metric_reward(job.reward, samples, job.device))
        torch.manual_seed(job.seed)
        schedule = replace(stage.schedule, learning_rate=stage.schedule.learning_rate * _slowing(size.hidden, paper))
        course = fit(stage.objective(head, room), room.training.examples, schedule, job)
        epochs[schedule.name], seconds = course.epochs, seconds + course.seconds

    weights = {name: values.cpu().numpy() for name, values in head.state_dict().items()}
    settings = {
        "size": size._asdict(),
        "basis": os.path.relpath(job.basis or job.output / BASIS, job.output).replace(os.sep, "/"),
        "basis_digest": basis.digest,
        "budget": {"data": [folder.resolve().name for folder in job.data], "photos": len(samples), "epochs": epochs},
    }
    save_checkpoint(job.output, job.model, settings, weights)
    if dev:
        figures = _saved_figures(job, dev) | {"CIDEr before rounding to 8 bits": _cider(head, dev)} | figures
    passes = ", then ".join(f"{count} on {name}" for name, count in epochs.items())
    data = f"{len(samples):,} photos, and {sum(own.size for own in weights.values()):,} weights. Epochs: {passes}."
    method = f"{entry.paper}.\n\n{paper.method}\n\n{_SHARED_DEPARTURES}"
    write_card(job, method, data, seconds, figures, f"with a beam of {REPORTED_DECODING.beams}")


def _basis(samples: Sequence[Sample], job: TrainingJob) -> Basis:
    folder = job.basis or job.output / BASIS
    if not (folder / WEIGHTS_FILE).exists():
        fit_basis(samples, job.size, folder, job.device)
    return load_basis(folder)


def _slowing(hidden: int, paper: Paper) -> float:
    """Adam's best learning rate falls in proportion as layers widen."""
    return paper.small_size.hidden / hidden


@torch.no_grad()
def _cider(head: Head, dev: Material) -> Estimate:
    texts = []
    for batch in batched(dev.examples, _PHOTOS_SEARCHED_TOGETHER, strict=False):
        (best,) = deque(
            search(HeadStepper(head.eval(), head.remember(dev.views_of(batch))), REPORTED_DECODING), maxlen=1
        )
        texts += [dev.vocabulary.decode(hypothesis.tokens) for hypothesis in best]
    return text_figures(texts, dev.samples)["CIDEr"]


def _saved_figures(job: TrainingJob, dev: Material) -> dict[str, Estimate]:
    captioner = load(job.output.resolve(), job.device)
    captions = list(captioner.write_in_batches((Order(views, Steering()) for views in dev.views), REPORTED_DECODING))
    figures = text_figures([caption.text for caption in captions], dev.samples)
    if "attention" in captioner.entry.abilities:
        figures |= pointing_figure("Attention pointing", "attention", captions, dev.samples)
    return figures
