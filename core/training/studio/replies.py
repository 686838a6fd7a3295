"""Turn a caption into a reply, under controls that it happens to obey."""

import random
from collections.abc import Mapping

import numpy as np

from core.grammar.forms import base_form
from core.grammar.tagger import NO_THINGS, noun_phrases, shipped_tagger
from core.models.studio.prompt import Prompt
from core.models.studio.request import Request
from core.text import bare_words
from core.training.studio.examples import Look, Reply

_ODDS_OF_COUNTS = {1: 6, 2: 3, 3: 1.5}


def things_named(caption: str) -> list[str]:
    phrases = noun_phrases(bare_words(caption), shipped_tagger().tag(caption))
    return [phrase for phrase in dict.fromkeys(phrases) if phrase not in NO_THINGS]


def draw_request(caption: str, style: str | None, objects: float, template: float, dice: random.Random) -> Request:
    """`objects` and `template` are the chances of asking for each."""
    chosen: list[str] = []
    if dice.random() < objects and (things := things_named(caption)):
        (count,) = dice.choices(list(_ODDS_OF_COUNTS), list(_ODDS_OF_COUNTS.values()))
        # People ask for what a caption would miss, which is seldom its subject.
        pool = things[1:] if len(things) > count and dice.random() < 0.6 else things
        chosen = [
            base_form(thing) if dice.random() < 0.6 else thing for thing in dice.sample(pool, min(count, len(pool)))
        ]
    return Request(tuple(chosen), shipped_tagger().tag(caption) if dice.random() < template else (), style)


def make_reply(
    caption: str, request: Request, prompt: Prompt, looks_by_word: Mapping[int, Look], weight: float = 1.0
) -> Reply:
    tokens: list[int] = []
    looks: dict[int, Look] = {}
    lookahead = [request.lookahead(0)]
    for index, word in enumerate(caption.split()):
        spelling = prompt.spell(word)
        if look := looks_by_word.get(index):
            shared = Look(look.target, look.weight / len(spelling))
            looks |= dict.fromkeys(range(len(tokens), len(tokens) + len(spelling)), shared)
        tokens += spelling
        lookahead += [request.lookahead(index + 1)] * len(spelling)
    return Reply(
        tokens, weight, looks, prompt.encode_text(request.text()), np.array(lookahead) if request.template else None
    )
