"""What the families' benchmarks share."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer
from tabulate import tabulate

from core import Caption, Decoding, Steering, load
from core.datasets import Sample
from core.metrics.report import REPORTED_DECODING
from core.models.captioner import Captioner
from core.models.heads.captioner import HeadCaptioner
from core.models.order import Order
from core.models.studio.captioner import StudioCaptioner
from core.search import all_beams

Data = Annotated[list[Path], typer.Option(help="As for `train`. The first one's test split is used.")]
StudioPhotos = Annotated[int, typer.Option(min=0, help="`studio` is slow, so it gets only this many photos.")]


class Contender:
    def __init__(self, model: str, samples: Sequence[Sample], device: str) -> None:
        self.captioner: Captioner = load(model, device)
        self.samples = samples
        features = self.captioner.encode_files([sample.photo for sample in samples])
        self.orders = [Order(own, Steering()) for own in features]

    def write(self, ways: Sequence[Steering] | Steering = Steering()) -> list[Caption]:  # noqa: B008 (it is frozen)
        each = [ways] * len(self.orders) if isinstance(ways, Steering) else ways
        orders = (Order(order.features, way) for order, way in zip(self.orders, each, strict=True))
        return list(self.captioner.write_in_batches(orders, REPORTED_DECODING))


def whole_beam(captioner: Captioner, order: Order, width: int) -> list[str]:
    assert isinstance(captioner, HeadCaptioner | StudioCaptioner)
    (beam,) = all_beams(captioner.stepper([order]), Decoding(beams=width))
    return [captioner.as_caption(hypothesis, order).text for hypothesis in beam]


def show(rows: Mapping[str, Mapping[str, object]]) -> None:
    columns = dict.fromkeys(name for row in rows.values() for name in row)
    cells = [(name, *(str(row.get(column, "")) for column in columns)) for name, row in rows.items()]
    print(tabulate(cells, ("", *columns), "github", disable_numparse=True), end="\n\n", flush=True)
