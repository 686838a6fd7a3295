"""What two heads owe to their own searches: lookahead, and planning by critics."""

from functools import partial
from pathlib import Path
from time import perf_counter

import typer

from benchmarks.families.bench import Contender, show
from core import Decoding
from core.datasets import read_dataset
from core.metrics.report import BLEU, CIDER, text_figures
from core.models.heads.captioner import HeadCaptioner


def main(flickr8k: Path, device: str = "auto") -> None:
    samples, rows = read_dataset(flickr8k, "test"), {}
    for model, widths in (("embedding-reward", (3, 10)), ("show-adapt-tell", (1, 3))):
        own, plain = Contender(model, samples, device), Contender(model, samples, device)
        assert isinstance(plain.captioner, HeadCaptioner)
        vars(plain.captioner)["best"] = partial(HeadCaptioner.best, plain.captioner)
        for beams in widths:
            for name, contender in (("plain", plain), ("its own search", own)):
                started = perf_counter()
                texts = [*map(str, contender.captioner.write_in_batches(contender.orders, Decoding(beams=beams)))]
                pace, figures = 1000 * (perf_counter() - started) / len(texts), text_figures(texts, samples)
                rows[f"{model}, beam {beams}, {name}"] = {
                    BLEU: figures[BLEU],
                    CIDER: figures[CIDER],
                    "ms": f"{pace:.0f}",
                }
    show(rows)


if __name__ == "__main__":
    typer.run(main)
