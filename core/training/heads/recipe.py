"""From datasets to a head and its card."""

import os
import pkgutil
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from core.caption import Caption
from core.checkpoints import Checkpoint, save_checkpoint
from core.controls import Steering
from core.datasets import Sample
from core.datasets.selection import training_styles
from core.datasets.styled import StyledCaption
from core.errors import DatasetError
from core.metrics.report import REPORTED_DECODING, cider_figure, pointing_figure, text_figures
from core.models.captioner import Captioner
from core.models.catalogue import catalogue
from core.models.heads.basis import BASIS, OWN_EMBEDDINGS, Basis, load_basis
from core.models.heads.head import FACTUAL
from core.models.heads.store import stored_views
from core.models.heads.views import Viewer
from core.models.order import Order
from core.models.registry import load
from core.models.sources import budget_in_words
from core.paths import WEIGHTS_FILE
from core.statistics.intervals import Estimate
from core.training.card import write_card
from core.training.heads.basis import fit_basis, own_embeddings
from core.training.heads.earlier import go_on_from
from core.training.heads.material import Material
from core.training.heads.objectives import Classroom
from core.training.heads.objects import withheld_photos
from core.training.heads.paper import REWARDS, Paper, Survey
from core.training.heads.styles import styled_examples
from core.training.job import TrainingJob
from core.training.loop import fit
from core.training.rewards import CIDER, metric_reward
from core.training.styles import marked_captions

_MOST_DEV_PHOTOS = 1000
_SHARED_DEPARTURES = """\
Like every head, it reads frozen SigLIP 2 features in place of the paper's CNN, and reads and writes words through
frozen embeddings. An epoch draws three of each photo's captions, favouring those that agree with the rest. It is
trained by AdamW, and a stage that is scored on dev photos keeps its best epoch."""


def train_head(job: TrainingJob) -> None:
    entry = catalogue()[job.model]
    paper: Paper = pkgutil.resolve_name(entry.definition)
    job.accept_only(
        "size", "basis", "hold_out", "after", *["reward"] * paper.word_by_word, *["styled"] * bool(entry.styles)
    )
    styled, withheld = _styled_captions(job) if entry.styles else [], withheld_photos(job.samples, job.hold_out)
    if (photos := len(job.samples) - len(withheld)) < 2:
        raise DatasetError(f"{job.model} needs at least two training photos with their captions")
    basis, own_weights = _basis(job, paper, styled, withheld)
    size = paper.paper_size if job.size == "paper" else paper.small_size
    torch.manual_seed(job.seed)
    head = paper.head(basis, size).to(job.device)
    budget: dict[str, Any] = {"data": [folder.resolve().name for folder in job.data], "photos": photos, "epochs": {}}
    budget |= {"held_out": sorted(set(job.hold_out))} if job.hold_out else {}
    place = os.path.relpath(job.basis or job.output / BASIS, job.output).replace(os.sep, "/")
    settings = {"size": size._asdict(), "basis": place, "basis_digest": basis.digest, "budget": budget, **basis.facts}
    stages = list(paper.stages)
    if job.reward and not any(stage.is_rewarded() for stage in stages):
        stages.append(REWARDS)
    if job.after:
        budget["epochs"] = go_on_from(job.after, head, stages, settings)

    def weights() -> dict[str, np.ndarray]:
        return {name: values.cpu().numpy() for name, values in head.state_dict().items()} | own_weights

    def unrounded_cider(dev: Material) -> Estimate:
        checkpoint = Checkpoint(job.output, job.model, settings, weights(), "")
        captioner = pkgutil.resolve_name(entry.captioner)(job.model, entry, checkpoint, job.device)
        return cider_figure([*map(str, _dev_captions(captioner, dev))], dev.samples)

    room = _classroom(job, basis, head.views, styled, withheld)
    figures, seconds = {}, 0.0
    for stage in stages[len(budget["epochs"]) :]:
        if stage.is_rewarded() and room.dev:
            figures["CIDEr before self-critical training"] = unrounded_cider(room.dev)
        if stage.is_rewarded() and job.reward:
            room = replace(room, reward=metric_reward(job.reward, job.samples, job.device))
        torch.manual_seed(job.seed)
        # Adam's best learning rate falls in proportion as layers widen.
        rate = stage.schedule.learning_rate * paper.small_size.hidden / size.hidden
        schedule = replace(stage.schedule, learning_rate=rate)
        course = fit(stage.objective(head.requires_grad_(), room), stage.examples(room), schedule, job)
        budget["epochs"][schedule.name], seconds = course.epochs, seconds + course.seconds

    save_checkpoint(job.output, job.model, settings, weights())
    if dev := room.dev:
        figures = _saved_figures(job, dev) | {"CIDEr before rounding to 8 bits": unrounded_cider(dev)} | figures
    data = f"{sum(own.size for own in weights().values()):,} weights, from {budget_in_words(budget)}."
    data += f" Its styles come from {len(styled):,} captions." * bool(styled)
    method = f"{entry.paper}.\n\n{paper.method}\n\n{_SHARED_DEPARTURES}"
    search = f"with a beam of {REPORTED_DECODING.beams}" + "".join(f", in the {own} style" for own in head.styles[:1])
    write_card(job, method, data, seconds, figures, search)


