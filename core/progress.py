"""Progress bars on standard error that a web page can read too."""

from collections.abc import Callable, Iterator
from typing import Any
from weakref import WeakSet

from tqdm import tqdm

from core.team import launched_team

type Track = Callable[[Iterator, int, str], Iterator]
"""Shows the progress of some steps, given their number and what they do."""

_open_bars: WeakSet[Bar] = WeakSet()


class Bar(tqdm):
    def __init__(self, *args: Any, **options: Any) -> None:
        options.pop("name", None)  # the hub client's label for its own bars
        super().__init__(*args, **{**options, "dynamic_ncols": True, "disable": not launched_team().leads})
        _open_bars.add(self)

    def close(self) -> None:
        _open_bars.discard(self)
        super().close()


def with_a_bar(steps: Iterator, total: int, description: str) -> Iterator:
    yield from Bar(steps, total=total, desc=description, unit="photo", delay=1, leave=False)


def untracked(steps: Iterator, total: int, description: str) -> Iterator:
    return steps


def work_in_progress() -> list[tuple[str, float | None]]:
    """Each open bar's description, and the share done where its total is known."""
    return [(bar.desc, bar.n / bar.total if bar.total else None) for bar in list(_open_bars)]
