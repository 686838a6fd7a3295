"""Does a caption name real objects (CHAIR; Rohrbach et al., 2018), and do its maps point at them?"""

from typing import NamedTuple

import numpy as np

from core.caption import Caption, MapKind
from core.datasets import Sample
from core.grammar.tokens import metric_tokens


class Objects(NamedTuple):
    named: set[str]
    present: set[str]
    """Boxed, or named by a reference."""


def compare_objects(caption: str, sample: Sample) -> Objects:
    present = set(sample.boxes).union(*(named_objects(reference, sample) for reference in sample.captions))
    return Objects(set(named_objects(caption, sample)), present)


def count_objects(caption: str, sample: Sample) -> tuple[int, int, int, int]:
    """Mentions of absent objects, mentions, present objects named, and present objects."""
    mentions, (named, present) = named_objects(caption, sample), compare_objects(caption, sample)
    return sum(label not in present for label in mentions), len(mentions), len(named & present), len(present)


def named_objects(caption: str, sample: Sample) -> list[str]:
    words = metric_tokens(caption)
    if "toilet" in words:  # CHAIR's rule: the seat of a toilet is no chair
        words = [word for word in words if word != "seat"]
    return [mention.label for mention in sample.lexicon.mentions(words)]


def pointing_hits(caption: Caption, sample: Sample, kind: MapKind) -> list[bool]:
    """For each name of a boxed object: is the middle of its last word's strongest cell in one of the boxes?"""
    hits = []
    for mention in sample.boxed_mentions(caption.text):
        if (heat := caption.words[mention.stop - 1].map(kind)) is not None:
            y, x = (np.array(np.unravel_index(heat.argmax(), heat.shape)) + 0.5) / heat.shape
            hits.append(
                any(box.left <= x <= box.right and box.top <= y <= box.bottom for box in sample.boxes[mention.label])
            )
    return hits
