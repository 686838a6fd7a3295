"""Join a pool of phrases, two at a time, until one of the results is a whole caption."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, permutations
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from core.controls import Decoding
from core.models.heads.head import Memory
from core.papers.compcap import CompCap, Tokens
from core.search.choices import likeliest_first, sampled_first


@dataclass(frozen=True, eq=False)
class Node:
    tokens: Tokens
    log_probs: tuple[float, ...]
    """For each token, that of its phrase or its connector."""
    score: float
    parts: tuple[Node, ...] = ()
    required: bool = False
    opens: bool = False
    """Nothing may come before it."""


class _Pool(NamedTuple):
    nodes: tuple[Node, ...]
    """The newest is last."""
    score: float


class Composer:
    """For one photo. `permitted` says whether a caption may hold some tokens."""

    def __init__(self, head: CompCap, memory: Memory, decoding: Decoding, permitted: Callable[[Tokens], bool]) -> None:
        self._head, self._memory, self._decoding, self._permitted = head, memory, decoding, permitted
        self._width, self._random = 1 if decoding.temperature else decoding.beams, np.random.default_rng(decoding.seed)
        self._codes: dict[Node, Tensor] = {}

    def compose(self, leaves: Sequence[Node]) -> Node | None:
        """The best of those that hold every required leaf. One that the evaluator calls whole is not joined again."""
        pools, merits = [_Pool(tuple(leaves), 0.0)], {}
        lone = [own for own in leaves if own.required] or leaves[:1]
        while pools := [*islice(self._merges(pools), self._width)]:
            odds = self._head.completeness(self._memory, [pool.nodes[-1].tokens for pool in pools])
            unfinished = []
            for pool, whole, sureness in zip(
                pools, (odds > 0).tolist(), functional.logsigmoid(odds).tolist(), strict=True
            ):
                *rest, node = pool.nodes
                if obedient := not any(own.required for own in rest):
                    score = (node.score + sureness) / len(node.tokens) ** self._decoding.length_penalty
                    merits[node] = whole and len(node.tokens) <= self._decoding.max_tokens, whole, score
                if not (whole and obedient):
                    unfinished.append(pool)
            pools, self._width = unfinished, self._width - len(pools) + len(unfinished)
        return max(merits, key=merits.__getitem__) if merits else lone[0] if len(lone) == 1 else None

    def _merges(self, pools: Sequence[_Pool]) -> Iterator[_Pool]:
        """Best first, or in sampled order."""
        if not (pairs := [(pool, pair) for pool in pools for pair in _pairs(pool.nodes)]):
            return
        self._encode([*dict.fromkeys(node for pool in pools for node in pool.nodes if node not in self._codes)])
        left, right = (torch.stack([self._codes[pair[side]][side] for _, pair in pairs]) for side in (0, 1))
        log_probs = self._head.connections(left, right)[:, :-1].cpu().numpy()
        gains = [pool.score + sum(own.score for own in pair if not own.parts) for pool, pair in pairs]
        scores, seen = (log_probs + np.float32(gains)[:, None]).ravel(), set()
        sampling = self._decoding.temperature
        for choice in sampled_first(scores, self._decoding, self._random) if sampling else likeliest_first(scores):
            row, connector = divmod(choice, log_probs.shape[1])
            pool, (first, second) = pairs[row]
            node = _joined(first, second, self._head.connectors[connector], float(log_probs[row, connector]))
            if node.tokens not in seen and self._permitted(node.tokens):
                seen.add(node.tokens)
                yield _Pool((*(own for own in pool.nodes if own not in (first, second)), node), float(scores[choice]))

    def _encode(self, nodes: Sequence[Node]) -> None:
        phrases = [node.tokens for node in nodes]
        sides = self._head.as_left(self._memory, phrases), self._head.as_right(self._memory, phrases)
        self._codes |= zip(nodes, torch.stack(sides, dim=1), strict=True)


def _pairs(nodes: Sequence[Node]) -> Iterator[tuple[Node, Node]]:
    """Required phrases are joined to each other first, and every later step adds to the result."""
    needed = min(2, sum(node.required for node in nodes))
    return (
        (one, other)
        for one, other in permutations(nodes, 2)
        if one.required + other.required == needed and not other.opens
    )


def _joined(left: Node, right: Node, connector: Tokens, log_prob: float) -> Node:
    return Node(
        (*left.tokens, *connector, *right.tokens),
        (*left.log_probs, *[log_prob] * len(connector), *right.log_probs),
        left.score + log_prob + right.score,
        (left, right),
        left.required or right.required,
        left.opens,
    )
