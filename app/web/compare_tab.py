"""The Compare tab: one photo through several models, the leaderboard, and a study of the chosen models."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from html import escape
from itertools import chain
from pathlib import Path
from typing import Any

import gradio as gr

from annotations.database import Database
from annotations.tasks import make_task
from app.studies.creating import Request
from app.web.bench import Bench
from app.web.loading import Models
from app.web.making import Job, Maker, Values, typed_folder
from app.web.notices import PRIVATE, scrolling
from app.web.widgets import EXAMPLE_PHOTOS, QUIET, Message, example_gallery, stamped, widget, wire_to
from core import StudioError
from core.models.catalogue import OWN_FAMILY, ModelEntry, catalogue
from core.scoring.leaderboard import Leaderboard

_COMPARING = {**QUIET, "concurrency_id": "comparing", "concurrency_limit": 2}


def compare_tab(models: Models, database: Database | None, opened: Any, max_bytes: int) -> None:
    """`opened` is the event that brings the tab into view. Without a database, as for a guest, no study is offered."""
    bench = gr.State(Bench())

    def unlisted() -> list[str]:
        return [name for name in models.offered(own_too=bool(database)) if name not in catalogue()]

    with gr.Row(elem_id="compare-tab", elem_classes="report-tab"):
        with gr.Column(scale=5, min_width=300):
            upload = gr.UploadButton("Choose a photo to compare on", variant="primary", size="md")
            examples = example_gallery("compare-examples")
            groups = _model_groups()
            own = gr.CheckboxGroup(unlisted(), label=OWN_FAMILY, visible=bool(unlisted()))
            groups.append(own)
            if database:
                _study_form(Maker(database, models), bench, groups)
        with gr.Column(scale=11, min_width=320):
            sentence = gr.Textbox(
                label="See each model's attention on one sentence",
                placeholder="Leave it empty, and each writes its own",
                max_lines=1,
                submit_btn="Show",
                elem_id="led-sentence",
            )
            widget("compare", f"mountComparison(element, {max_bytes});")
            wire = wire_to("tellComparison")
            board = gr.HTML(elem_id="leaderboard", elem_classes="study-page")

    def compare(bench: Bench, *chosen: list[str]) -> Iterator[Message]:
        yield from map(stamped, bench.compare(models, [*chain(*chosen)]))

    def compare_after(change: Callable[[], None], bench: Bench, *chosen: list[str]) -> Iterator[Message]:
        try:
            change()
        except StudioError as error:
            yield stamped(bench.view() | {"error": str(error)})
        else:
            yield from compare(bench, *chosen)

    def compare_upload(bench: Bench, path: str | Path, *chosen: list[str]) -> Iterator[Message]:
        yield from compare_after(lambda: bench.open(Path(path)), bench, *chosen)

    def compare_sentence(bench: Bench, text: str, *chosen: list[str]) -> Iterator[Message]:
        yield from compare_after(lambda: bench.lead(text or ""), bench, *chosen)

    def compare_example(bench: Bench, choice: gr.SelectData, *chosen: list[str]) -> Iterator[Message]:
        yield from compare_upload(bench, EXAMPLE_PHOTOS[choice.index], *chosen)

    upload.upload(compare_upload, [bench, upload, *groups], wire, **_COMPARING)
    examples.select(compare_example, [bench, *groups], wire, **_COMPARING)
    sentence.submit(compare_sentence, [bench, sentence, *groups], wire, **_COMPARING)
    gr.on([group.input for group in groups], compare, [bench, *groups], wire, **_COMPARING)
    opened(
        lambda: (gr.update(choices=unlisted(), visible=bool(unlisted())), _leaderboard()), None, [own, board], **PRIVATE
    )


def _model_groups() -> list[Any]:
    families = defaultdict(list)
    for entry in catalogue().values():
        families["Landmarks" if entry.landmark else entry.family].append(entry)
    landmarks = _choices(families.pop("Landmarks"))
    groups = [gr.CheckboxGroup(landmarks, value=[name for _, name in landmarks], label="Landmarks")]
    with gr.Accordion("More models", open=False):
        return groups + [gr.CheckboxGroup(_choices(entries), label=family) for family, entries in families.items()]


def _choices(entries: Sequence[ModelEntry]) -> list[tuple[str, str]]:
    return [(f"{own.name} · {own.year}", own.name) for own in sorted(entries, key=lambda own: own.year or 0)]


def _study_form(maker: Maker, bench: Any, groups: Sequence[Any]) -> None:
    def make(values: Values, job: Job) -> tuple[str, list[str]]:
        if len(chosen := [name for group in groups for name in values[group]]) < 2:
            raise StudioError("Choose at least two models to rate against each other")
        shown = [values[bench].photo] if values[bench].photo else []
        photos = typed_folder(values[folder]) or list({path.name: path for path in EXAMPLE_PHOTOS + shown}.values())
        name = maker.unused_name("Comparison")
        return name, maker.create(name, Request(photos, make_task(), models=chosen), job)

    label, default = "Photos for a study: a folder on the server's computer", "The examples and this photo"
    folder = gr.Textbox("", label=label, placeholder=default)
    maker.wire(gr.Button("Rate these models in a blinded study", size="md"), {bench, folder, *groups}, make)


def _leaderboard() -> str:
    board = Leaderboard.shipped()
    return f"<h3>Leaderboard</h3><p>{escape(board.title)}</p>{scrolling(board.table('html'))}"
