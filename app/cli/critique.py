"""`caption-studio critique`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from app.cli.options import Metrics

critique = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Check metrics against human judgments.")


@critique.command()
def correlate(
    data: Annotated[Path, Option(metavar="DIR", help="Flickr8k, with its two judgment files.")], metric: Metrics = None
) -> None:
    """Print each metric's agreement with Flickr8k's raters."""
    from tabulate import tabulate

    from core.datasets.judgments import crowd_judgments, expert_judgments
    from core.scoring.correlation import agreement
    from core.scoring.evaluation import check_metrics

    names = check_metrics(metric or ())
    experts, crowd = agreement(expert_judgments(data), names, "c"), agreement(crowd_judgments(data), names, "b")
    rows = [(name, experts[name], crowd[name]) for name in names]
    print(tabulate(rows, ("x100 (95% interval)", "Expert, tau-c", "CrowdFlower, tau-b"), disable_numparse=True))
