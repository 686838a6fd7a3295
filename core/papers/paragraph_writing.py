"""How `paragraph` searches: a sentence at a time, for as long as the stop head says."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from core.caption import Caption, Word
from core.controls import Decoding, Steering
from core.models.heads.captioner import HeadCaptioner, searched
from core.models.heads.head import Memory
from core.models.heads.rescoring import Rescored
from core.models.heads.stepper import HeadStepper
from core.models.heads.words import END
from core.models.order import Order
from core.papers.paragraph import TOPIC, Paragraph
from core.search import Hypothesis


class ParagraphCaptioner(HeadCaptioner):
    """Guiding objects and an opening go into the first sentence. Bans, and the length limit, hold for each."""

    head: Paragraph

    def write_from(self, memory: Memory, orders: Sequence[Order], decoding: Decoding) -> list[Caption]:
        topics, stops = self.head.plan(memory)
        written: list[list[Hypothesis]] = [[] for _ in orders]
        rows = list(range(len(orders)))
        for place in range(topics.shape[1]):
            ways = [Steering(banned=orders[row].steering.banned) if place else orders[row].steering for row in rows]
            said = [_said(written[row], decoding) for row in rows]
            stepper = Rescored(HeadStepper(self.head, {TOPIC: topics[rows, place]}), partial(_unsaid, said))
            own = replace(decoding, seed=(decoding.seed + place) % 2**63)
            for row, best in zip(rows, searched(stepper, own, [*map(self.rules, ways)]), strict=True):
                written[row].append(best)
            if not (rows := [row for row in rows if stops[row, place] <= 0]):
                break
        return [self._joined(sentences, order) for sentences, order in zip(written, orders, strict=True)]

    def _joined(self, written: Sequence[Hypothesis], order: Order) -> Caption:
        sentences, gap = self.explained(written, [order] * len(written), {}), self.vocabulary.gap
        words: list[Word] = []
        for *most, last in (sentence.words for sentence in sentences):
            words += [*most, replace(last, text=last.text + ("." if gap else "。"))]
        return replace(sentences[0], words=tuple(words), truncated=any(own.truncated for own in sentences))


type Said = dict[tuple[int, ...], list[int]]
"""The tokens that may not follow: a pair of tokens, or the end token and a whole sentence."""


def _said(sentences: Sequence[Hypothesis], decoding: Decoding) -> Said:
    said: Said = {(END, *own.tokens): [END] for own in sentences}
    for tokens in (own.tokens for own in sentences if decoding.block_repeats):
        for start in range(len(tokens) - 2):
            said.setdefault(tokens[start : start + 2], []).append(tokens[start + 2])
    return said


def _unsaid(said: Sequence[Said], photos: np.ndarray, tokens: np.ndarray, log_probs: np.ndarray) -> np.ndarray:
    for photo, own, row in zip(photos, map(tuple, tokens.tolist()), log_probs, strict=True):
        row[[*said[photo].get(own[-2:], ()), *said[photo].get((END, *own), ())]] = -np.inf
    return log_probs
