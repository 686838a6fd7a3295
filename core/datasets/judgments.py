"""Flickr8k's human judgments of captions, as papers on metrics use them."""

from pathlib import Path
from typing import NamedTuple

from core.datasets.files import read_lines, reading
from core.datasets.flickr import read_flickr8k, text_folder


class Judgment(NamedTuple):
    photo: Path
    caption: str
    references: tuple[str, ...]
    score: float


def expert_judgments(folder: Path) -> list[Judgment]:
    """A row for each of a pair's three scores, less the pairs whose caption is one of the photo's references."""
    pairs = _pairs(folder, "ExpertAnnotations.txt")
    return [pair._replace(score=s) for pair, scores in pairs if pair.caption not in pair.references for s in scores]


def crowd_judgments(folder: Path) -> list[Judgment]:
    """A row for each pair, with its share of yes votes. A judged caption leaves its photo's references."""
    pairs = [pair for pair, _ in _pairs(folder, "CrowdFlowerAnnotations.txt")]
    judged = {(pair.photo, pair.caption) for pair in pairs if pair.caption in pair.references}
    photos = {pair.photo: pair.references for pair in pairs}
    kept = {photo: tuple(text for text in own if (photo, text) not in judged) for photo, own in photos.items()}
    return [pair._replace(references=kept[pair.photo]) for pair in pairs if kept[pair.photo]]


def _pairs(folder: Path, name: str) -> list[tuple[Judgment, list[float]]]:
    samples = {sample.id: sample for sample in read_flickr8k(folder, "test")}
    pairs = []
    with reading(path := text_folder(folder) / name):
        for image, caption_id, *cells in map(str.split, read_lines(path)):
            source, _, number = caption_id.partition("#")
            figures = [*map(float, cells)]
            (caption,), (first,) = samples[source].captions[int(number) : int(number) + 1], figures[:1]
            pairs.append((Judgment(samples[image].photo, caption, samples[image].captions, first), figures))
    return pairs
