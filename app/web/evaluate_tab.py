"""The Evaluate tab: score files of results, look at the best and worst captions, and train a metric on ratings."""

from html import escape
from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np

from annotations.database import Database
from annotations.study import study_names
from app.web.making import typed_folder
from app.web.notices import PRIVATE, explained, notice, scrolling
from app.web.pictured import pictured_entry, pictured_list
from app.web.widgets import file_field
from core import StudioError
from core.images.naming import PhotoIndex
from core.scoring.evaluation import Evaluation, evaluate
from core.scoring.measures import DEFAULT_METRICS, OBJECT_METRICS, is_learned, measures
from core.scoring.pairing import pair_files
from core.scoring.text import scores_table, unscored_note

_EXTREMES_SHOWN = 5
_INVITATION = '<p class="empty">Choose files of results to score, or a study to train a metric on.</p>'


def evaluate_tab(database: Database, opened: Any) -> None:
    """`opened` is the event that brings the tab into view."""
    with gr.Row(elem_classes="report-tab"):
        with gr.Column(scale=9, min_width=320):
            outcome = gr.HTML(_INVITATION, elem_id="scores", elem_classes="study-page")
        with gr.Column(scale=5, min_width=300):
            with gr.Column(elem_id="score-form"):
                results = file_field("Results, the baseline first", several=True)
                references = file_field("References")
                folder = gr.Textbox("", label="Their photos' folder on the server's computer", info="Optional.")
                metrics = gr.CheckboxGroup(_offered_metrics(), value=list(DEFAULT_METRICS), label="Metrics")
                score = gr.Button("Score", variant="primary", size="md")
            with gr.Accordion("Train a metric on a study", open=False, elem_id="train-form"):
                study = gr.Dropdown([], label="Study", interactive=True)
                name = gr.Textbox("mine", label="Name for the metric")
                criterion = gr.Textbox("", label="Criterion", placeholder="The study's first")
                study_references = file_field("References, to compare with other metrics")
                train = gr.Button("Train", variant="primary", size="md")

    def refresh(chosen: str | None) -> tuple[Any, Any]:
        with database.reading() as connection:
            names = study_names(connection)
        value = chosen if chosen in names else next(iter(names), None)
        return gr.update(choices=names, value=value), gr.update(choices=_offered_metrics())

    def teach(study: str | None, name: str, criterion: str, references: str | None) -> str:
        from app.studies.teaching import Teaching

        if not study:
            raise StudioError("There is no study yet. Rate some captions first")
        teaching = Teaching(study, name, Path(references) if references else None, criterion.strip() or None)
        found, verdict = teaching.run(database)
        table = scrolling(found.table("html"))
        return notice([verdict], "status" if found.gained else "alert") + table

    options = PRIVATE | {"show_progress": "full"}
    score.click(explained(_score, outcome), [results, references, metrics, folder], outcome, **options)
    trained = train.click(explained(teach, outcome), [study, name, criterion, study_references], outcome, **options)
    for event in (opened, trained.then):
        event(refresh, study, [study, metrics], **PRIVATE)


def _offered_metrics() -> list[str]:
    return [name for name in measures() if name not in OBJECT_METRICS]


def _score(results: list[str] | None, references: str | None, metrics: list[str], folder: str) -> str:
    photos = next(iter(typed_folder(folder)), None)
    if not results or not (references or photos) or not metrics:
        raise StudioError("Choose results, their references or photos, and at least one metric")
    index = PhotoIndex([photos]) if photos else None
    pairing = pair_files([*map(Path, results)], Path(references) if references else None)
    evaluation = evaluate(
        pairing.with_photos(photos, index) if photos and any(map(is_learned, metrics)) else pairing, metrics
    )
    parts = [notice(evaluation.failures, "alert")] if evaluation.failures else []
    parts += [notice([note])] if (note := unscored_note(evaluation.pairing)) else []
    parts.append(scrolling(scores_table(evaluation, "html")))
    parts.append(f"<p><small>{escape(evaluation.signature)}</small></p>")
    return "".join(parts + [_extremes(evaluation, system, index) for system in evaluation.systems])


def _extremes(evaluation: Evaluation, system: str, index: PhotoIndex | None) -> str:
    pairing, figures = evaluation.pairing, evaluation.systems[system]
    if not figures:
        return ""
    metric = next(filter(is_learned, figures), "cider" if "cider" in figures else next(iter(figures)))
    scores = figures[metric].per_caption

    def entry(row: int) -> str:
        image = pairing.images[row]
        found = index.match([image]).get(image) if index else None
        picture = index.files[found] if index and found else None
        example = [f"a reference: {text}" for text in pairing.references[row][:1]]
        details = " · ".join([f"{100 * scores[row]:.1f}", image, *example])
        return pictured_entry(picture, [pairing.systems[system][row]], details)

    order = np.argsort(scores, kind="stable").tolist()
    return "".join(
        pictured_list(f"{system}: {end} by {metric}", map(entry, rows[:_EXTREMES_SHOWN]))
        for end, rows in (("best", order[::-1]), ("worst", order))
    )
