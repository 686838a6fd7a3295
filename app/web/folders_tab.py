"""The Folders tab: caption many photos, or open a finished run, and correct it from the worst caption on."""

from pathlib import Path
from typing import Any

import gradio as gr

from annotations.database import Database
from annotations.reviews import review_names
from app.web.loading import Models
from app.web.making import Job, Maker, Values, numbered, typed_folder
from app.web.menus import fresh_menu, judge_choice
from app.web.notices import PRIVATE
from app.web.review_routes import REVIEW_PATH
from app.web.steering import listed
from app.web.widgets import file_field, stamped, widget, wire_to
from core import Steering, StudioError
from core.metrics.saved import JUDGE


def folders_tab(database: Database, models: Models, opened: Any) -> None:
    """`opened` is the event that brings the tab into view."""
    maker = Maker(database, models)
    with gr.Row(elem_id="folders-tab", elem_classes="report-tab"):
        with gr.Column(scale=9, min_width=320):
            chosen = gr.Dropdown([], label="Review", container=False, interactive=True, visible=False)
            widget("review", f"mountReview(element, '{REVIEW_PATH}');")
            wire = wire_to("tellReview")
        with gr.Column(scale=5, min_width=300):
            name = gr.Textbox("", label="Name for the review", placeholder="The folder's or the file's")
            judge = judge_choice("The judge that puts the worst first", JUDGE)
            with gr.Accordion("Caption a folder", open=True, elem_id="caption-folder"):
                captioned = _captioning_form(maker, database, models, name, judge)
            with gr.Accordion("Review a finished run", open=False, elem_id="review-run"):
                judged = _finished_run_form(maker, database, models, name, judge)

    def show(wanted: str | None, current: str | None = None) -> tuple[Any, Any]:
        names = review_names(database)
        shown = next((own for own in (wanted, current, *names) if own in names), None)
        return gr.update(choices=names, value=shown, visible=bool(names)), stamped({"name": shown})

    for event in (opened, chosen.input):
        event(show, chosen, [chosen, wire], **PRIVATE)
    for event in (captioned, judged):
        event.then(show, [maker.made, chosen], [chosen, wire], **PRIVATE)


def _captioning_form(maker: Maker, database: Database, models: Models, name: Any, judge: Any) -> Any:
    uploads = file_field("Photos, or a zip file of them", several=True)
    folder = gr.Textbox("", label="Or a folder on the server's computer")
    model = fresh_menu(models.offered, value=models.name, label="Model")
    with gr.Accordion("Steering", open=False):
        objects = gr.Textbox("", label="Guiding objects", placeholder="ball, fire escape")
        only_if_seen = gr.Checkbox(label="Use each only where it is seen")
        template = gr.Textbox("", label="Template", placeholder="DET ADJ NOUN VERB")
        style = gr.Textbox("", label="Style", placeholder=", ".join(models.entry.styles))
        banned = gr.Textbox("", label="Banned words", placeholder="man, woman")
        opening = gr.Textbox("", label="Opening", placeholder="A photo of")

    def caption(values: Values, job: Job) -> tuple[str, list[str]]:
        from app.folders.captioning import FolderJob  # SciPy would delay the page

        files, folders = [*map(Path, values[uploads] or ())], typed_folder(values[folder])
        if bool(files) == bool(folders):
            raise StudioError("Choose photos or a zip file, or else name a folder")
        steering = Steering(
            listed(values[objects]),
            values[template],
            values[style],
            listed(values[banned]),
            values[opening],
            values[only_if_seen],
        )
        called = values[name].strip() or _name_after([*files, *folders][0], database)
        work = FolderJob(called, files, next(iter(folders), None), steering, values[judge])
        return called, work.run(database, models.captioner(values[model]), job.track)

    fields = {name, judge, uploads, folder, model, objects, only_if_seen, template, style, banned, opening}
    return maker.wire(gr.Button("Caption them all", variant="primary", size="md"), fields, caption)


def _finished_run_form(maker: Maker, database: Database, models: Models, name: Any, judge: Any) -> Any:
    results = file_field("Its file of captions, unless they lie beside the photos")
    folder = gr.Textbox("", label="Its photos' folder on the server's computer")

    def review(values: Values, job: Job) -> tuple[str, list[str]]:
        from app.folders.reviewing import review_run

        if not (folders := typed_folder(values[folder])):
            raise StudioError("Name the folder that holds the run's photos")
        file = Path(values[results]) if values[results] else None
        called = values[name].strip() or _name_after(file or folders[0], database)
        return called, review_run(database, called, file, folders[0], values[judge], models.device, job.track)

    return maker.wire(
        gr.Button("Judge its captions", variant="primary", size="md"), {name, judge, results, folder}, review
    )


def _name_after(path: Path, database: Database) -> str:
    return numbered(path.resolve().stem, review_names(database))
