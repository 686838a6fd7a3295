"""Twenty captions of a photo, from predicted templates or from a wide beam: variety, quality and time."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Literal

import numpy as np
import typer

from benchmarks.families.bench import Contender, Data, StudioPhotos, show, whole_beam
from core import Decoding, load
from core.datasets import Sample, read_dataset
from core.datasets.selection import training_samples
from core.metrics.cider import Cider
from core.metrics.corpus import Corpus
from core.metrics.diversity import distinct_share, mutual_bleu
from core.models.captioner import Captioner
from core.models.heads.views import WHOLE
from core.models.order import Order
from core.models.variety import varied_captions
from core.papers.pos_writing import TemplateCaptioner
from core.statistics.intervals import mean

COUNT, NEIGHBOURS = 20, 20
COLUMNS = "mBLEU-4", "Distinct", f"Best of {COUNT}", "Reranked"


def neighbours_captions(training: Sequence[Sample], samples: Sequence[Sample], device: str) -> list[list[str]]:
    """For consensus reranking (Devlin et al., 2015): the captions of the training photos that look most alike."""
    captioner = load("show-tell", device)
    known, asked = (
        np.asarray(captioner.encode_files([own.photo for own in side]))[WHOLE].astype(np.float32)
        for side in (training, samples)
    )
    nearest = np.argsort(-(asked @ known.T) / np.linalg.norm(known, axis=1), axis=1)[:, :NEIGHBOURS]
    return [[text for photo in row for text in training[photo].captions] for row in nearest]


def by_templates(captioner: TemplateCaptioner, order: Order) -> list[str]:
    written = captioner.try_out(captioner.templates_for(order)[:COUNT], [order] * COUNT)
    return [captioner.as_caption(hypothesis, order).text for hypothesis in written]


def by_steering(captioner: Captioner, order: Order) -> list[str]:
    return [*map(str, varied_captions(captioner, order, COUNT, (), Decoding()))]


def main(
    data: Data,
    split: Literal["dev", "test"] = "test",
    photos: int = 100,
    studio_photos: StudioPhotos = 8,
    device: str = "auto",
) -> None:
    samples = read_dataset(data[0], split)
    cider = Cider.of_references([sample.captions for sample in samples])
    consensus = neighbours_captions(training_samples(data, None, 0), samples, device)

    def scores(texts: Sequence[str], references: Sequence[str]) -> np.ndarray:
        return cider(Corpus.from_text(texts, [references] * len(texts))).per_caption

    def measure(contender: Contender, ways: Mapping[str, Callable[[Order], list[str]]]) -> dict[str, dict[str, object]]:
        """The ways take turns on each photo."""
        rows, seconds = defaultdict(list), defaultdict(list)
        for order, sample, similar in zip(contender.orders, contender.samples, consensus, strict=False):
            for name, write in ways.items():
                started = time.perf_counter()
                texts = write(order)
                seconds[name].append(time.perf_counter() - started)
                own = scores(texts, sample.captions)
                reranked = own[scores(texts, similar).argmax()]
                rows[name].append((mutual_bleu(texts), distinct_share(texts), own.max(), reranked))
        return {
            name: dict(zip(COLUMNS, map(mean, zip(*rows[name], strict=True)), strict=True))
            | {"ms": round(1000 * statistics.median(seconds[name]))}
            for name in ways
        }

    table: dict[str, dict[str, object]] = {}
    for model in ("pos", "pos-joint"):
        contender = Contender(model, samples[:photos], device)
        captioner = contender.captioner
        assert isinstance(captioner, TemplateCaptioner)
        beam = partial(whole_beam, captioner, width=COUNT)
        table |= measure(contender, {f"{model}, templates": partial(by_templates, captioner), f"{model}, beam": beam})
    if studio_photos:
        studio = Contender("studio", samples[:studio_photos], device)
        table |= measure(studio, {f"studio, {studio_photos} photos": partial(by_steering, studio.captioner)})
    show(table)


if __name__ == "__main__":
    typer.run(main)
