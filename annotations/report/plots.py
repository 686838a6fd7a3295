"""A report's plots."""

from pathlib import Path
from typing import BinaryIO

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from annotations.errors import StudyError
from annotations.report.build import Report
from annotations.report.tables import measure
from core.paths import check_plot_name

_ACCENT, _MUTED = "#c2410c", "#78716c"
_LABEL_CHARACTERS = 36


def save_plots(report: Report, file: Path | BinaryIO) -> None:
    """Each system's mean and interval on each criterion, and each rater's pace. A stream gets a PNG."""
    if isinstance(file, Path):
        check_plot_name(file)
    rated = [name for name, result in report.criteria.items() if result.systems]
    heights = [0.9 + 0.32 * len(report.criteria[name].systems) for name in rated]
    if any(rater.median_seconds for rater in report.raters):
        heights.append(2.4)
    if not heights:
        raise StudyError(f"{report.study} has no ratings to plot yet")
    with matplotlib.rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        figure = Figure((7, sum(heights)), dpi=150, layout="constrained")
        panels = figure.subplots(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        for axes, name in zip(panels, rated, strict=False):
            _systems(axes, report, name)
        if len(panels) > len(rated):
            _raters(panels[-1], report)
        figure.savefig(file)


def _systems(axes: Axes, report: Report, criterion: str) -> None:
    result = report.criteria[criterion]
    rows, systems = range(len(result.systems)), result.systems.values()
    axes.hlines(rows, [own.low for own in systems], [own.high for own in systems], color=_ACCENT, linewidth=2)
    axes.plot([own.mean for own in systems], rows, "o", color=_ACCENT)
    axes.set_yticks(rows, [name[:_LABEL_CHARACTERS] for name in result.systems])
    margin = 0.02 * (result.high - result.low) or 0.5
    axes.set(xlim=(result.low - margin, result.high + margin), ylim=(len(rows) - 0.5, -0.5))
    axes.set_xlabel(f"{measure(report, criterion)}: mean and 95% interval")
    axes.grid(axis="x", alpha=0.25)


def _raters(axes: Axes, report: Report) -> None:
    timed = [rater for rater in report.raters if rater.median_seconds]
    checked = [rater for rater in timed if rater.gold_accuracy is not None]
    shown = checked or timed
    seconds = [rater.median_seconds or 0 for rater in shown]
    heights = [100 * (rater.gold_accuracy or 0) if checked else rater.items for rater in shown]
    axes.scatter(
        seconds, heights, c=[_MUTED if rater.excluded else _ACCENT for rater in shown], alpha=0.7, clip_on=False
    )
    axes.set(xlim=(0, 1.1 * max(seconds)), ylim=(0, 100 if checked else 1.1 * max(heights)))
    axes.set_xlabel("Each rater's median seconds for an item (grey if excluded)")
    axes.set_ylabel("Gold checks passed, %" if checked else "Items")
    axes.grid(alpha=0.25)
