"""From datasets to a head and its card."""

import os
import pkgutil
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from core.checkpoints import Checkpoint, save_checkpoint
from core.datasets import Sample
from core.datasets.selection import check_photos_exist, training_styles
from core.datasets.styled import StyledCaption
from core.errors import DatasetError
from core.metrics.report import REPORTED_DECODING, cider_figure
from core.models.catalogue import catalogue
from core.models.heads.basis import BASIS, OWN_EMBEDDINGS, Basis, load_basis
from core.models.heads.head import FACTUAL
from core.models.heads.store import stored_views
from core.models.heads.views import Viewer
from core.models.heads.words import UNKNOWN
from core.models.registry import load
from core.models.sources import budget_in_words
from core.paths import WEIGHTS_FILE
from core.statistics.intervals import Estimate
from core.training.card import write_card
from core.training.heads.basis import fit_basis, own_embeddings
from core.training.heads.earlier import go_on_from
from core.training.heads.figures import dev_captions
from core.training.heads.material import Material
from core.training.heads.objectives import Classroom
from core.training.heads.objects import withheld_photos
from core.training.heads.paper import REWARDS, Paper, Survey
from core.training.heads.sources import Sources
from core.training.heads.styles import styled_examples
from core.training.job import TrainingJob
from core.training.loop import fit
from core.training.rewards import CIDER, metric_reward
from core.training.styles import marked_captions

_MOST_DEV_PHOTOS = 1000
_SHARED_DEPARTURES = """\
Like every head, it reads frozen SigLIP 2 features in place of the paper's CNN, and reads and writes words through
frozen embeddings."""
_PAIRED_TRAINING = """An epoch draws three of each photo's captions, favouring those that agree with the rest. It is
trained by AdamW, and a stage that is scored on dev photos keeps its best epoch."""
_OTHER_TRAINING = "It is trained by AdamW, and no dev caption chooses an epoch."


def train_head(job: TrainingJob) -> None:
    entry = catalogue()[job.model]
    paper: Paper = pkgutil.resolve_name(entry.definition)
    job.accept_only("size", "basis", "after", *paper.options, *["styled"] * bool(entry.styles))
    sources = paper.sources(job)
    sources = replace(sources, dev=sources.dev[:_MOST_DEV_PHOTOS] if len(sources.dev) > 1 else ())
    check_photos_exist([*sources.samples, *sources.dev])
    styled, withheld = _styled_captions(job) if entry.styles else [], withheld_photos(sources.samples, job.hold_out)
    if (photos := len(sources.samples) - len(withheld)) < 2:
        raise DatasetError(f"{job.model} needs at least two training photos")
    basis, own_weights = _basis(job, paper, sources, styled, withheld)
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
        return cider_figure([*map(str, dev_captions(captioner, dev))], dev.samples)

    dev = _material(sources.dev, basis, head.views, job.device) if sources.dev else None
    training = _material(sources.samples, basis, head.views + paper.training_views, job.device)
    room = _classroom(job, sources, replace(training, withheld=withheld), dev)
    if styled:
        room = replace(room, styled=styled_examples(styled, basis.facts["styles"], room.training))
    figures, seconds = {}, 0.0
    for stage in stages[len(budget["epochs"]) :]:
        if not (examples := stage.examples(room)):
            budget["epochs"][stage.schedule.name] = 0
            continue
        if stage.measured_as and dev:
            figures[f"CIDEr before {stage.measured_as}"] = unrounded_cider(dev)
        if stage.is_rewarded() and job.reward:
            room = replace(room, reward=metric_reward(job.reward, job.samples, job.device))
        torch.manual_seed(job.seed)
        # Adam's best learning rate falls in proportion as layers widen.
        rate = stage.schedule.learning_rate * paper.small_size.hidden / size.hidden
        schedule = replace(stage.schedule, learning_rate=rate)
        course = fit(stage.objective(head.requires_grad_(), room), examples, schedule, job)
        budget["epochs"][schedule.name], seconds = course.epochs, seconds + course.seconds

    save_checkpoint(job.output, job.model, settings, weights())
    if dev:
        saved = paper.figures(load(job.output.resolve(), job.device), dev)
        if not entry.writes:
            saved["CIDEr before rounding to 8 bits"] = unrounded_cider(dev)
        figures = saved | figures
    data = f"{sum(own.size for own in weights().values()):,} weights, from {budget_in_words(budget)}."
    data += f" Its styles come from {len(styled):,} captions." * bool(styled)
    data += f" {sources.note}" * bool(sources.note)
    regime = _PAIRED_TRAINING if sources.stops_early else _OTHER_TRAINING
    method = f"{entry.paper}.\n\n{paper.method}\n\n{_SHARED_DEPARTURES} {regime}"
    search = f"with a beam of {REPORTED_DECODING.beams}" + "".join(f", in the {own} style" for own in head.styles[:1])
    write_card(job, method, data, seconds, figures, search, sources.dev_set)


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
    job: TrainingJob, paper: Paper, sources: Sources, styled: Sequence[StyledCaption], withheld: frozenset[int]
) -> tuple[Basis, dict[str, np.ndarray]]:
    """With the paper's facts. Also returns what has to be saved to build it again."""
    folder, texts = job.basis or job.output / BASIS, sources.all_text()
    if not (folder / WEIGHTS_FILE).exists():
        fit_basis(sources.samples, texts, job.size, folder, job.device)
    basis = load_basis(folder)
    tokens = [token for text in texts[:: 1 + len(texts) // 1000] for token in basis.vocabulary.encode(text)]
    if tokens.count(UNKNOWN) > len(tokens) / 2:
        raise DatasetError(f"{folder} lacks most of these words. Leave out --basis, and the head gets its own")
    facts = paper.facts(
        Survey(Material(sources.samples, np.empty(0), basis.vocabulary, withheld), styled, job.size == "paper")
    )
    if not facts.get("words"):
        return basis.with_facts(facts), {}
    embeddings = own_embeddings(basis, facts["words"], [*texts, *(row.caption for row in styled)], job.device)
    return basis.with_facts(facts, embeddings), {OWN_EMBEDDINGS: embeddings}


def _material(samples: Sequence[Sample], basis: Basis, views: Sequence[str], device: str) -> Material:
    stored = stored_views(Viewer(basis, views, device), [sample.photo for sample in samples])
    return Material(samples, stored, basis.vocabulary)


def _classroom(job: TrainingJob, sources: Sources, training: Material, dev: Material | None) -> Classroom:
    texts, prose = ([*filter(None, map(training.vocabulary.encode, own))] for own in (sources.texts, sources.prose))
    reward = metric_reward(CIDER, sources.samples, job.device)
    return Classroom(training, dev if sources.stops_early else None, reward, texts=texts, prose=prose)
