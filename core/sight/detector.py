"""Find COCO's 80 kinds of object."""

import json
from dataclasses import dataclass
from functools import cache
from threading import Condition

import numpy as np
from cachetools import cached
from PIL import Image

from core.box import Box
from core.encoders import DETR_SIDE
from core.hub import DETR, hub_file, hub_revision
from core.images import square_pixels
from core.images.boxes import corners
from core.runtime import Network, open_network

SURE_ENOUGH = 0.85
_EVERYDAY_NAMES = {"sports ball": "ball", "dining table": "table", "potted plant": "plant", "hair drier": "hair dryer"}
_NEVER_ANNOTATED = {0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83}


@cache
def coco_classes() -> dict[int, str]:
    """By the detector's number."""
    labels = json.loads(hub_file(DETR, "config.json").read_bytes())["id2label"]
    return {int(number): label for number, label in labels.items() if int(number) not in _NEVER_ANNOTATED}


@dataclass(frozen=True)
class Detection:
    label: str
    score: float
    box: Box


class Detector:
    def __init__(self, device: str) -> None:
        self._labels = {number: _EVERYDAY_NAMES.get(label, label) for number, label in coco_classes().items()}
        self._runner = open_network(
            Network("detr", "core.encoders.detr:Detr", f"{hub_revision(DETR)} {DETR_SIDE}"), device
        )

    def __call__(self, photo: Image.Image) -> list[Detection]:
        """Surest first."""
        probabilities, boxes = map(self._runner.numpy, self._runner(square_pixels(photo, DETR_SIDE)[None]))
        scores = probabilities[:, :-1]  # the last class is "nothing"
        edges = corners(boxes)
        found = [
            Detection(self._labels[label], float(scores[query, label]), Box(*edges[query].tolist()))
            for query, label in np.argwhere(scores >= SURE_ENOUGH).tolist()
            if label in self._labels
        ]
        return sorted(found, key=lambda detection: -detection.score)


@cached({}, condition=Condition())  # threads that ask together share one load
def detector(device: str) -> Detector:
    return Detector(device)
