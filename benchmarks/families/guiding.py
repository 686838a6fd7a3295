"""Does a guided caption hold its word, and do captions for each object cover more of a photo than a beam's?"""

from pathlib import Path

import typer

from benchmarks.families.bench import Contender, StudioPhotos, show, whole_beam
from benchmarks.steering import RARE_PHRASES, holds_object, is_unfinished
from core import Steering
from core.datasets import read_dataset
from core.images import load_photo
from core.metrics.objects import named_objects
from core.sight import look_at
from core.statistics.intervals import ratio, share


def main(coco: Path, photos: int = 80, studio_photos: StudioPhotos = 15, device: str = "auto") -> None:
    samples = read_dataset(coco, "dev")[:photos]
    detected = [look_at(load_photo(sample.photo), device).labels() for sample in samples]
    rows = {}
    for model, count in (("cgo", photos), ("studio", studio_photos)):
        contender = Contender(model, samples[:count], device)
        guided, present = [], []
        by_object, by_beam = list[int](), list[int]()
        for order, sample, labels in zip(contender.orders, samples, detected, strict=False):
            if labels and sample.boxes:
                guided += (
                    captions := contender.captioner.write_together([order.steered(objects=[own]) for own in labels])
                )
                beam = whole_beam(contender.captioner, order, len(labels))
                for covered, texts in ((by_object, map(str, captions)), (by_beam, beam)):
                    covered.append(
                        len({name for text in texts for name in named_objects(text, sample)} & {*sample.boxes})
                    )
                present.append(len(sample.boxes))
        rare = contender.write(
            [Steering([RARE_PHRASES[photo % len(RARE_PHRASES)]]) for photo in range(len(contender.orders))]
        )
        rows[f"{model}, {len(present)} photos"] = {
            "Holds a detected object": share([*map(holds_object, guided)]),
            "Holds a rare phrase": share([*map(holds_object, rare)]),
            "Unfinished": share([*map(is_unfinished, guided + rare)]),
            "Covered, one for each object": ratio(by_object, present),
            "Covered, as many from a beam": ratio(by_beam, present),
        }
    show(rows)


if __name__ == "__main__":
    typer.run(main)
