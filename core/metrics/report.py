"""The figures that model cards and the quality benchmark give."""

from collections.abc import Mapping, Sequence

from core.caption import Caption, MapKind
from core.controls import Decoding
from core.datasets import Sample
from core.metrics.bleu import bleu
from core.metrics.cider import Cider
from core.metrics.corpus import Corpus
from core.metrics.objects import compare_objects, pointing_hits
from core.statistics.intervals import Estimate, ratio, share

BLEU, CIDER, DISTINCT = "BLEU-4", "CIDEr", "Distinct captions"
REPORTED_DECODING = Decoding(beams=3)
"""For the heads' cards and the leaderboard, as in most of the papers."""


def text_figures(texts: Sequence[str], samples: Sequence[Sample]) -> dict[str, Estimate]:
    corpus = Corpus.from_text(texts, [sample.captions for sample in samples])
    return {
        BLEU: bleu(corpus, order=4).estimate(),
        CIDER: cider_figure(texts, samples),
        DISTINCT: distinct_figure(texts),
    }


def distinct_figure(texts: Sequence[str]) -> Estimate:
    firsts = set({text: row for row, text in enumerate(texts)}.values())
    return share([row in firsts for row in range(len(texts))])


def cider_figure(texts: Sequence[str], samples: Sequence[Sample]) -> Estimate:
    corpus = Corpus.from_text(texts, [sample.captions for sample in samples])
    return Cider.of_corpus(corpus)(corpus).estimate()


def caption_figures(captions: Sequence[Caption], samples: Sequence[Sample]) -> dict[str, Estimate]:
    pairs = list(zip(captions, samples, strict=True))
    figures = {CIDER: cider_figure([caption.text for caption in captions], samples)}
    if any(sample.boxes for sample in samples):
        objects = [compare_objects(caption.text, sample) for caption, sample in pairs]
        figures["Captions naming an absent object (CHAIR_s)"] = share([bool(o.named - o.present) for o in objects])
        figures["Object recall"] = ratio([len(o.named & o.present) for o in objects], [len(o.present) for o in objects])
        unpeopled = [o for o, sample in zip(objects, samples, strict=True) if "person" not in sample.boxes]
        if unpeopled:
            figures["Photos without people that get one"] = share(["person" in o.named for o in unpeopled])
    return figures | pointing_figure("Attention pointing", "attention", captions, samples)


def pointing_figure(
    name: str, kind: MapKind, captions: Sequence[Caption], samples: Sequence[Sample]
) -> dict[str, Estimate]:
    """Empty when no caption names a boxed object."""
    hits = [pointing_hits(caption, sample, kind) for caption, sample in zip(captions, samples, strict=True)]
    return {name: ratio(list(map(sum, hits)), list(map(len, hits)))} if any(hits) else {}


def markdown_table(figures: Mapping[str, Estimate]) -> str:
    rows = [f"| {name} | {estimate} | {estimate.count} |" for name, estimate in figures.items()]
    return "\n".join(["| Measure | x100 (95% interval) | Cases |", "|---|---|---|", *rows])
