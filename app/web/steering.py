"""What each of the steering panel's controls does. The panel sends single changes, so quick clicks add up."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from core import ControlError, Steering, template_of


def listed(typed: str) -> list[str]:
    return typed.split(",")


def _with(phrases: Sequence[str], typed: str) -> list[str]:
    return [*phrases, *listed(typed)]


def _without(phrases: Sequence[str], unwanted: str) -> list[str]:
    return [phrase for phrase in phrases if phrase != unwanted]


_CHANGES: dict[str, Callable[[Steering, str], Steering]] = {
    "guide": lambda steering, value: replace(steering, objects=_with(steering.objects, value)),
    "unguide": lambda steering, value: replace(steering, objects=_without(steering.objects, value)),
    "ban": lambda steering, value: replace(steering, banned=_with(steering.banned, value)),
    "unban": lambda steering, value: replace(steering, banned=_without(steering.banned, value)),
    "template": lambda steering, value: replace(steering, template=value),
    "shape": lambda steering, value: replace(steering, template=template_of(value)),
    "style": lambda steering, value: replace(steering, style=value),
    "opening": lambda steering, value: replace(steering, opening=value),
    "clear": lambda steering, value: Steering(),
}


def changed(steering: Steering, control: str, value: str) -> Steering:
    if control not in _CHANGES:
        raise ControlError(f"Unknown control {control[:30]!r}")
    return _CHANGES[control](steering, value)
