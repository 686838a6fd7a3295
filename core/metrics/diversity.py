"""How much one photo's captions differ from one another."""

from collections.abc import Sequence

from core.grammar.tokens import metric_tokens
from core.metrics.bleu import bleu
from core.metrics.corpus import Corpus, Sentences


def mutual_bleu(captions: Sequence[str]) -> float:
    """mBLEU-4: the mean BLEU-4 of each caption against the others. Lower is more diverse."""
    others = [[*captions[:index], *captions[index + 1 :]] for index in range(len(captions))]
    return float(bleu(Corpus.from_text(captions, others), 4).per_caption.mean())


def distinct_share(captions: Sequence[str]) -> float:
    return len({tuple(metric_tokens(caption)) for caption in captions}) / len(captions)


def gram_diversity(captions: Sequence[str], order: int) -> float:
    """Div-n: the distinct n-grams for each word written."""
    sentences = Sentences([*map(metric_tokens, captions)])
    return len(set(sentences.grams(order).gram.tolist())) / max(1, int(sentences.lengths.sum()))
