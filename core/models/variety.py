"""Captions of one photo that differ in subject and in shape, where the beams of one search would be near copies."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, zip_longest
from statistics import mean
from typing import TYPE_CHECKING, Any

from core.caption import Caption
from core.controls import Decoding
from core.errors import ControlError
from core.grammar.tagger import shipped_tagger
from core.japanese import spaced
from core.models.order import Order
from core.text import bare_words

if TYPE_CHECKING:
    from core.models.captioner import Captioner

MAX_CAPTIONS = 20
_SPARE_CANDIDATES = 5
_OVERLAP_COST = 1.5  # in nats a word, for a caption whose every pair of words has been used
_TEMPLATE_COST = 0.25  # likewise: a model is surer of words whose tags it is told
_FIRST_TEMPLATES = 2
_QUICK_BEAMS = 2
_FRUITLESS_ROUNDS = 3

type Controls = dict[str, Any]


def check_count(count: int) -> None:
    if not 1 <= count <= MAX_CAPTIONS:
        raise ControlError(f"The number of captions must be from 1 to {MAX_CAPTIONS}, not {count}")


def varied_captions(
    captioner: Captioner, order: Order, count: int, objects: Sequence[str], decoding: Decoding
) -> list[Caption]:
    """`objects` are things that the photo holds."""
    chosen = captioner.write_together([order], decoding)
    quick = replace(decoding, beams=min(decoding.beams, _QUICK_BEAMS))
    by_object = [{"objects": (*order.steering.objects, name)} for name in objects if name not in chosen[0].text.lower()]
    by_template = [] if order.steering.template else [{"template": tags} for tags in captioner.templates]
    in_turn = zip_longest(by_object, _without_a_word(chosen[:]), by_template[:_FIRST_TEMPLATES])
    ways: Iterator[Controls] = chain(filter(None, chain(*in_turn)), by_template[_FIRST_TEMPLATES:])

    def more() -> list[Caption]:
        candidates = islice(feasible(captioner, order, ways), count - len(chosen) + _SPARE_CANDIDATES)
        return captioner.write_together(list(candidates), quick)

    pool = [*more(), *captioner.runners_up(order, decoding)] if count > 1 else []
    fruitless = 0
    while len(chosen) < count:
        if pool := [caption for caption in pool if all(caption.text != other.text for other in chosen)]:
            chosen.append(max(pool, key=lambda caption: _merit(caption, chosen)))
            fruitless = 0
        elif fruitless < _FRUITLESS_ROUNDS:
            ways = chain(ways, _without_a_word(chosen[:]))
            pool = more()
            fruitless += 1
        else:
            raise ControlError(f"These controls leave room for only {len(chosen)} different captions, not {count}")
    return chosen


def suited_templates(captioner: Captioner, order: Order, count: int) -> list[Caption]:
    orders = [order.steered(template=tags) for tags in captioner.templates[: count + _SPARE_CANDIDATES]]
    examples = captioner.write_together(orders, Decoding(beams=_QUICK_BEAMS))
    return sorted(examples, key=lambda caption: -_merit(caption, ()))[:count]


def feasible(captioner: Captioner, order: Order, ways: Iterable[Controls]) -> Iterator[Order]:
    """Variations that do not conflict with the user's own controls."""
    for controls in ways:
        with suppress(ControlError):
            varied = order.steered(**controls)
            captioner.check(varied.steering)
            yield varied


def _without_a_word(chosen: Sequence[Caption]) -> Iterator[Controls]:
    """Doing without a word already used makes a new sentence."""
    for caption in reversed(chosen):
        text = " ".join(word.text for word in caption.words)
        for word, tag in zip(bare_words(text), shipped_tagger().tag(text), strict=True):
            if tag != "DET":
                yield {"banned": (*caption.steering.banned, word)}


def _merit(caption: Caption, chosen: Sequence[Caption]) -> float:
    sureness = mean(math.log(max(word.probability or 0, 1e-12)) for word in caption.words)
    pairs = _word_pairs(caption)
    repeated = pairs.intersection(chain(*map(_word_pairs, chosen)))
    return sureness - _TEMPLATE_COST * bool(caption.steering.template) - _OVERLAP_COST * len(repeated) / len(pairs)


def _word_pairs(caption: Caption) -> set[tuple[str, str]]:
    words = bare_words(spaced(caption.text))
    return set(zip(["", *words], words, strict=False))
