"""The Caption tab: its controls, wired to a visitor's `Desk`."""

import json
from collections.abc import Callable, Iterator
from functools import wraps
from pathlib import Path
from typing import Any
from uuid import uuid4

import gradio as gr

from annotations.database import Database
from annotations.quick import QUICK_TASK
from app.web.desk import Desk
from app.web.loading import Models
from app.web.menus import NO_JUDGE, fresh_menu, judge_choice
from app.web.widgets import EXAMPLE_PHOTOS, QUIET, Message, example_gallery, stamped, widget, wire_to
from core import Decoding, StudioError
from core.controls import MAX_TOKENS
from core.grammar.tags import TAG_NAMES

_WRITING = {**QUIET, "concurrency_id": "writing", "concurrency_limit": 2}
_GROUNDING = {**QUIET, "concurrency_id": "grounding", "concurrency_limit": 2}

type Handler = Callable[..., Iterator[Message]]


def caption_tab(models: Models, database: Database | None, max_bytes: int) -> None:
    """Without a database, as for a guest, there is no quick rating."""
    desk = gr.State(Desk(models.entry))  # Gradio gives each visitor a copy
    with gr.Row(elem_id="caption-tab"):
        with gr.Column(scale=9, min_width=320):
            viewer = widget("viewer", f"mountViewer(element, trigger); mountPhotoSources(element, {max_bytes});")
            wire = wire_to("tellViewer")
            sentence = gr.Textbox(
                label="Edit the sentence, or type your own", max_lines=4, submit_btn="Ground", elem_id="sentence"
            )
            if database:
                choices = json.dumps(QUICK_TASK.choices(QUICK_TASK.criteria[0]))
                rating = widget("quick-rating", f"mountQuickRating(element, trigger, {choices});")
        with gr.Column(scale=5, min_width=300):
            upload, examples = _photo_sources()
            model = fresh_menu(lambda: models.offered(own_too=bool(database)), value=models.name, label="Model")
            panel = widget(
                "steering", f"mountSteering(element, trigger, ...{json.dumps([TAG_NAMES, models.entry.styles])});"
            )
            settings = _decoding_settings()
            judge = judge_choice("Rank other captions by a judge", NO_JUDGE, trained_too=bool(database))
            again = gr.Button("Caption again", size="md")

    def write(desk: Desk, *values: Any) -> Iterator[Message]:
        yield from desk.write(models, _decoding(*values))

    def write_upload(desk: Desk, path: str, *values: Any) -> Iterator[Message]:
        desk.open(Path(path))
        yield from write(desk, *values)

    def write_example(desk: Desk, choice: gr.SelectData, *values: Any) -> Iterator[Message]:
        desk.open(EXAMPLE_PHOTOS[choice.index])
        yield from write(desk, *values)

    def switch(desk: Desk, name: str, *values: Any) -> Iterator[Message]:
        if name != desk.model.name:
            desk.switch(name)
            yield from write(desk, *values) if desk.work else ()

    def steer(desk: Desk, change: gr.EventData, *values: Any) -> Iterator[Message]:
        desk.steer(models, str(change.control), str(change.value))
        yield from write(desk, *values)

    def offer(desk: Desk, request: gr.EventData, judge: str, *values: Any) -> Iterator[Message]:
        desk.offer(models, request.kind, _decoding(*values), None if judge == NO_JUDGE else judge)
        yield desk.view() | {"offered": True}

    def choose(desk: Desk, choice: gr.EventData) -> Iterator[Message]:
        desk.choose(choice.summary)
        yield desk.view()

    def type_sentence(desk: Desk, text: str) -> Iterator[Message]:
        desk.type(text or "")
        yield desk.view()

    def finish(desk: Desk) -> Iterator[Message]:
        yield from desk.finish(models)

    def download(desk: Desk, request: gr.EventData) -> Iterator[Message]:
        yield {"download": desk.file(request.file)}

    def listen(event: Any, handler: Handler, inputs: list[Any], options: dict[str, Any]) -> Any:
        return event(_answering(handler), [desk, *inputs], [wire, sentence], **options)

    for new_sentence in (
        listen(upload.upload, write_upload, [upload, *settings], _WRITING),
        listen(examples.select, write_example, settings, _WRITING),
        listen(again.click, write, settings, _WRITING),
        listen(model.change, switch, [model, *settings], _WRITING),
        listen(panel.submit, steer, settings, _WRITING),
        listen(panel.select, choose, [], QUIET),
        listen(sentence.submit, type_sentence, [sentence], QUIET),
    ):
        listen(new_sentence.then, finish, [], _GROUNDING)
    listen(panel.expand, offer, [judge, *settings], _WRITING)
    listen(viewer.download, download, [], QUIET)
    if database:

        def rate(desk: Desk, given: gr.EventData) -> Iterator[Message]:
            desk.rate(database, given.caption, given.score)
            yield desk.view()

        listen(rating.select, rate, [], QUIET)


def _photo_sources() -> tuple[Any, Any]:
    with gr.Row(elem_id="sources"):
        upload = gr.UploadButton(
            "Choose a photo", variant="primary", size="md", scale=2, min_width=130, elem_id="upload"
        )
        gr.Button("Paste", size="md", min_width=70).click(None, js="() => photoSources.paste()")
        gr.Button("Webcam", size="md", min_width=70).click(None, js="() => photoSources.webcam()")
    return upload, example_gallery("examples")


def _decoding_settings() -> list[Any]:
    with gr.Accordion("Search settings", open=False):
        return [
            gr.Slider(1, 10, Decoding.beams, step=1, label="Beam width", info="1 is greedy search."),
            gr.Slider(1, MAX_TOKENS, Decoding.max_tokens, step=1, label="Length limit, in tokens"),
            gr.Slider(0, 1.5, 0, step=0.05, label="Temperature", info="Above 0, each caption is a random sample."),
        ]


def _decoding(beams: float, max_tokens: float, temperature: float) -> Decoding:
    return Decoding(int(beams), int(max_tokens), temperature=temperature, seed=uuid4().int % 2**32)


def _answering(handler: Handler) -> Callable[..., Iterator[tuple[Message, Any]]]:
    """Send each message to the page, a finished sentence to the text box, and an error as a message too."""

    @wraps(handler)
    def answer(desk: Desk, *arguments: Any) -> Iterator[tuple[Message, Any]]:
        try:
            for message in handler(desk, *arguments):
                is_new = message.get("state") == "grounding"
                yield stamped(message), message["caption"]["caption"] if is_new else gr.skip()
        except StudioError as error:
            yield stamped(desk.view() | {"error": str(error)}), gr.skip()

    return answer