def _styled_captions(job: TrainingJob) -> list[StyledCaption]:
    if not job.styled:
        raise DatasetError(f"{job.model} learns its styles from captions. Give them with --styled")
    rows = [row for row in training_styles(job.styled, job.data) if row.style != FACTUAL]
    marked = marked_captions(rows, [caption for sample in job.samples for caption in sample.captions])
    if unmarked := sorted({row.style for row in rows} - {row.style for row in marked}):
        raise DatasetError(f"No {unmarked[0]} caption is courteous and has a word that sets it apart from the others")
    if not marked:
        raise DatasetError("No styled caption is left: those of photos outside the training splits are not used")
    return marked


def _basis(
    job: TrainingJob, paper: Paper, styled: Sequence[StyledCaption], withheld: frozenset[int]
) -> tuple[Basis, dict[str, np.ndarray]]:
    """With the paper's facts. Also returns what has to be saved to build it again."""
    folder = job.basis or job.output / BASIS
    if not (folder / WEIGHTS_FILE).exists():
        fit_basis(job.samples, job.size, folder, job.device)
    basis = load_basis(folder)
    facts = paper.facts(
        Survey(Material(job.samples, np.empty(0), basis.vocabulary, withheld), styled, job.size == "paper")
    )
    if not facts.get("words"):
        return basis.with_facts(facts), {}
    texts = [*(caption for sample in job.samples for caption in sample.captions), *(row.caption for row in styled)]
    embeddings = own_embeddings(basis, facts["words"], texts, job.device)
    return basis.with_facts(facts, embeddings), {OWN_EMBEDDINGS: embeddings}


def _classroom(
    job: TrainingJob, basis: Basis, views: Sequence[str], styled: Sequence[StyledCaption], withheld: frozenset[int]
) -> Classroom:
    def material(samples: Sequence[Sample], withheld: frozenset[int] = frozenset()) -> Material:
        stored = stored_views(Viewer(basis, views, job.device), [sample.photo for sample in samples])
        return Material(samples, stored, basis.vocabulary, withheld)

    training = material(job.samples, withheld)
    dev = material(job.dev_samples[:_MOST_DEV_PHOTOS]) if len(job.dev_samples) > 1 else None
    examples = styled_examples(styled, basis.facts["styles"], training) if styled else ()
    return Classroom(training, dev, metric_reward(CIDER, job.samples, job.device), examples)


def _dev_captions(captioner: Captioner, dev: Material) -> list[Caption]:
    return list(captioner.write_in_batches((Order(views, Steering()) for views in dev.views), REPORTED_DECODING))


def _saved_figures(job: TrainingJob, dev: Material) -> dict[str, Estimate]:
    captions = _dev_captions(load(job.output.resolve(), job.device), dev)
    figures = text_figures([caption.text for caption in captions], dev.samples)
    return figures | pointing_figure("Attention pointing", "attention", captions, dev.samples)
