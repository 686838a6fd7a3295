"""The Caption tab: its controls, wired to a visitor's `Desk`."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from uuid import uuid4

import gradio as gr

from app.web.desk import Desk, Message
from app.web.loading import Models
from core import Decoding, StudioError
from core.controls import MAX_TOKENS
from core.images import MAX_BYTES

_VIEWER = Path(__file__).parent / "static" / "viewer.html"
_EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.jpg"))
_QUIET = {"show_progress": "hidden", "api_visibility": "private", "trigger_mode": "multiple"}
_WRITING = {**_QUIET, "concurrency_id": "writing", "concurrency_limit": 2}
_GROUNDING = {**_QUIET, "concurrency_id": "grounding", "concurrency_limit": 2}


def caption_tab(models: Models) -> None:
    desk = gr.State(Desk())  # Gradio gives each visitor a copy
    with gr.Row(elem_id="caption-tab"):
        with gr.Column(scale=5, min_width=320):
            viewer = gr.HTML(
                html_template=_VIEWER.read_text(encoding="utf-8"),
                js_on_load=f"mountViewer(element, trigger); mountPhotoSources(element, {MAX_BYTES});",
                apply_default_css=False,
            )
            # Users' text travels as this component's value and never enters a template, where it would be run.
            wire = gr.HTML(html_template="", js_on_load="watch('value', () => tellViewer(props.value))", elem_id="wire")
        with gr.Column(scale=2, min_width=280):
            upload = gr.UploadButton("Choose a photo", variant="primary", elem_id="upload")
            with gr.Row(elem_id="other-sources"):
                gr.Button("Paste", size="md", min_width=80).click(None, js="() => photoSources.paste()")
                gr.Button("Webcam", size="md", min_width=80).click(None, js="() => photoSources.webcam()")
            examples = gr.Gallery(
                [str(path) for path in _EXAMPLES],
                label="Or try an example",
                columns=len(_EXAMPLES),
                object_fit="cover",
                allow_preview=False,
                interactive=False,
                buttons=[],
                elem_id="examples",
            )
            sentence = gr.Textbox(
                label="Edit the sentence, or type your own", max_lines=4, submit_btn="Ground", elem_id="sentence"
            )
            settings = _decoding_settings()
            again = gr.Button("Caption again", size="md")

    def write(desk: Desk, path: Path | None, values: tuple[Any, ...]) -> Iterator[tuple[Any, Any]]:
        try:
            if path:
                desk.open(path)
            for message in desk.write(models, _decoding(*values)):
                yield message, gr.skip() if message["state"] == "writing" else message["caption"]["caption"]
        except StudioError as error:
            yield _stamped(desk.failure(error)), gr.skip()

    def write_upload(desk: Desk, path: str, *values: Any) -> Iterator[tuple[Any, Any]]:
        yield from write(desk, Path(path), values)

    def write_example(desk: Desk, choice: gr.SelectData, *values: Any) -> Iterator[tuple[Any, Any]]:
        yield from write(desk, _EXAMPLES[choice.index], values)

    def write_again(desk: Desk, *values: Any) -> Iterator[tuple[Any, Any]]:
        yield from write(desk, None, values)

    def type_sentence(desk: Desk, text: str) -> Message:
        return _reply(desk, lambda: desk.type(text or ""))

    def ground(desk: Desk) -> Any:
        return desk.ground(models) or gr.skip()

    def download(desk: Desk, request: gr.EventData) -> Message:
        if request.file == "json":
            return _reply(desk, lambda: {"download": desk.json_file()})
        return _reply(
            desk, lambda: {"download": desk.figure_file("grounding" if request.file == "grounding" else "attention")}
        )

    for event in (
        upload.upload(write_upload, [desk, upload, *settings], [wire, sentence], **_WRITING),
        examples.select(write_example, [desk, *settings], [wire, sentence], **_WRITING),
        again.click(write_again, [desk, *settings], [wire, sentence], **_WRITING),
        sentence.submit(type_sentence, [desk, sentence], wire, **_QUIET),
    ):
        event.then(ground, desk, wire, **_GROUNDING)
    viewer.download(download, desk, wire, **_QUIET)


def _decoding_settings() -> list[Any]:
    with gr.Accordion("Search settings", open=False):
        return [
            gr.Slider(1, 10, Decoding.beams, step=1, label="Beam width", info="1 is greedy search."),
            gr.Slider(1, MAX_TOKENS, Decoding.max_tokens, step=1, label="Length limit, in tokens"),
            gr.Slider(0, 1.5, 0, step=0.05, label="Temperature", info="Above 0, each caption is a random sample."),
        ]


def _decoding(beams: float, max_tokens: float, temperature: float) -> Decoding:
    return Decoding(int(beams), int(max_tokens), temperature=temperature, seed=uuid4().int % 2**32)


def _reply(desk: Desk, action: Callable[[], Message]) -> Message:
    try:
        return _stamped(action())
    except StudioError as error:
        return _stamped(desk.failure(error))


def _stamped(message: Message) -> Message:
    """Gradio passes on only changes, so a repeated message has to differ."""
    return message | {"stamp": uuid4().hex}
