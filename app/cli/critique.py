"""`caption-studio critique`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from app.cli.messages import say
from app.cli.options import DatabaseUrl, Device, Metrics

critique = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Train metrics on ratings, and test them.")


@critique.command()
def train(
    study: Annotated[str, Argument(metavar="STUDY")],
    name: Annotated[str, Option("--name", metavar="NAME", help="It is saved as judge:NAME or critique:NAME.")],
    references: Annotated[Path | None, Option(metavar="FILE", help="Human captions of the study's photos.")] = None,
    criterion: Annotated[str | None, Option(metavar="NAME", help="[default: the study's first]")] = None,
    beside: Annotated[list[str] | None, Option(metavar="METRIC", help="Compare with this metric.")] = None,
    device: Device = "auto",
    db: DatabaseUrl = None,
) -> None:
    """Fit a metric to a study, and print its agreement on held-out photos."""
    from annotations.database import Database
    from app.studies.teaching import Teaching

    outcome, verdict = Teaching(study, name, references, criterion, beside or (), device).run(Database(db))
    print(outcome.table())
    say(verdict)
    if not outcome.gained:
        raise typer.Exit(1)


@critique.command()
def correlate(
    data: Annotated[Path, Option(metavar="DIR", help="Flickr8k, with its two judgment files.")],
    metric: Metrics = None,
    device: Device = "auto",
) -> None:
    """Print each metric's agreement with Flickr8k's raters."""
    from tabulate import tabulate

    from core.datasets.judgments import crowd_judgments, expert_judgments
    from core.scoring.correlation import agreement
    from core.scoring.measures import check_metrics

    names = check_metrics(metric or ())
    experts = agreement(expert_judgments(data), names, "c", device)
    crowd = agreement(crowd_judgments(data), names, "b", device)
    rows = [(name, experts[name], crowd[name]) for name in names]
    print(tabulate(rows, ("x100 (95% interval)", "Expert, tau-c", "CrowdFlower, tau-b"), disable_numparse=True))


@critique.command()
def robustness(
    data: Annotated[Path, Option(metavar="DIR", help="A COCO or Flickr8k folder. Its dev split is used.")],
    metric: Metrics = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Save the curves as PNG, SVG or PDF.")] = None,
    device: Device = "auto",
) -> None:
    """Print how little each metric falls as human captions are spoiled. Lower is better."""
    from tabulate import tabulate

    from core.datasets import read_dataset
    from core.paths import check_plot_name
    from core.scoring import robustness
    from core.scoring.measures import check_metrics

    if plot:
        check_plot_name(plot)
    names = check_metrics(metric or ("bleu-1", "bleu-4", "rouge-l", "cider", "critique"))
    curves = robustness.robustness(read_dataset(data, "dev"), names, device)
    rows = [(name, *(100 * robustness.area(own[name]) for own in curves.values())) for name in names]
    print(tabulate(rows, ("Area, x100", *curves), floatfmt=".1f"))
    if plot:
        robustness.save_curves(curves, plot)
