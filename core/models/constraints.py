"""Turn a user's controls into rules for the search, or say why they cannot all be met."""

import re
from collections.abc import Iterable
from functools import cache

from core.controls import Steering
from core.errors import ControlError
from core.grammar.forms import INFLECTED, inflections
from core.grammar.people import DISCOURTESY
from core.grammar.tagger import shipped_tagger
from core.japanese import spaced
from core.search.rules import Constraints, Rules
from core.search.vocabulary import Vocabulary, WordSet
from core.text import bare_words

_NOUNS = {"NOUN", "PROPN"}
_RARE = 25  # uses in the tagger's captions
_OUTNUMBERED = 100
_THE_PHOTO_ITSELF = re.compile(r"\b(?:picture|photo|image|photograph|shot)s?\b", re.IGNORECASE)


class RuleMaker:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._usual_words = cache(lambda tag: WordSet(_slot_words(tag, vocabulary), vocabulary))

    def __call__(self, steering: Steering) -> Rules:
        if not steering.abilities_needed():
            return Rules()
        forbidden = forbidden_patterns(steering)
        opening = written_opening(steering.opening or "")
        required = [
            [form for form in inflections(phrase) if not any(pattern.search(form) for pattern in forbidden)]
            for phrase in steering.objects
        ]
        asked = [*zip(steering.objects, required, strict=True), *[(opening, [opening])] * bool(opening)]
        if unknown := [repr(phrase) for phrase, forms in asked if not any(map(self._vocabulary.spell, forms))]:
            raise ControlError(f"This model does not know how to spell {' or '.join(unknown)}")
        own_words = _words_by_tag(steering, required, opening) if steering.tags else {}
        slots = [[self._usual_words(tag), WordSet(own_words.get(tag, ()), self._vocabulary)] for tag in steering.tags]
        rules = Constraints(self._vocabulary, required, forbidden, opening, slots)
        if not rules.satisfiable():
            raise ControlError(_misfit(steering))
        return rules


def _slot_words(tag: str, vocabulary: Vocabulary) -> list[str]:
    """No rare word that starts as a commoner one of another tag: a model that wants "a" would be led to "awning"."""
    tagger = shipped_tagger()
    words = set(tagger.words_for(tag))

    def misleads(word: str) -> bool:
        start = vocabulary.decode(vocabulary.spell(word)[:1]).strip()
        own, other = tagger.uses(word), tagger.uses(start)
        return start not in words and own < max(min(_RARE, other), other / _OUTNUMBERED)

    return [word for word in words if not misleads(word)]


def written_opening(opening: str) -> str:
    """Models write without the first capital, which is put back for display."""
    return opening if opening[1:2].isupper() else opening[:1].lower() + opening[1:]


def forbidden_patterns(steering: Steering) -> list[re.Pattern[str]]:
    asked = [*steering.objects, steering.opening or ""]
    patterns = []
    for word in steering.banned:
        forms = "|".join(map(re.escape, inflections(" ".join(spaced(word).split()), INFLECTED)))
        patterns.append(re.compile(rf"(?<!\w)(?:{forms})(?!\w)", re.IGNORECASE))
        if clash := next(filter(patterns[-1].search, asked), None):
            raise ControlError(f"{clash!r} is required, but {word!r} is banned. Keep one of the two")
    if steering.style:
        patterns.append(DISCOURTESY)
        if clash := next(filter(DISCOURTESY.search, asked), None):
            raise ControlError(f"A styled caption never says {clash!r}, as it could insult. Drop that, or the style")
        # "A great picture of" is the cheapest way to have a style, and crowds out what is in the photo.
        if not any(map(_THE_PHOTO_ITSELF.search, asked)):
            patterns.append(_THE_PHOTO_ITSELF)
    return patterns


def _words_by_tag(steering: Steering, required: Iterable[list[str]], opening: str) -> dict[str, set[str]]:
    """The user's own words may fill the slots that suit them, however rare they are."""
    tagger = shipped_tagger()
    tagged = [
        (word, {tag})
        for phrase, forms in zip(steering.objects, required, strict=True)
        for form in forms
        for word, tag in zip(form.split(), tagger.tag_phrase(phrase), strict=True)
    ]
    tagged += zip(opening.split(), map(tagger.possible_tags, bare_words(opening)), strict=True)
    by_tag: dict[str, set[str]] = {}
    for word, tags in tagged:
        for tag in tags | _NOUNS if tags & _NOUNS else tags:
            by_tag.setdefault(tag, set()).add(word)
    return by_tag


def _misfit(steering: Steering) -> str:
    if not steering.tags:
        return "No sentence meets every one of these controls. Drop one"
    tagger = shipped_tagger()
    needs = [f"{phrase!r} needs {' '.join(tagger.tag_phrase(phrase))}" for phrase in steering.objects]
    if steering.opening:
        needs.insert(0, f"the opening {steering.opening!r} needs {' '.join(tagger.tag(steering.opening))} first")
    return (
        f"The template {steering.template} has no room for every control: {'; '.join(needs)}. "
        "Add those tags to it, or drop a control"
    )
