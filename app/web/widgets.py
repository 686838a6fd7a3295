"""Parts that the tabs share: widgets drawn by our own scripts, file fields and the example photos."""

from pathlib import Path
from typing import Any
from uuid import uuid4

import gradio as gr

from app.studies.creating import EXAMPLES

type Message = dict[str, Any]
"""For the page's scripts. Each holds the whole view, since a slow browser may skip some."""

STATIC = Path(__file__).parent / "static"
EXAMPLE_PHOTOS = sorted(EXAMPLES.glob("*.jpg"))
QUIET = {"show_progress": "hidden", "api_visibility": "private", "trigger_mode": "multiple"}


def widget(name: str, script: str) -> Any:
    template = (STATIC / f"{name}.html").read_text(encoding="utf-8")
    return gr.HTML(html_template=template, js_on_load=script, apply_default_css=False)


def wire_to(receiver: str) -> Any:
    """Users' text travels as this component's value and never enters a template, where it would be run."""
    return gr.HTML(html_template="", js_on_load=f"watch('value', () => {receiver}(props.value))", elem_classes="wire")


def stamped(message: Message) -> Message:
    """Gradio passes on only changes, so a repeated message has to differ."""
    return message | {"stamp": uuid4().hex}


def file_field(label: str, several: bool = False) -> Any:
    return gr.File(label=label, file_count="multiple" if several else "single", height=100, elem_classes="file-field")


def example_gallery(element_id: str) -> Any:
    return gr.Gallery(
        [str(path) for path in EXAMPLE_PHOTOS],
        label="Or try an example",
        columns=len(EXAMPLE_PHOTOS),
        object_fit="cover",
        allow_preview=False,
        interactive=False,
        buttons=[],
        elem_id=element_id,
        elem_classes="examples",
    )
