import json
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from app.cli.messages import say
from app.cli.options import Metrics


def score(
    results: Annotated[list[Path], Argument(metavar="RESULTS...", help="Further files are tested against the first.")],
    references: Annotated[Path, Option(metavar="FILE", help="COCO annotations, or a table of image and caption.")],
    metric: Metrics = None,
    per_caption: Annotated[bool, Option("--per-caption", help="Give each caption's scores too.")] = False,
    stored_frequencies: Annotated[
        bool, Option("--stored-frequencies", help="Weigh CIDEr by the shipped table, not by the scored set.")
    ] = False,
    form: Annotated[Literal["text", "json"], Option("--format")] = "text",
) -> None:
    """Score a system's captions against references."""
    from core.scoring.evaluation import check_metrics, evaluate
    from core.scoring.pairing import pair_files
    from core.scoring.text import as_text, unscored_note

    metrics = check_metrics(metric or ())
    pairing = pair_files(results, references)
    if note := unscored_note(pairing):
        say(note)
    evaluation = evaluate(pairing, metrics, stored_frequencies)
    print(json.dumps(evaluation.to_json(per_caption)) if form == "json" else as_text(evaluation, per_caption))
    for failure in evaluation.failures:
        say(f"Error: {failure}")
    if evaluation.failures:
        raise typer.Exit(1)
