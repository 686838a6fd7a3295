"""Constrained beam search. Plain beam search has one state; greedy search and sampling also have a beam of one."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from core.controls import Decoding
from core.errors import ControlError
from core.search.choices import likeliest_first, sampled_first
from core.search.rules import Rules, State
from core.search.steps import Hypothesis, Step, Stepper


def search(stepper: Stepper, decoding: Decoding, rules: Sequence[Rules] = ()) -> Iterator[list[Hypothesis]]:
    """After each step, every photo's leading hypothesis. The last list is the result. `rules` are by photo."""
    for beams in _steps(stepper, decoding, rules, stop_early=True):
        yield [beam.leader for beam in beams]


def all_beams(stepper: Stepper, decoding: Decoding, rules: Sequence[Rules] = ()) -> list[list[Hypothesis]]:
    """For each photo, a caption from every place in its beam that finished, best first."""
    (beams,) = deque(_steps(stepper, decoding, rules, stop_early=False), maxlen=1)
    return [sorted(beam.finished, key=beam.score, reverse=True) or [beam.leader] for beam in beams]


def unmet_controls(decoding: Decoding) -> ControlError:
    limit = decoding.max_tokens
    return ControlError(f"No caption of up to {limit} tokens meets every control. Drop one, or raise max tokens")


def _steps(stepper: Stepper, decoding: Decoding, rules: Sequence[Rules], stop_early: bool) -> Iterator[list[_Beam]]:
    step = stepper.start()
    beams = [_Beam(decoding, own, stepper.end_token, stop_early) for own in rules or [Rules()] * len(step.log_probs)]
    while True:
        parents: list[int] = []
        first_row = 0
        for beam in beams:
            rows = slice(first_row, first_row + len(beam.alive))
            if beam.alive:
                own = Step(step.log_probs[rows], None if step.attention is None else step.attention[rows])
                parents += [first_row + parent for parent in beam.grow(own)]
            first_row = rows.stop
        yield beams
        if not parents:
            return
        tokens = [hypothesis.tokens[-1] for beam in beams for hypothesis, _ in beam.alive]
        step = stepper.advance(np.array(parents), np.array(tokens))


class _Candidate(NamedTuple):
    cost: float
    row: int
    token: int
    state: State


class _Beam:
    """One photo's search. Each caption that finishes keeps its place, so the beam narrows."""

    def __init__(self, decoding: Decoding, rules: Rules, end_token: int, stop_early: bool) -> None:
        self._decoding, self._rules, self._end_token, self._stop_early = decoding, rules, end_token, stop_early
        self._width = 1 if decoding.temperature else decoding.beams
        self._random = np.random.default_rng(decoding.seed)
        self._kept_places: defaultdict[Hashable, int] = defaultdict(int)
        self.finished: list[Hypothesis] = []
        self.leader = Hypothesis()
        self.alive = [(self.leader, State())]

    def score(self, hypothesis: Hypothesis) -> float:
        return hypothesis.score(self._decoding.length_penalty)

    def grow(self, step: Step) -> list[int]:
        """Take one step, and return the row that each hypothesis still alive came from."""
        candidates = [found for row, log_probs in enumerate(step.log_probs) for found in self._extend(row, log_probs)]
        taken = self._kept_places.copy()
        parents, grown = [], []
        for _, row, token, state in sorted(candidates):
            beam = state.beam()
            taken[beam] += 1
            if taken[beam] > self._width:
                continue
            hypothesis, log_prob = self.alive[row][0], float(step.log_probs[row, token])
            if token == self._end_token:
                self._kept_places[beam] += 1
                self.finished.append(hypothesis.ended(log_prob))
            elif len(hypothesis.tokens) < self._decoding.max_tokens:
                attention = None if step.attention is None else step.attention[row]
                parents.append(row)
                grown.append((hypothesis.extended(token, log_prob, attention), state))

        contenders = self.finished + [hypothesis for hypothesis, _ in grown]
        self.leader = max(contenders or self._cut_short(), key=self.score)
        # A hypothesis that already trails a finished caption is not worth more steps.
        if len(self.finished) >= self._width or (self._stop_early and self.leader.finished):
            self.leader = max(self.finished, key=self.score)
            parents, grown = [], []
        self.alive = grown
        return parents

    def _extend(self, row: int, log_probs: np.ndarray) -> Iterator[_Candidate]:
        """The row's best tokens that stay in its state, and every token that leads to another."""
        hypothesis, state = self.alive[row]
        tokens = hypothesis.tokens
        blocked = self._blocked(tokens)
        if (allowed := self._rules.allowed(state, tokens)) is not None:
            kept = log_probs[allowed]
            log_probs[:] = -np.inf
            log_probs[allowed] = kept
        # A repeat is better than a dead end, as in the middle of a word that has one way to go on.
        if blocked and (allowed is None or not np.isin(allowed, blocked).all()):
            log_probs[blocked] = -np.inf

        def candidate(token: int) -> _Candidate | None:
            reached = self._rules.after(state, tokens, token) if log_probs[token] > -np.inf else None
            return reached and _Candidate(-hypothesis.log_prob - float(log_probs[token]), row, token, reached)

        wanted = self._rules.wanted(state)
        yield from filter(None, map(candidate, wanted))
        if not self._rules.can_wait(state):
            return
        sampling = self._decoding.temperature
        held, places = state.held(), self._width
        for token in sampled_first(log_probs, self._decoding, self._random) if sampling else likeliest_first(log_probs):
            if token not in wanted and (found := candidate(token)):
                yield found
                places -= found.state.held() >= held
                if not places:
                    return

    def _blocked(self, tokens: tuple[int, ...]) -> list[int]:
        if not tokens:
            return [self._end_token]
        if not self._decoding.block_repeats or tokens[-1] not in tokens[:-1]:
            return []
        return [tokens[start + 2] for start in range(len(tokens) - 2) if tokens[start : start + 2] == tokens[-2:]]

    def _cut_short(self) -> list[Hypothesis]:
        obedient = [hypothesis for hypothesis, state in self.alive if self._rules.accepts(state, hypothesis.tokens)]
        if not obedient:
            raise unmet_controls(self._decoding)
        return obedient
