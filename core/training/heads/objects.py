"""Objects in a head's training data: their names, and the photos to withhold so that some of them are novel."""

from collections import Counter
from collections.abc import Sequence

from core.datasets import Sample
from core.encoders import DETR_CLASSES
from core.errors import DatasetError
from core.grammar.forms import lemma, plural
from core.sight.detector import coco_classes
from core.sight.names import classes_named, object_lexicon
from core.text import bare_words
from core.training.heads.material import Material

MOST_NAMES = 12


def withheld_photos(samples: Sequence[Sample], classes: Sequence[str]) -> frozenset[int]:
    """Those with a caption that names one of `classes` (Hendricks et al., 2016)."""
    if not classes:
        return frozenset()
    lexicon = object_lexicon(samples)
    if unknown := [name for name in classes if name not in coco_classes().values()]:
        raise DatasetError(f"Unknown class {unknown[0][:40]!r}. Choose from: {', '.join(coco_classes().values())}")
    named = [classes_named(sample.captions, lexicon) for sample in samples]
    if absent := [name for name in classes if not any(name in own for own in named)]:
        raise DatasetError(f"No training caption names a {absent[0]}, so there is none to hold out")
    return frozenset(photo for photo, own in enumerate(named) if own.intersection(classes))


def object_names(material: Material) -> list[list[tuple[str, str]]]:
    """For each of the detector's numbers, its class's names of one word, commonest first, in singular and plural."""
    uses = Counter(word for sample in material.samples for word in bare_words(" ".join(sample.captions)))
    numbers = {name: number for number, name in coco_classes().items()}
    forms: list[set[tuple[str, str]]] = [set() for _ in range(DETR_CLASSES)]
    for name, label in object_lexicon(material.samples).labels.items():
        if label and name.isalpha() and (name == label or (material.vocabulary.spell(name) and uses[name])):
            singular = "person" if name == "people" else lemma(name, "NOUN")
            forms[numbers[label]].add((singular, plural(singular)))
    return [sorted(own, key=lambda pair: (-sum(map(uses.__getitem__, pair)), pair))[:MOST_NAMES] for own in forms]
