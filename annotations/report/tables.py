"""A report as tables, for a terminal, a page or a paper."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from tabulate import tabulate

from annotations.report.build import CriterionResult, Report
from annotations.tasks import Kind

Markup = Literal["text", "markdown", "latex", "html"]
_TABULATE_NAMES = {"text": "simple", "markdown": "pipe", "latex": "latex_booktabs", "html": "html"}
_MEASURES = {Kind.PAIRWISE: "Share of wins", Kind.HUMAN_OR_MACHINE: "Share taken for human"}
_MARKDOWN_MARKS = re.compile(r"[\\`*_\[\]<>|&~$!]")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]+")


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def render(self, markup: Markup) -> str:
        def cell(value: object) -> str:
            text = _CONTROL_CHARACTERS.sub(" ", str(value))
            if markup == "latex":  # after a line's end, LaTeX would take either for an argument
                return re.sub(r"^[\[*]", "\N{WORD JOINER}\\g<0>", text)
            return _MARKDOWN_MARKS.sub(r"\\\g<0>", text) if markup == "markdown" else text

        rows, header = [[*map(cell, row)] for row in self.rows], [*map(cell, self.header)]
        table = str(tabulate(rows, header, _TABULATE_NAMES[markup], disable_numparse=True))
        return table.replace("\N{WORD JOINER}", "{}") if markup == "latex" else table


def measure(report: Report, criterion: str) -> str:
    result = report.criteria[criterion]
    return _MEASURES.get(report.kind) or f"{criterion[:1].upper()}{criterion[1:]}, {result.low:g} to {result.high:g}"


def summary(report: Report) -> str:
    what = "written captions" if report.kind == Kind.WRITING else "ratings"
    if (progress := report.progress) is None:
        return f"{report.ratings:,} {what}."
    return (
        f"{report.ratings:,} {what}. {progress.judgments:,} of {progress.wanted:,} judgments are in, and "
        f"{progress.complete_items:,} of {progress.items:,} items are complete."
        + " A judge picked the captions, for training, so there are no system means."
        * report.for_training
    )


def paper_table(report: Report) -> Table:
    results = report.criteria.values()
    systems = dict.fromkeys(name for result in results for name in result.systems)
    rows = [[name, *(_interval(result, name) for result in results)] for name in systems]
    agreement = ["Krippendorff's alpha", *(_figure(result.alpha) for result in results)]
    header = ["System", *(f"{measure(report, name)} (95% CI)" for name in report.criteria)]
    return Table("Results", header, [*rows, agreement])


def systems_table(report: Report, criterion: str) -> Table:
    result = report.criteria[criterion]
    rows = [
        (name, _interval(result, name), f"{own.ratings:,}", f"{own.photos:,}", _figure(own.strength), own.rank or "-")
        for name, own in result.systems.items()
    ]
    title = f"{measure(report, criterion)}. Krippendorff's alpha: {_figure(result.alpha)}"
    return Table(title, ("System", "Mean (95% CI)", "Ratings", "Photos", "Bradley-Terry", "Rank"), rows)


def comparisons_table(result: CriterionResult) -> Table:
    rows = [
        (pair.better, pair.worse, _figure(pair.difference), f"{pair.photos:,}", _p_value(pair.p_holm))
        for pair in result.comparisons
    ]
    return Table("Paired by photo", ("Better", "Worse", "Difference", "Photos", "p, Holm-corrected"), rows)


def disputed_table(result: CriterionResult) -> Table:
    rows = [
        (item.image, " / ".join(item.captions), ", ".join(item.systems), " ".join(f"{s:g}" for s in item.scores))
        for item in result.disputed
    ]
    return Table("Most disputed", ("Photo", "Caption", "Systems", "Scores"), rows)


def raters_table(report: Report) -> Table:
    rows = [
        (
            rater.name,
            f"{rater.items:,}",
            _figure(rater.median_seconds, ".1f"),
            f"{rater.gold_accuracy:.0%} of {rater.gold_seen}" if rater.gold_seen else "-",
            "excluded" if rater.excluded else "",
        )
        for rater in report.raters
    ]
    return Table("Raters", ("Rater", "Items", "Median seconds", "Gold checks passed", "Status"), rows)


def as_text(report: Report) -> str:
    tables = []
    for name, result in report.criteria.items():
        tables += [systems_table(report, name), comparisons_table(result), disputed_table(result)]
    parts = [f"{table.title}\n{table.render('text')}" for table in [*tables, raters_table(report)] if table.rows]
    return "\n\n".join([f"{report.study}: {summary(report)}", *parts])


def _interval(result: CriterionResult, system: str) -> str:
    if (own := result.systems.get(system)) is None:
        return "-"
    return f"{own.mean:.2f} ({own.low:.2f} to {own.high:.2f})" if own.photos > 1 else f"{own.mean:.2f} (one photo)"


def _figure(value: float | None, form: str = "z.2f") -> str:
    return "-" if value is None else format(value, form)


def _p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"
