"""Caption quality and the pointing game on a dataset's dev split, through the public interface at default settings."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from core import Caption, ground, load
from core.datasets import read_dataset
from core.metrics.report import caption_figures, markdown_table, pointing_figure
from core.progress import Bar


def at_the_centre(caption: Caption) -> Caption:
    return replace(caption, words=tuple(replace(word, grounding=np.ones((1, 1))) for word in caption.words))


def main(folder: Path, model: str = "studio", device: str = "auto") -> None:
    samples = read_dataset(folder, "dev")
    captioner = load(model, device)
    captions = [ground(sample.photo, captioner.caption(sample.photo), device) for sample in Bar(samples, unit="photo")]
    figures = caption_figures(captions, samples)
    figures |= pointing_figure("Grounding pointing", "grounding", captions, samples)
    figures |= pointing_figure("Always pointing at the centre", "grounding", [*map(at_the_centre, captions)], samples)
    print(markdown_table(figures))


if __name__ == "__main__":
    typer.run(main)
