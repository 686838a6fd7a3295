"""An evaluation for people to read."""

from tabulate import tabulate

from core.scoring.evaluation import Evaluation, Figure
from core.text import printable

_FEWEST_PHOTOS_FOR_AN_INTERVAL = 2


def as_text(evaluation: Evaluation, per_caption: bool = False) -> str:
    pairing, systems = evaluation.pairing, evaluation.systems
    metrics = list(next(iter(systems.values())))
    spread = len(pairing.image_ids) >= _FEWEST_PHOTOS_FOR_AN_INTERVAL
    rows = [[metric, *(_cell(figures.get(metric), spread) for figures in systems.values())] for metric in metrics]
    header = ["x100 (95% interval)" if spread else "x100", *map(printable, systems)]
    parts = [tabulate(rows, header, disable_numparse=True), evaluation.signature]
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
