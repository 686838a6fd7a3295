"""Is the region that a word attended to most the word's own object (Zhou et al., 2019)?

A class is the lemma of a boxed word. Each figure is a mean over classes, so "man" counts no more than "kayak".
"""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from core.caption import Caption
from core.datasets import Sample
from core.grammar.forms import lemma
from core.images.boxes import overlaps
from core.metrics.scores import Scores
from core.text import bare_words

LOCALISED = 0.5
"""The intersection over union that has to be exceeded."""


class Localisation:
    def __init__(self, samples: Sequence[Sample], fewest_photos: int = 1) -> None:
        """The classes are those that the references name, and that are boxed, in at least `fewest_photos`."""
        self._samples = samples
        self._boxed = [
            {_class_of(own.label) for text in sample.captions for own in sample.boxed_mentions(text)}
            for sample in samples
        ]
        photos = Counter(name for own in self._boxed for name in own)
        self.classes = {name: n for n, name in enumerate(sorted(own for own in photos if photos[own] >= fewest_photos))}

    def attention_accuracy(self, references: Sequence[Sequence[Caption]]) -> Scores:
        """From each photo's references, as the model was led through them."""
        counts = np.zeros((len(self._samples), 2, len(self.classes)))
        for photo, (sample, captions) in enumerate(zip(self._samples, references, strict=True)):
            for caption in captions:
                for name, localised in self._named(caption, sample):
                    if localised is not None:
                        counts[photo, :, self.classes[name]] += localised, 1
        return Scores(counts.reshape(len(counts), -1), _mean_of_those_met)

    def f1(self, captions: Sequence[Caption]) -> dict[str, Scores]:
        """F1-all counts invented and omitted objects too, and F1-loc only those that were rightly named."""
        counts = np.zeros((len(self._samples), 4, len(self.classes)))
        for photo, (sample, caption) in enumerate(zip(self._samples, captions, strict=True)):
            hits, right, written, wanted = counts[photo]
            wanted[[self.classes[name] for name in self._boxed[photo] if name in self.classes]] = 1
            in_references = set(map(_class_of, bare_words(" ".join(sample.captions))))
            for name, localised in dict(reversed([*self._named(caption, sample)])).items():
                if wanted[number := self.classes[name]]:
                    hits[number], right[number], written[number] = bool(localised), 1, 1
                elif name not in in_references:
                    written[number] = 1

        def f1_all(sums: np.ndarray) -> np.ndarray:
            hits, _, written, wanted = np.split(sums, 4, axis=-1)
            precision, recall = _mean_share(hits, written), _mean_share(hits, wanted)
            return 2 * precision * recall / np.maximum(precision + recall, 1e-12)

        rows = counts.reshape(len(counts), -1)
        located = Scores(rows, lambda sums: _mean_share(*np.split(sums, 4, axis=-1)[:2]))
        return {"F1-all": Scores(rows, f1_all), "F1-loc": located}

    def _named(self, caption: Caption, sample: Sample) -> Iterator[tuple[str, bool | None]]:
        """Each mention of a class, and whether it is localised. That is None where the photo has no box for it."""
        for _, stop, label in sample.lexicon.mentions(bare_words(caption.text)):
            if (name := _class_of(label)) in self.classes:
                boxes = [box for other, own in sample.boxes.items() if _class_of(other) == name for box in own]
                chosen = caption.words[stop - 1].box or (0, 0, 0, 0)
                yield name, bool(overlaps(np.array([chosen]), np.array(boxes)).max() > LOCALISED) if boxes else None


def _class_of(word: str) -> str:
    return lemma(word, "NOUN")


def _mean_share(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    """A class with no case counts as 0."""
    return (parts / np.maximum(wholes, 1)).mean(axis=-1)


def _mean_of_those_met(sums: np.ndarray) -> np.ndarray:
    hits, cases = np.split(sums, 2, axis=-1)
    return _mean_share(hits, cases) / (cases > 0).mean(axis=-1).clip(min=1e-12)
