"""Whether fitting a metric to a study helped, judged on photos that the fit did not see."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from tabulate import tabulate

from core.errors import MetricError
from core.statistics.intervals import Estimate
from core.statistics.resampling import resampled_rows

BEFORE, AFTER = "before", "after"
FEWEST_PHOTOS = 10
_SURE = 0.9

type Agreement = Callable[[np.ndarray, np.ndarray], float]
"""From a metric's values and the rows to count."""


@dataclass(frozen=True)
class Outcome:
    measure: str
    figures: dict[str, Estimate]
    gained: bool

    def table(self, markup: Literal["simple", "html"] = "simple") -> str:
        rows = [(name, figure, f"{figure.count:,}") for name, figure in self.figures.items()]
        return str(tabulate(rows, ("", f"{self.measure}, x100 (95% interval)", "Cases"), markup, disable_numparse=True))


def check_photos(count: int) -> None:
    if count < FEWEST_PHOTOS:
        raise MetricError(f"Too few photos to tell whether training helps: {count}, and it takes {FEWEST_PHOTOS}")


def compare(measure: str, agreement: Agreement, values: Mapping[str, np.ndarray], photos: np.ndarray) -> Outcome:
    """A NaN is a case that a metric has no value for. A gain has to hold in nine resamples of ten."""
    figures: dict[str, Estimate] = {}
    draws: dict[str, np.ndarray] = {}
    for name, own in values.items():
        known = ~np.isnan(own)
        if np.isfinite(overall := agreement(own, np.flatnonzero(known))):
            draws[name] = np.array([agreement(own, rows[known[rows]]) for rows in resampled_rows(photos)])
            figures[name] = Estimate.resampled(overall, draws[name], int(known.sum()))
    wins = draws[AFTER] > draws[BEFORE] if BEFORE in draws and AFTER in draws else np.zeros(1, bool)
    return Outcome(measure, figures, float(wins.mean()) >= _SURE)
