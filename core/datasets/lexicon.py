"""Find the words of a caption that name a labelled object."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple


class Mention(NamedTuple):
    start: int
    stop: int
    label: str


class Lexicon:
    def __init__(self, labels: Mapping[str, str | None]) -> None:
        """`labels` maps a lower-case name to its label, or to None for a phrase that only looks like one."""
        self.labels = dict(labels)
        self._longest = max((len(name.split()) for name in labels), default=1)

    def mentions(self, words: Sequence[str]) -> list[Mention]:
        """Longer names win, so a hot dog is no dog."""
        found = []
        start = 0
        while start < len(words):
            stops = range(min(start + self._longest, len(words)), start, -1)
            stop = next((stop for stop in stops if " ".join(words[start:stop]) in self.labels), start + 1)
            if label := self.labels.get(" ".join(words[start:stop])):
                found.append(Mention(start, stop, label))
            start = stop
        return found


_ANIMALS = ("bird", "cat", "dog", "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe", "animal", "cub")
# The exceptions of Rohrbach et al. (2018): phrases in which one word would name the wrong class.
_SAME_AS = {
    **{f"{age} {animal}": animal for age in ("baby", "adult") for animal in _ANIMALS},
    "passenger jet": "jet",
    "passenger train": "train",
    "toilet seat": "toilet",
    "train track": "track",
}


def class_lexicon(synonyms: Iterable[Sequence[str]]) -> Lexicon:
    """Each row is a class and then its other names. Plurals count too."""
    from textblob.en.inflect import pluralize

    singular: dict[str, str | None] = {name.lower(): row[0] for row in synonyms for name in row}
    singular |= {phrase: singular.get(name) for phrase, name in _SAME_AS.items()}
    plurals = {}
    for name, label in singular.items():
        head, space, last = name.rpartition(" ")
        for form in (pluralize(last), f"{last}es" if last.endswith("s") else f"{last}s"):
            plurals[head + space + form] = label
    return Lexicon(plurals | singular)
