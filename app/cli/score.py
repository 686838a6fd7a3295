import json
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from app.cli.messages import say
from app.cli.options import Device, Metrics
from core import StudioError


def score(
    results: Annotated[list[Path], Argument(metavar="RESULTS...", help="Further files are tested against the first.")],
    references: Annotated[Path | None, Option(metavar="FILE", help="COCO annotations, or a table of captions.")] = None,
    images: Annotated[Path | None, Option(metavar="DIR", help="The photos, for judge and critique.")] = None,
    instances: Annotated[Path | None, Option(metavar="FILE", help="COCO's true objects, for CHAIR.")] = None,
    metric: Metrics = None,
    per_caption: Annotated[bool, Option("--per-caption", help="Give each caption's scores too.")] = False,
    stored_frequencies: Annotated[
        bool, Option("--stored-frequencies", help="Weigh CIDEr by the shipped table, not by the scored set.")
    ] = False,
    fetch_spice: Annotated[bool, Option("--fetch-spice", help="Download SPICE's parser, of 385 MB.")] = False,
    form: Annotated[Literal["text", "json"], Option("--format")] = "text",
    device: Device = "auto",
) -> None:
    """Score a system's captions against references, photos or both."""
    from core.metrics.saved import JUDGE
    from core.metrics.spice import fetch_parser
    from core.scoring.evaluation import evaluate
    from core.scoring.measures import check_metrics, is_learned
    from core.scoring.pairing import pair_files
    from core.scoring.text import as_text, unscored_note

    if not references and not images:
        raise StudioError("There is nothing to score against. Give --references, --images or both")
    metrics = check_metrics(metric or (() if references else [JUDGE]))
    pairing = pair_files(results, references)
    if images and any(map(is_learned, metrics)):
        pairing = pairing.with_photos(images)
    if instances:
        pairing = pairing.with_objects(instances)
    if fetch_spice:
        fetch_parser()
    if note := unscored_note(pairing):
        say(note)
    evaluation = evaluate(pairing, metrics, stored_frequencies, device)
    print(json.dumps(evaluation.to_json(per_caption)) if form == "json" else as_text(evaluation, per_caption))
    for failure in evaluation.failures:
        say(f"Error: {failure}")
    if evaluation.failures:
        raise typer.Exit(1)


def diversity(
    results: Annotated[Path, Argument(metavar="RESULTS", help="Several captions of each photo.")],
    training: Annotated[Path | None, Option(metavar="FILE", help="The system's training captions.")] = None,
) -> None:
    """Measure how much each photo's captions differ."""
    from tabulate import tabulate

    from core.scoring.variety import variety

    print(tabulate(variety(results, training).items(), ("", "x100 (95% interval)"), disable_numparse=True))
