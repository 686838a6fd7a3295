from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from app.cli.messages import say
from app.cli.options import Device, Model
from core import Decoding
from core.models.registry import DEFAULT_MODEL


def caption(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Photos, or folders to read recursively.")],
    model: Model = DEFAULT_MODEL,
    output_format: Annotated[
        Literal["text", "jsonl", "coco", "sidecar"], Option("--format", help="sidecar puts photo.txt beside photo.jpg.")
    ] = "text",
    output: Annotated[Path | None, Option(metavar="FILE", help="Write here. A rerun continues the file.")] = None,
    figures: Annotated[Path | None, Option(metavar="DIR", help="Save each photo's grid of words here.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace captions that already exist.")] = False,
    beams: Annotated[int, Option(help="Beam width; 1 is greedy.")] = Decoding.beams,
    max_tokens: Annotated[int, Option(help="Longer captions are cut and flagged.")] = Decoding.max_tokens,
    length_penalty: Annotated[float, Option(help="Higher favours longer captions.")] = Decoding.length_penalty,
    block_repeats: Annotated[bool, Option(help="Never write the same three tokens twice.")] = Decoding.block_repeats,
    temperature: Annotated[float, Option(help="Above 0, sample instead of searching.")] = Decoding.temperature,
    top_p: Annotated[float, Option(help="Sample from this much of the probability.")] = Decoding.top_p,
    seed: Annotated[int, Option(help="For sampling.")] = Decoding.seed,
    device: Device = "auto",
) -> None:
    """Caption photos and folders of photos."""
    from core.runs.run import Run, caption_files

    decoding = Decoding(beams, max_tokens, length_penalty, block_repeats, temperature, top_p, seed)
    run = Run(paths, model, decoding, output_format, output, figures, overwrite, device)
    tally = caption_files(run, report=lambda error: say(f"Error: {error}"))
    if tally.kept or tally.captioned + tally.failed > 1:
        say(f"{tally.captioned} captioned, {tally.kept} already had a caption, {tally.failed} failed")
    if tally.failed:
        raise typer.Exit(1)
