"""Small errors of the kinds that captioners make. Each maker returns None where the caption gives it no chance."""

import random
from collections.abc import Sequence

from core.grammar.forms import lemma, plural
from core.grammar.people import PEOPLE
from core.judge.reading import COLOURS, NUMBERS, Reading, read_sentence


def wrong_object(caption: Reading, truths: Sequence[str], lender: Reading, dice: random.Random) -> str | None:
    """One noun gives way to one of `lender`'s that none of the photo's captions has."""
    present = {lemma(noun, "NOUN") for truth in truths for noun in read_sentence(truth).nouns}
    absent = sorted(lender.counts.keys() - present - (PEOPLE if present & PEOPLE else set()))
    if not absent or not caption.nouns:
        return None
    noun, other = dice.choice(caption.nouns), dice.choice(absent)
    return _swapped(caption, noun, other if lemma(noun, "NOUN") == noun else plural(other))


def wrong_count(caption: Reading, dice: random.Random) -> str | None:
    if numbers := [word for word in caption.words if word in NUMBERS[1:]]:
        number = dice.choice(numbers)
        return _swapped(caption, number, dice.choice([other for other in NUMBERS[1:5] if other != number]))
    subject = next(iter(caption.counts), None)
    if caption.words[:1] != ("a",) or subject not in caption.words[1:3]:
        return None
    rest = _swapped(caption, subject, plural(subject)).removeprefix("a ").replace(" is ", " are ", 1)
    return f"{dice.choice(NUMBERS[1:4])} {rest}"


def wrong_colour(caption: Reading, truths: Sequence[str], dice: random.Random) -> str | None:
    named = [word for word in caption.words if word in COLOURS]
    absent = [colour for colour in COLOURS if not any(colour in read_sentence(truth).words for truth in truths)]
    return _swapped(caption, dice.choice(named), dice.choice(absent)) if named and absent else None


def _swapped(caption: Reading, word: str, other: str) -> str:
    place = caption.words.index(word)
    return " ".join([*caption.words[:place], other, *caption.words[place + 1 :]])
