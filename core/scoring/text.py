"""An evaluation for people to read."""

from typing import Literal

from tabulate import tabulate

from core.scoring.evaluation import Evaluation, Figure
from core.scoring.pairing import Pairing
from core.text import printable, some

_FEWEST_PHOTOS_FOR_AN_INTERVAL = 2


def scores_table(evaluation: Evaluation, markup: Literal["simple", "html"] = "simple") -> str:
    systems = evaluation.systems
    spread = len(evaluation.pairing.image_ids) >= _FEWEST_PHOTOS_FOR_AN_INTERVAL
    metrics = next(iter(systems.values()))
    rows = [[metric, *(_cell(figures.get(metric), spread) for figures in systems.values())] for metric in metrics]
    header = ["x100 (95% interval)" if spread else "x100", *map(printable, systems)]
    return str(tabulate(rows, header, markup, disable_numparse=True))


def unscored_note(pairing: Pairing) -> str:
    names = some(map(str, pairing.unscored))
    return f"Not scored, as they have references but no caption: {names}" if pairing.unscored else ""


def as_text(evaluation: Evaluation, per_caption: bool = False) -> str:
    pairing, systems = evaluation.pairing, evaluation.systems
    parts = [scores_table(evaluation), evaluation.signature]
    for system, figures in systems.items() if per_caption else ():
        columns = [[f"{100 * score:.1f}" for score in figure.per_caption] for figure in figures.values()]
        names, captions = (map(printable, map(str, column)) for column in (pairing.image_ids, pairing.systems[system]))
        table = zip(names, *columns, captions, strict=True)
        parts.append(tabulate(table, [printable(system), *figures, "caption"], disable_numparse=True))
    return "\n\n".join(parts)


def _cell(figure: Figure | None, spread: bool) -> str:
    if figure is None:
        return "-"
    text = f"{100 * figure.score:.1f}"
    if spread:
        text += f" ({100 * figure.low:.1f} to {100 * figure.high:.1f})"
    return text if figure.p is None or not spread else f"{text}, p = {figure.p:.3f}"
