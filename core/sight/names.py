"""The words for the detector's classes."""

from collections.abc import Sequence

from core.datasets import Sample
from core.datasets.lexicon import Lexicon, class_lexicon
from core.grammar.tokens import metric_tokens
from core.sight.detector import coco_classes


def object_lexicon(samples: Sequence[Sample]) -> Lexicon:
    """The classes' own names, and the others that any of the samples' datasets gives them."""
    classes = coco_classes().values()
    labels, known = class_lexicon([name] for name in classes).labels, {None, *classes}
    for lexicon in dict.fromkeys(sample.lexicon for sample in samples):
        labels |= {name: label for name, label in lexicon.labels.items() if label in known}
    return Lexicon(labels)


def classes_named(captions: Sequence[str], lexicon: Lexicon) -> set[str]:
    return {mention.label for caption in captions for mention in lexicon.mentions(metric_tokens(caption))}
