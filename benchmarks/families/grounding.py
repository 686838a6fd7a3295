"""Attention accuracy, F1-all and F1-loc, on a dataset with Entities' boxes."""

from itertools import batched, chain, islice
from pathlib import Path
from typing import Literal

import typer

from benchmarks.families.bench import Contender, StudioPhotos, show
from core import Caption
from core.datasets import read_dataset
from core.metrics.localisation import Localisation
from core.metrics.report import CIDER, cider_figure, pointing_figure
from core.metrics.scores import Scores, resample
from core.statistics.intervals import Estimate
from core.text import tidy

MODELS = ("up-down", "pos-scan", "pos-scan-supervised", "pos-scan-scst")
FEWEST_PHOTOS = 10


def led_through_references(contender: Contender, most: int = 5) -> list[list[Caption]]:
    references = [sample.captions[:most] for sample in contender.samples]
    cases = [
        (order, tidy(text).split()) for order, own in zip(contender.orders, references, strict=True) for text in own
    ]
    led = chain.from_iterable(
        contender.captioner.follow(*zip(*group, strict=True)) for group in batched(cases, 128, strict=False)
    )
    return [list(islice(led, len(own))) for own in references]


def main(
    data: Path, split: Literal["dev", "test"] = "test", studio_photos: StudioPhotos = 60, device: str = "auto"
) -> None:
    samples = read_dataset(data, split)
    measure, rows = Localisation(samples, FEWEST_PHOTOS), {}
    baseline: Scores | None = None
    for model in MODELS:
        contender = Contender(model, samples, device)
        led, written = led_through_references(contender), contender.write()
        accuracy = measure.attention_accuracy(led)
        row = rows[model] = {"Attention accuracy": accuracy.estimate()}
        baseline = baseline or accuracy
        before, after = resample([baseline, accuracy])
        row[f"Gain on {MODELS[0]}"] = Estimate.resampled(
            accuracy.overall - baseline.overall, after - before, len(samples)
        )
        row |= {name: scores.estimate() for name, scores in measure.f1(written).items()}
        row[CIDER] = cider_figure([*map(str, written)], samples)
        row |= pointing_figure("Pointing", "attention", [own[0] for own in led], samples)
    if few := samples[:studio_photos]:
        led = led_through_references(Contender("studio", few, device), most=1)
        rows[f"studio, {len(few)} photos"] = pointing_figure("Pointing", "attention", [own[0] for own in led], few)
    print(f"{len(measure.classes)} classes")
    show(rows)


if __name__ == "__main__":
    typer.run(main)
