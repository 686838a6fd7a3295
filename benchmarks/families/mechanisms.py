"""What three heads owe to their own mechanisms: stacked predictions, recalled captions, and further tasks."""

from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from statistics import mean
from typing import Any
from unittest.mock import patch

import torch
import typer

from benchmarks.families.bench import Contender, show
from core import load
from core.datasets import Sample, read_dataset
from core.metrics.report import cider_figure
from core.models.heads.captioner import HeadCaptioner
from core.models.heads.head import Trace
from core.papers.omninet import OmniNet
from core.papers.omninet_tasks import answering, questions, tagging
from core.papers.recall import Recall
from core.papers.stacked_transformer import StackedTransformer
from core.training.heads.material import Material


def head_of(contender: Contender) -> Any:
    assert isinstance(contender.captioner, HeadCaptioner)
    return contender.captioner.head


def scored(contender: Contender, change: Any) -> dict[str, object]:
    with change:
        return {"CIDEr": cider_figure([*map(str, contender.write())], contender.samples)}


def stacked(contender: Contender) -> None:
    head: StackedTransformer = head_of(contender)

    def only(layer: int) -> Any:
        def log_probs(trace: Trace) -> torch.Tensor:
            return head.by_layer(trace)[:, layer]

        return patch.object(head, "log_probs", log_probs)

    ways = {"first layer": only(0), "top layer": only(-1), "their mean": nullcontext()}
    show({f"stacked-transformer, {name}": scored(contender, way) for name, way in ways.items()})


def recall(contender: Contender) -> None:
    head: Recall = head_of(contender)
    nearest = head.index.nearest
    ways = {
        "as it ships": nullcontext(),
        "its switch shut": patch.object(head.switch, "bias", torch.nn.Parameter(head.switch.bias - 100, False)),
        "another photo's captions": patch.object(head.index, "nearest", lambda *given: nearest(*given).roll(1, 0)),
    }
    show({f"recall, {name}": scored(contender, way) for name, way in ways.items()})
    copied = mean((word.gate or 0) > 0.5 for caption in contender.write() for word in caption.words)
    print(f"Words that are mostly copied: {copied:.1%}\n")


def omninet(samples: Sequence[Sample], device: str) -> None:
    captioner = load("omninet", device)
    assert isinstance(captioner, HeadCaptioner)
    head = captioner.head
    assert isinstance(head, OmniNet)
    material = Material(samples, captioner.encode_files([own.photo for own in samples]), captioner.vocabulary)
    asked = [question for own in questions(material).values() for question in own]
    captions = [example.captions[0] for example in material.examples]
    tags, answers = tagging(head, material, captions), answering(head, material, asked)
    cues = [token for caption in captions for token in caption], [own.tokens[0] for own in asked]
    rows = {}
    for name, (odds, truths), cue in zip(("tags", "answers"), (tags, answers), cues, strict=True):
        right, counts = (odds.argmax(dim=1) == truths).float().mean(), Counter(zip(cue, truths.tolist(), strict=True))
        commonest = {own: times for (own, _), times in reversed(counts.most_common())}
        blind = sum(commonest.values()) / len(truths)
        rows[f"omninet, {name}"] = {"Right": f"{right:.1%}", "Commonest": f"{blind:.1%}", "Cases": len(truths)}
    show(rows)


def main(flickr8k: Path, coco: Path, device: str = "auto") -> None:
    samples = read_dataset(flickr8k, "test")
    stacked(Contender("stacked-transformer", samples, device))
    recall(Contender("recall", samples, device))
    omninet(read_dataset(coco, "dev"), device)


if __name__ == "__main__":
    typer.run(main)
