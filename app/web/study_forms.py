"""The forms that make a study: the starter, a new one, and an import."""

from pathlib import Path
from typing import Any

import gradio as gr

from annotations.database import Database
from annotations.errors import StudyError
from annotations.rating_files import FLICKR8K_CAPTIONS
from annotations.study import Settings
from annotations.tasks import make_task
from app.studies.creating import Draft, Request, starter_request
from app.studies.importing import import_file
from app.web.loading import Models
from app.web.making import Job, Maker, Values, typed_folder
from app.web.menus import fresh_menu, judge_choice
from app.web.notices import PRIVATE, explained, notice
from app.web.widgets import file_field
from core.metrics.saved import JUDGE

_TASKS = {
    "Overall quality, 1 to 5": "overall",
    "Flickr8k's scale, 1 to 4": "flickr8k",
    "Precision, recall and fluency": "precision-recall-fluency",
    "Which of two is better?": "pairwise",
    "Human or machine?": "human-or-machine",
    "Write a caption in English": "write-english",
    "Write a caption in Japanese": "write-japanese",
}


def study_forms(maker: Maker, database: Database, models: Models | None) -> list[Any]:
    """Returns the events that make a study."""

    def starter(values: Values, job: Job) -> tuple[str, list[str]]:
        name = maker.unused_name("Starter study")
        return name, maker.create(name, starter_request(models.name if models else None), job)

    events = [maker.wire(gr.Button("Make a starter study from the examples", size="md"), set(), starter)]
    with gr.Accordion("New study", open=False, elem_id="new-study"):
        new = _NewStudy(models)
        with gr.Row():
            preview, button = gr.Button("Preview", size="md"), gr.Button("Create", variant="primary", size="md")
        plan = gr.HTML()
        previewed = explained(lambda values: notice(Draft(new.request(values)).preview()), plan)
        preview.click(previewed, new.fields(), plan, **PRIVATE)
        button.click(lambda: "", None, plan, **PRIVATE)
        events.append(
            maker.wire(
                button, new.fields(), lambda v, job: (v[new.name], maker.create(v[new.name], new.request(v), job))
            )
        )
    with gr.Accordion("Import ratings", open=False, elem_id="import-ratings"):
        form = _Import(database)
        events.append(maker.wire(gr.Button("Import", variant="primary", size="md"), form.fields(), form.run))
    return events


class _Form:
    def fields(self) -> set[Any]:
        return {field for field in vars(self).values() if isinstance(field, gr.components.Component)}

    def _ask_for_photos(self, label: str) -> None:
        self.uploads = file_field(label, several=True)
        self.folder = gr.Textbox("", label="Or a folder of photos on the server's computer")

    def _photos(self, values: Values) -> list[Path]:
        return [*map(Path, values[self.uploads] or ()), *typed_folder(values[self.folder])]


class _NewStudy(_Form):
    def __init__(self, models: Models | None) -> None:
        self.name = gr.Textbox("", label="Name")
        self.task = gr.Dropdown(list(_TASKS.items()), value="overall", label="Task")
        self._ask_for_photos("Photos")
        systems = [models.name, *(f"{models.name}@{style}" for style in models.entry.styles)] if models else []
        self.models = gr.CheckboxGroup(systems, label="Models to rate", visible=bool(models))
        self.more_models = fresh_menu(
            lambda: models.offered()[1:] if models else [],
            value=[],
            multiselect=True,
            label="More models",
            visible=bool(models),
        )
        self.results = file_field("Results files, each named after its system", several=True)
        self.references = file_field("Human references")
        with gr.Row():
            self.sample = gr.Number(0, label="Photos to sample", info="0 is all.", precision=0, min_width=100)
            self.raters = gr.Number(
                Settings.raters_per_item, label="Raters", info="For each item.", precision=0, min_width=100
            )
        with gr.Accordion("More settings", open=False):
            self.mark_words = gr.Checkbox(label="Raters can mark wrong words")
            self.instructions = gr.Textbox("", label="Instructions", placeholder="The task's own", lines=2)
            self.criteria = gr.Textbox(
                "", label="Your own criteria, one to a line", placeholder="humour: How funny is it?", lines=2
            )
            self.scale = gr.Textbox("", label="Your own scale", placeholder="1-7")
            self.gold = file_field("Gold checks, in place of mismatched captions")
            self.gold_every = gr.Number(
                Settings.gold_every, label="One gold check in every", info="0 is none.", precision=0
            )
            self.seed = gr.Number(Settings.seed, label="Seed", precision=0)
            picking = "To train a judge. 0 keeps them all, as comparing systems needs."
            self.pick = gr.Number(0, label="Keep only the captions most worth rating", info=picking, precision=0)
            self.judge = judge_choice("The judge that picks them", JUDGE)

    def request(self, values: Values) -> Request:
        criteria = [line for line in values[self.criteria].splitlines() if line.strip()]
        wording = values[self.scale].strip(), values[self.instructions].strip()
        return Request(
            self._photos(values),
            make_task(values[self.task], criteria, *wording, values[self.mark_words]),
            Settings(values[self.raters] or 0, values[self.gold_every] or 0, seed=values[self.seed] or 0),
            [*values[self.models], *values[self.more_models]],
            [(None, Path(path)) for path in values[self.results] or ()],
            values[self.references] and Path(values[self.references]),
            values[self.gold] and Path(values[self.gold]),
            values[self.sample] or None,
            values[self.pick] or None,
            values[self.judge],
        )


class _Import(_Form):
    def __init__(self, database: Database) -> None:
        self._database = database
        self.name = gr.Textbox("", label="Into the study called", placeholder="The file's name")
        self.files = file_field("A table of image, caption, system, rater and score", several=True)
        self._ask_for_photos("Photos, if you have them")

    def run(self, values: Values, job: Job) -> tuple[str, list[str]]:
        paths = [*map(Path, values[self.files] or ())]
        tables = [path for path in paths if path.name != FLICKR8K_CAPTIONS]
        if len(tables) != 1:
            raise StudyError(f"Choose one file of ratings. Flickr8k's judgments also need {FLICKR8K_CAPTIONS}")
        name = values[self.name].strip() or tables[0].stem
        captions = next((path for path in paths if path not in tables), None)
        return name, import_file(self._database, name, tables[0], self._photos(values), captions, job.track)
