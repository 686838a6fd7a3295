"""A menu of judges that is up to date whenever it is opened."""

from typing import Any

import gradio as gr

from app.web.notices import PRIVATE
from core.metrics.saved import JUDGE, learned_metrics

NO_JUDGE = "none"


def judge_choice(label: str, value: str, trained_too: bool = True) -> Any:
    def choices() -> list[str]:
        return list(dict.fromkeys([value, *(learned_metrics(JUDGE) if trained_too else [JUDGE])]))

    menu = gr.Dropdown(choices(), value=value, label=label, interactive=True)
    menu.focus(lambda: gr.update(choices=choices()), None, menu, **PRIVATE)
    return menu
