"""Is a style recognised more often than in the model's own factual captions, and does the main object survive?"""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import typer

from benchmarks.families.bench import Contender, Data, StudioPhotos, show
from benchmarks.style_classifier import style_classifier
from core import Steering
from core.datasets import read_dataset
from core.datasets.selection import training_samples, training_styles
from core.models.catalogue import catalogue
from core.models.heads.head import FACTUAL
from core.sight.names import classes_named, object_lexicon
from core.statistics.intervals import share


def main(
    data: Data,
    styled: Annotated[list[Path], typer.Option(help="Styled captions, to fit the classifier on.")],
    model: Annotated[list[str] | None, typer.Option(help="By default, all with styles.")] = None,
    split: Literal["dev", "test"] = "test",
    photos: int = 400,
    studio_photos: StudioPhotos = 30,
    device: str = "auto",
) -> None:
    training = training_samples(data, None, 0)
    classifier = style_classifier(training_styles(styled, data), [text for own in training for text in own.captions])
    lexicon, main_objects, samples, rows = object_lexicon(training), [], [], {}
    for sample in read_dataset(data[0], split):
        # The main object is the class that the most references name.
        if named := Counter(name for text in sample.captions for name in sorted(classes_named([text], lexicon))):
            main_objects.append(named.most_common(1)[0][0])
            samples.append(sample)
    for name in model or [name for name, entry in catalogue().items() if entry.styles]:
        contender = Contender(name, samples[: studio_photos if name == "studio" else photos], device)
        styles = contender.captioner.styles
        plain = [*map(str, contender.write(Steering(style=FACTUAL if FACTUAL in styles else None)))]
        for style in (style for style in styles if style != FACTUAL):
            texts = [*map(str, contender.write(Steering(style=style)))]
            recognised, by_chance = (share(list(classifier.predict(own) == style)) for own in (texts, plain))
            kept, plainly = (
                share([main in classes_named([text], lexicon) for text, main in zip(own, main_objects, strict=False)])
                for own in (texts, plain)
            )
            rows[f"{name}, {style}"] = {
                "Recognised": recognised,
                "In factual": f"{100 * by_chance.value:.1f}",
                "Main object": kept,
                "In factual ": f"{100 * plainly.value:.1f}",
                "Example": texts[0],
            }
    show(rows)


if __name__ == "__main__":
    typer.run(main)
