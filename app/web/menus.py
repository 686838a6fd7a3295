"""Menus of things that can be trained while the page is open. Each is brought up to date as it is opened."""

from collections.abc import Callable, Sequence
from typing import Any

import gradio as gr

from app.web.notices import PRIVATE
from core.metrics.saved import JUDGE, learned_metrics

NO_JUDGE = "none"


def fresh_menu(choices: Callable[[], Sequence[str]], **options: Any) -> Any:
    menu = gr.Dropdown(choices(), interactive=True, **options)
    menu.focus(lambda: gr.update(choices=choices()), None, menu, **PRIVATE)
    return menu


def judge_choice(label: str, value: str, trained_too: bool = True) -> Any:
    def choices() -> list[str]:
        return list(dict.fromkeys([value, *(learned_metrics(JUDGE) if trained_too else [JUDGE])]))

    return fresh_menu(choices, value=value, label=label)
