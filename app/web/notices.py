"""Tell the owner how an action went."""

from collections.abc import Callable, Iterable
from functools import wraps
from html import escape
from typing import Any

from core import StudioError

PRIVATE: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}


def notice(lines: Iterable[str], role: str = "status") -> str:
    return f'<div class="notice" role="{role}">{"".join(f"<p>{escape(line)}</p>" for line in lines)}</div>'


def scrolling(table: str) -> str:
    """It takes the focus, so that the keyboard can scroll it."""
    return f'<div class="scrolls" tabindex="0">{table}</div>'


def explained(handler: Callable[..., Any], place: Any) -> Callable[..., Any]:
    """Show a handler's error in `place`, which has to be among its outputs, and leave the others as they are."""

    @wraps(handler)
    def answer(*arguments: Any) -> Any:
        try:
            return handler(*arguments)
        except StudioError as error:
            return {place: notice([str(error)], "alert")}

    return answer
