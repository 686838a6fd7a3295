"""How much one photo's captions differ from one another."""

from collections.abc import Sequence

from core.metrics.bleu import bleu
from core.metrics.corpus import Corpus


def mutual_bleu(captions: Sequence[str]) -> float:
    """mBLEU-4: the mean BLEU-4 of each caption against the others. Lower is more diverse."""
    others = [[*captions[:index], *captions[index + 1 :]] for index in range(len(captions))]
    return float(bleu(Corpus.from_text(captions, others), 4).per_caption.mean())
