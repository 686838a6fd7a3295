"""Beam search. Greedy search is a beam of one, and sampling is a beam of one with a random choice."""

from collections.abc import Iterator

import numpy as np

from core.controls import Decoding
from core.search.steps import Hypothesis, Step, Stepper


def search(stepper: Stepper, decoding: Decoding) -> Iterator[list[Hypothesis]]:
    """After each step, every photo's leading hypothesis. The last list is the result."""
    step = stepper.start()
    beams = [_Beam(decoding, stepper.end_token) for _ in step.log_probs]
    while True:
        parents: list[int] = []
        first_row = 0
        for beam in beams:
            rows = slice(first_row, first_row + len(beam.alive))
            if beam.alive:
                own = Step(step.log_probs[rows], None if step.attention is None else step.attention[rows])
                parents += [first_row + parent for parent in beam.grow(own)]
            first_row = rows.stop
        yield [beam.leader for beam in beams]
        if not parents:
            return
        tokens = [hypothesis.tokens[-1] for beam in beams for hypothesis in beam.alive]
        step = stepper.advance(np.array(parents), np.array(tokens))


class _Beam:
    """One photo's search. Each caption that finishes keeps its place, so the beam narrows."""

    def __init__(self, decoding: Decoding, end_token: int) -> None:
        self._decoding, self._end_token = decoding, end_token
        self._random = np.random.default_rng(decoding.seed)
        self._finished: list[Hypothesis] = []
        self.leader = Hypothesis()
        self.alive = [self.leader]

    def grow(self, step: Step) -> list[int]:
        """Take one step, and return the row that each hypothesis still alive came from."""
        for hypothesis, log_probs in zip(self.alive, step.log_probs, strict=True):
            log_probs[self._forbidden(hypothesis.tokens)] = -np.inf

        parents, grown = [], []
        choose = self._sample if self._decoding.temperature else self._likeliest
        for row, token in choose(step.log_probs):
            hypothesis, log_prob = self.alive[row], float(step.log_probs[row, token])
            if token == self._end_token:
                self._finished.append(hypothesis.ended(log_prob))
            elif len(hypothesis.tokens) < self._decoding.max_tokens:
                attention = None if step.attention is None else step.attention[row]
                parents.append(row)
                grown.append(hypothesis.extended(token, log_prob, attention))

        # A hypothesis that already trails a finished caption is not worth more steps.
        self.leader = max(self._finished + grown, key=self._score, default=self.alive[0])
        if self.leader.finished:
            parents, grown = [], []
        self.alive = grown
        return parents

    def _score(self, hypothesis: Hypothesis) -> float:
        return hypothesis.score(self._decoding.length_penalty)

    def _forbidden(self, tokens: tuple[int, ...]) -> list[int]:
        if not tokens:
            return [self._end_token]
        if not self._decoding.block_repeats:
            return []
        return [tokens[start + 2] for start in range(len(tokens) - 2) if tokens[start : start + 2] == tokens[-2:]]

    def _likeliest(self, log_probs: np.ndarray) -> list[tuple[int, int]]:
        totals = (log_probs + np.array([[h.log_prob] for h in self.alive], dtype=log_probs.dtype)).ravel()
        places = min(self._decoding.beams - len(self._finished), totals.size)
        best = np.argpartition(totals, -places)[-places:]
        ranked = sorted((int(index) for index in best if totals[index] > -np.inf), key=lambda i: (-totals[i], i))
        return [divmod(index, log_probs.shape[1]) for index in ranked]

    def _sample(self, log_probs: np.ndarray) -> list[tuple[int, int]]:
        (row,) = log_probs.astype(float)
        if row.max() == -np.inf:
            return []
        order = np.argsort(-row)
        mass = np.exp((row[order] - row.max()) / self._decoding.temperature).cumsum()
        nucleus = mass[np.searchsorted(mass, self._decoding.top_p * mass[-1])]
        return [(0, int(order[np.searchsorted(mass, self._random.random() * nucleus)]))]
