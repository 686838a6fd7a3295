"""The Evaluate tab: score files of results, and look at the best and worst captions."""

from html import escape
from pathlib import Path

import gradio as gr
import numpy as np

from app.web.notices import PRIVATE, explained, notice
from app.web.pictured import pictured_entry, pictured_list
from core import StudioError
from core.images.naming import PhotoIndex
from core.scoring.evaluation import DEFAULT_METRICS, METRICS, Evaluation, evaluate
from core.scoring.pairing import pair_files
from core.scoring.text import scores_table, unscored_note

_EXTREMES_SHOWN = 5
_INVITATION = '<p class="empty">Choose one or more files of results, and their references.</p>'


def evaluate_tab() -> None:
    with gr.Row(elem_classes="report-tab"):
        with gr.Column(scale=9, min_width=320):
            outcome = gr.HTML(_INVITATION, elem_id="scores", elem_classes="study-page")
        with gr.Column(scale=5, min_width=300, elem_id="score-form"):
            results = gr.File(label="Results, the baseline first", file_count="multiple", height=100)
            references = gr.File(label="References", height=100)
            metrics = gr.CheckboxGroup(list(METRICS), value=list(DEFAULT_METRICS), label="Metrics")
            folder = gr.Textbox("", label="To show photos: their folder on the server's computer")
            button = gr.Button("Score", variant="primary", size="md")
    options = PRIVATE | {"show_progress": "minimal"}
    button.click(explained(_score, outcome), [results, references, metrics, folder], outcome, **options)


def _score(results: list[str] | None, references: str | None, metrics: list[str], folder: str) -> str:
    if not results or not references or not metrics:
        raise StudioError("Choose results, references and at least one metric")
    index = PhotoIndex([Path(folder.strip()).expanduser()]) if folder.strip() else None
    evaluation = evaluate(pair_files([*map(Path, results)], Path(references)), metrics)
    parts = [notice(evaluation.failures, "alert")] if evaluation.failures else []
    parts += [notice([note])] if (note := unscored_note(evaluation.pairing)) else []
    parts.append(f'<div class="scrolls">{scores_table(evaluation, "html")}</div>')
    parts.append(f"<p><small>{escape(evaluation.signature)}</small></p>")
    return "".join(parts + [_extremes(evaluation, system, index) for system in evaluation.systems])


def _extremes(evaluation: Evaluation, system: str, index: PhotoIndex | None) -> str:
    pairing, figures = evaluation.pairing, evaluation.systems[system]
    if not figures:
        return ""
    metric = "cider" if "cider" in figures else next(iter(figures))
    scores = figures[metric].per_caption

    def entry(row: int) -> str:
        image = pairing.images[row]
        found = index.match([image]).get(image) if index else None
        picture = index.files[found] if index and found else None
        details = f"{100 * scores[row]:.1f} · {image} · a reference: {pairing.references[row][0]}"
        return pictured_entry(picture, [pairing.systems[system][row]], details)

    order = np.argsort(scores, kind="stable").tolist()
    return "".join(
        pictured_list(f"{system}: {end} by {metric}", map(entry, rows[:_EXTREMES_SHOWN]))
        for end, rows in (("best", order[::-1]), ("worst", order))
    )
