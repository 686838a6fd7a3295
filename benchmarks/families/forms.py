"""The heads that do not write one English sentence."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Annotated

import numpy as np
import typer

from benchmarks.families.bench import Contender, show
from core.datasets import Sample, read_dataset
from core.datasets.texts import read_texts
from core.encoders import WHOLE_ROW
from core.encoders.cache import CachedFeatures
from core.encoders.photos import siglip_patches
from core.encoders.words import siglip_words
from core.metrics.report import BLEU, CIDER, distinct_figure, text_figures
from core.papers.japanese import recaptioned
from core.papers.paragraph import sentences_of
from core.runtime import resolve_device
from core.statistics.intervals import share

_PHOTOS = 100


def own_photo(model: str, samples: Sequence[Sample], device: str) -> dict[str, object]:
    """By SigLIP's text tower, which none of the heads was trained with, and which reads Japanese too."""
    texts = [caption.text for caption in Contender(model, samples, device).write()]
    features = CachedFeatures(siglip_patches(device), [own.photo for own in samples])
    photos = np.array([features[row][WHOLE_ROW] for row in range(len(samples))])
    cosines = (
        np.array([siglip_words(device).sentence(text) for text in texts]) @ photos.T / np.linalg.norm(photos, axis=1)
    )
    others = (np.arange(len(texts)) + np.random.default_rng(0).integers(1, len(texts), len(texts))) % len(texts)
    wins = cosines.diagonal() > cosines[range(len(texts)), others]
    return {"Nearer its own photo": share(wins.tolist()), "Distinct": distinct_figure(texts)}


def paragraphs(samples: Sequence[Sample], device: str) -> None:
    written = [sentences_of(caption.text) for caption in Contender("paragraph", samples, device).write()]
    repeating = sum(len(set(own)) < len(own) for own in written)
    show(
        {
            "paragraph": {
                "Sentences": f"{mean(map(len, written)):.2f}",
                "With a repeat": repeating,
                "Photos": len(written),
            }
        }
    )


def japanese(models: Sequence[str], samples: Sequence[Sample], device: str) -> None:
    rows = {}
    for model in models:
        texts = [caption.text for caption in Contender(model, samples, device).write()]
        for name, own in (
            (Path(model).name, texts),
            (f"{Path(model).name}, for another photo", [*texts[1:], texts[0]]),
        ):
            figures = text_figures(own, samples)
            rows[name] = {BLEU: figures[BLEU], CIDER: figures[CIDER], "Photos": len(samples)}
    show(rows)


def main(
    flickr8k: Path,
    human_japanese: Path,
    model: Annotated[list[str] | None, typer.Option(help="Another Japanese model.")] = None,
    device: str = "auto",
) -> None:
    samples, device = read_dataset(flickr8k, "test"), resolve_device(device)
    paragraphs(samples, device)
    show({name: own_photo(name, samples[:_PHOTOS], device) for name in ("poetry", "japanese")})
    japanese(["japanese", *(model or ())], recaptioned(samples, read_texts(human_japanese)), device)


if __name__ == "__main__":
    typer.run(main)
