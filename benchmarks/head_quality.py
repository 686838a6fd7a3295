"""The heads on the dev photos of a second dataset, and of those only the ones with people, which is what they know."""

from pathlib import Path

import typer
from tabulate import tabulate

from core.datasets import read_dataset
from core.metrics.report import CIDER, DISTINCT, text_figures
from core.models.catalogue import head_names, ranked_names
from core.scoring.leaderboard import dataset_captions


def main(coco: Path, device: str = "auto") -> None:
    samples = [sample for sample in read_dataset(coco, "dev") if "person" in sample.boxes]
    names = [name for name in head_names() if name in ranked_names()]
    figures = {name: text_figures(dataset_captions(name, samples, device), samples) for name in names}
    rows = [(name, own[CIDER], own[DISTINCT]) for name, own in figures.items()]
    print(tabulate(rows, (f"{len(samples)} photos", CIDER, DISTINCT), "github", disable_numparse=True))


if __name__ == "__main__":
    typer.run(main)
