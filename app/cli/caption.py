from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from app.cli.messages import say
from app.cli.options import Device, Model, Prompt
from core import ControlError, Decoding, Steering, template_of
from core.models.registry import DEFAULT_MODEL


def caption(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Photos, or folders to read recursively.")],
    model: Model = DEFAULT_MODEL,
    prompt: Prompt = None,
    objects: Annotated[
        list[str] | None, Option("--object", metavar="WORD", help="A word or phrase that must appear. Up to three.")
    ] = None,
    template: Annotated[str | None, Option(metavar="TAGS", help='A tag for each word: "DET ADJ NOUN VERB".')] = None,
    shape_of: Annotated[str | None, Option(metavar="SENTENCE", help="Take the template from this sentence.")] = None,
    style: Annotated[str | None, Option(metavar="NAME", help="humorous, romantic, positive or negative.")] = None,
    banned: Annotated[
        list[str] | None, Option("--ban", metavar="WORD", help="A word or phrase that must not appear.")
    ] = None,
    opening: Annotated[str | None, Option(metavar="WORDS", help="How the sentence begins.")] = None,
    only_if_seen: Annotated[bool, Option("--only-if-seen", help="Use an --object only where it is seen.")] = False,
    each_object: Annotated[bool, Option("--each-object", help="A caption for each object detected.")] = False,
    count: Annotated[int, Option("-n", metavar="K", help="Different captions for each photo.")] = 1,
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
    from core.runs.plan import Run
    from core.runs.run import caption_files

    if template and shape_of:
        raise ControlError("--template and --shape-of both set the template. Keep one of the two")
    template = template_of(shape_of) if shape_of else template
    steering = Steering(objects or (), template, style, banned or (), opening, only_if_seen)
    decoding = Decoding(beams, max_tokens, length_penalty, block_repeats, temperature, top_p, seed)
    run = Run(
        paths, model, decoding, output_format, output, figures, overwrite, device, steering, count, each_object, prompt
    )
    tally = caption_files(run, report=lambda error: say(f"Error: {error}"))
    for phrase, photos in tally.unseen.items():
        where = "The photo does" if tally.captioned == 1 else f"{photos} of {tally.captioned} photos do"
        say(f"{where} not seem to hold {phrase!r}")
    if tally.kept or tally.captioned + tally.failed > 1:
        say(f"{tally.captioned} captioned, {tally.kept} already had a caption, {tally.failed} failed")
    if tally.failed:
        raise typer.Exit(1)
