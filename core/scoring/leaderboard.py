"""Models' scores on one split of one dataset, from their weights as they are saved."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from tabulate import tabulate

from core.controls import Steering
from core.datasets import Sample, Split, read_dataset
from core.datasets.selection import check_photos_exist
from core.errors import DatasetError
from core.images import file_digest
from core.metrics.report import BLEU, CIDER, DISTINCT, REPORTED_DECODING, text_figures
from core.models.order import Order
from core.models.registry import describe, find_model, load
from core.paths import SHIPPED_CHECKPOINTS, cache_folder, replacing
from core.progress import Bar
from core.statistics.intervals import Estimate

LEADERBOARD_FILE = "leaderboard.json"


@dataclass(frozen=True)
class Standing:
    model: str
    weights: str
    year: int | None
    budget: str
    figures: dict[str, Estimate]


@dataclass(frozen=True)
class Leaderboard:
    title: str
    standings: list[Standing]
    """Best CIDEr first."""

    @staticmethod
    def shipped() -> Leaderboard:
        stored = json.loads((SHIPPED_CHECKPOINTS / LEADERBOARD_FILE).read_bytes())
        standings = [
            Standing(**own | {"figures": {name: Estimate(**figure) for name, figure in own["figures"].items()}})
            for own in stored["standings"]
        ]
        return Leaderboard(stored["title"], standings)

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1)

    def table(self, markup: Literal["github", "html"] = "github") -> str:
        rows = [
            (
                own.model,
                own.year,
                own.figures[CIDER],
                own.figures[BLEU],
                f"{own.figures[DISTINCT].value:.0%}",
                own.budget,
            )
            for own in self.standings
        ]
        return str(
            tabulate(rows, ("Model", "Year", CIDER, BLEU, "Distinct", "Trained on"), markup, disable_numparse=True)
        )


def make_leaderboard(data: Path, split: Split, models: Sequence[str], device: str = "auto") -> Leaderboard:
    entries, samples = [*map(describe, models)], read_dataset(data, split)
    if len(samples) < 2:
        raise DatasetError(f"{data}: has no {split} split to score. Choose another with --split")
    check_photos_exist(samples)
    standings = []
    for entry in entries:
        figures = text_figures(dataset_captions(entry.name, samples, device), samples)
        source = find_model(entry.name)
        standings.append(Standing(entry.name, source.weights_id, entry.year, source.budget, figures))
    title = (
        f"The {len(samples):,} {split} photos of {data.resolve().name}, with a beam of {REPORTED_DECODING.beams}. "
        "Scores are x100, with 95% intervals."
    )
    return Leaderboard(title, sorted(standings, key=lambda own: -own.figures[CIDER].value))


def dataset_captions(model: str, samples: Sequence[Sample], device: str) -> list[str]:
    """Kept on disk by weights and photos, so that a run resumes and only a changed model is run again."""
    case = [find_model(model).weights_id, asdict(REPORTED_DECODING), [file_digest(sample.photo) for sample in samples]]
    if not (
        file := cache_folder() / "captions" / f"{hashlib.sha256(json.dumps(case).encode()).hexdigest()}.json"
    ).exists():
        captioner = load(model, device)
        encoded = captioner.encode_files([sample.photo for sample in samples])
        steps = Bar(encoded, total=len(samples), desc=f"Captioning with {model}", unit="photo", leave=False)
        orders = (Order(features, Steering()) for features in steps)
        texts = [caption.text for caption in captioner.write_in_batches(orders, REPORTED_DECODING)]
        with replacing(file) as draft:
            draft.write_text(json.dumps(texts), encoding="utf-8")
    return json.loads(file.read_bytes())
