"""How `compcap` picks its pool of noun phrases, under the user's controls, and shows the tree that it made."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from torch import Tensor
from torch.nn import functional

from core.caption import Caption, Phrase
from core.controls import Decoding, Steering
from core.grammar.forms import inflections, lemma
from core.models.constraints import forbidden_patterns
from core.models.heads.captioner import HeadCaptioner
from core.models.heads.head import Memory, Trace, at, padded
from core.models.heads.views import WHOLE
from core.models.order import Order
from core.papers.compcap import CompCap, Tokens
from core.papers.compcap_search import Composer, Node
from core.search import Hypothesis
from core.search.beam import unmet_controls

POOL = 7
WORD_BONUS = 0.5
"""In nats, or "a dog" would always crowd out "a brown dog"."""


class ComposingCaptioner(HeadCaptioner):
    head: CompCap

    def write_from(self, memory: Memory, orders: Sequence[Order], decoding: Decoding) -> list[Caption]:
        by_photo = functional.logsigmoid(self.head.classifier(memory[WHOLE])).cpu().numpy()
        pools = [self.pool(log_probs, order.steering) for log_probs, order in zip(by_photo, orders, strict=True)]
        roots = [
            self.compose(at(memory, [row]), pools[row], orders[row].steering, decoding) for row in range(len(orders))
        ]
        limit = decoding.max_tokens
        best = [
            Hypothesis(own.tokens[:limit], own.log_probs[:limit], finished=len(own.tokens) <= limit) for own in roots
        ]
        trace = self.head.explain(memory, padded([own.tokens for own in best], self.device)[0])
        return [
            replace(caption, concepts=self._chances(pool), tree=None if caption.truncated else self._tree(root))
            for caption, pool, root in zip(self.explained(best, orders, trace), pools, roots, strict=True)
        ]

    def led_log_probs(self, trace: Trace, tokens: Tensor) -> None:
        """A sentence that it did not compose has no probability."""

    def pool(self, log_probs: np.ndarray, steering: Steering) -> list[Node]:
        """The phrases that the controls ask for, and then the likeliest, no two of which end in the same noun."""
        scores, permitted = log_probs + WORD_BONUS * self._lengths, self._permitted(steering, False)

        def leaf(number: int) -> Node:
            tokens = self.head.phrases[number]
            return Node(tokens, (float(log_probs[number]),) * len(tokens), float(scores[number]))

        ranked = np.argsort(-scores, kind="stable").tolist()

        def asked_for(forms: Sequence[str], pattern: re.Pattern[str]) -> Node:
            found = (
                leaf(own) for own in ranked if pattern.search(self._texts[own]) and permitted(self.head.phrases[own])
            )
            tokens = next(own for own in map(tuple, map(self.vocabulary.spell, forms)) if own and permitted(own))
            return replace(next(found, Node(tokens, (0.0,) * len(tokens), 0.0)), required=True)

        pool = []
        if steering.opening:
            pool.append(replace(asked_for([steering.opening], self._pattern([steering.opening], "^")), opens=True))
        for forms in map(inflections, steering.objects):
            if not any(self._pattern(forms).search(self.vocabulary.decode(own.tokens)) for own in pool):
                pool.append(asked_for(forms, self._pattern(forms)))
        nouns = {self._noun(own.tokens) for own in pool}
        for number in ranked:
            if len(pool) >= POOL:
                break
            if (noun := self._noun(tokens := self.head.phrases[number])) not in nouns and permitted(tokens):
                pool.append(leaf(number))
                nouns.add(noun)
        return pool

    def compose(self, memory: Memory, pool: Sequence[Node], steering: Steering, decoding: Decoding) -> Node:
        root = Composer(self.head, memory, decoding, self._permitted(steering, decoding.block_repeats)).compose(pool)
        if root is None or (len(root.tokens) > decoding.max_tokens and root.required):
            raise unmet_controls(decoding)
        return root

    def _permitted(self, steering: Steering, block_repeats: bool) -> Callable[[Tokens], bool]:
        forbidden = forbidden_patterns(steering)

        def permitted(tokens: Tokens) -> bool:
            triples = [tokens[start : start + 3] for start in range(len(tokens) - 2)] if block_repeats else []
            text = self.vocabulary.decode(tokens) if forbidden else ""
            return len(set(triples)) == len(triples) and not any(pattern.search(text) for pattern in forbidden)

        return permitted

    def _pattern(self, forms: Sequence[str], start: str = "") -> re.Pattern[str]:
        spelled = (self.vocabulary.decode(tokens) for tokens in map(self.vocabulary.spell, forms) if tokens)
        return re.compile(f"{start}(?:{'|'.join(map(re.escape, spelled))})(?: |$)")

    def _noun(self, tokens: Tokens) -> str:
        return lemma(self.vocabulary.words[tokens[-1]], "NOUN")

    def _chances(self, pool: Sequence[Node]) -> tuple[tuple[str, float], ...]:
        return tuple((self.vocabulary.decode(own.tokens).strip(), float(np.exp(own.log_probs[0]))) for own in pool)

    def _tree(self, node: Node, start: int = 0) -> Phrase:
        stop = start + self._count_words(node)
        if not node.parts:
            return Phrase(start, stop)
        left, right = node.parts
        return Phrase(start, stop, (self._tree(left, start), self._tree(right, stop - self._count_words(right))))

    def _count_words(self, node: Node) -> int:
        return len(self.vocabulary.decode(node.tokens).split())

    @cached_property
    def _texts(self) -> list[str]:
        return [*map(self.vocabulary.decode, self.head.phrases)]

    @cached_property
    def _lengths(self) -> np.ndarray:
        return np.array([*map(len, self.head.phrases)])
