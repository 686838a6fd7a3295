"""Constraints as a finite-state machine over tokens (Anderson et al., 2017). Each state gets a beam of its own."""

import re
from collections.abc import Hashable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from core.search.vocabulary import Spelling, Vocabulary, WordSet

_CLOSING_MARKS = tuple(",.;:!?'")


class Match(NamedTuple):
    """A required phrase that the latest tokens have begun, or have spelled in full."""

    requirement: int
    rest: Spelling
    done: int
    next_slot: int


class State(NamedTuple):
    met: frozenset[int] = frozenset()
    """A phrase spelled in full joins these only when its word ends: "cat" may yet become "catcher"."""
    matches: tuple[Match, ...] = ()
    words: int = 0
    word: Spelling = ()

    def held(self) -> frozenset[int]:
        if not self.matches:  # as nearly always, and the search asks for every candidate
            return self.met
        return self.met.union(match.requirement for match in self.matches if not match.rest)

    def beam(self) -> Hashable:
        if not self.matches:
            return self.met, None
        held = self.held()
        begun = [(match.done, match.requirement) for match in self.matches if match.requirement not in held]
        return held, max(begun, default=None)


class Rules:
    """No constraints: one state, which every token keeps."""

    def allowed(self, state: State, tokens: Spelling) -> np.ndarray | None:
        """The only tokens that may come next, where they can be listed."""
        return None

    def wanted(self, state: State) -> set[int]:
        """Tokens that lead towards a required phrase, to be tried however unlikely they are."""
        return set()

    def can_wait(self, state: State) -> bool:
        """False where only a wanted token leaves room for the required phrases."""
        return True

    def after(self, state: State, tokens: Spelling, token: int) -> State | None:
        """None if the token breaks a rule."""
        return state

    def accepts(self, state: State, tokens: Spelling) -> bool:
        return True


class Constraints(Rules):
    def __init__(
        self,
        vocabulary: Vocabulary,
        required: Sequence[Sequence[str]] = (),
        forbidden: Sequence[re.Pattern[str]] = (),
        opening: str = "",
        slots: Sequence[Sequence[WordSet]] = (),
    ) -> None:
        """One form of each of `required` must appear. With `slots`, there is one word from each, in order."""
        self._vocabulary, self._phrases, self._forbidden, self._slots = vocabulary, required, forbidden, slots
        self._opening = tuple(vocabulary.spell(opening)) if opening else ()
        self._opening_words = self._spell_words(opening)
        self._forms = [[words for words in map(self._spell_words, forms) if all(words)] for forms in required]
        self._all = frozenset(range(len(required)))
        self._starting: dict[int, list[tuple[int, list[Spelling]]]] = {}
        for requirement, forms in enumerate(self._forms):
            for words in forms:
                self._starting.setdefault(words[0][0], []).append((requirement, words))
        self._room_for = cache(self._find_room)

    def satisfiable(self) -> bool:
        """Do the opening and the required phrases fit the slots?"""
        if not (all(self._forms) and self._fits(self._opening_words, 0) and self._room_for(self._all, 0)):
            return False
        state: State | None = State()
        for index, token in enumerate(self._opening):
            state = state and self.after(state, self._opening[:index], token)
        return state is not None

    def allowed(self, state: State, tokens: Spelling) -> np.ndarray | None:
        if len(tokens) < len(self._opening):
            return np.array([self._opening[len(tokens)]])
        if not self._slots:
            return None
        choices = [words.after(state.word) for words in self._slots[state.words - 1]] if state.words else []
        if self._word_is_whole(state):
            if state.words < len(self._slots):
                choices += [words.after(()) for words in self._slots[state.words]]
            else:
                choices.append(np.array([self._vocabulary.end_token]))
        return np.unique(np.concatenate(choices))

    def wanted(self, state: State) -> set[int]:
        unmet = self._all - state.held()
        starts = {words[0][0] for requirement in unmet for words in self._forms[requirement]}
        return starts | {match.rest[0] for match in state.matches if match.rest and match.requirement in unmet}

    def can_wait(self, state: State) -> bool:
        return self._room_for(self._all - state.held(), state.words + self._word_is_whole(state))

    def after(self, state: State, tokens: Spelling, token: int) -> State | None:
        if token == self._vocabulary.end_token:
            return state if self.accepts(state, tokens) else None
        starts_word = not tokens or self._vocabulary.starts_word(token)
        ends_word = starts_word or self._vocabulary.decode([token]).startswith(_CLOSING_MARKS)
        if not ends_word and len(tokens) == len(self._opening):
            return None
        text = self._vocabulary.decode((*tokens, token)) if self._forbidden else ""
        if self._is_forbidden(text):
            return None

        met = state.held() if ends_word else state.met
        matches = [m._replace(rest=m.rest[1:], done=m.done + 1) for m in state.matches if m.rest[:1] == (token,)]
        for requirement, words in self._starting.get(token, ()):
            if self._fits(words, state.words):
                matches.append(Match(requirement, sum(words, ())[1:], 1, state.words + len(words)))
        unmet = self._all - met
        viable = tuple(match for match in matches if match.requirement in unmet)
        word = (token,) if starts_word else (*state.word, token)
        reached = State(met, viable, state.words + starts_word, word)
        if not self._slots:
            return reached
        if self._forbidden and (self._rules_out_a_phrase(reached, text) or self._must_end_badly(reached, text)):
            return None
        return self._if_it_can_end(reached)

    def accepts(self, state: State, tokens: Spelling) -> bool:
        filled = not self._slots or (state.words == len(self._slots) and self._word_is_whole(state))
        return filled and len(tokens) >= len(self._opening) and state.held() == self._all

    def _is_forbidden(self, text: str) -> bool:
        return any(pattern.search(text) for pattern in self._forbidden)

    def _must_end_badly(self, state: State, text: str) -> bool:
        """Is every word that the slot offers with this beginning forbidden?"""
        endings = (ending for words in self._slots[state.words - 1] for ending in words.endings(state.word))
        return all(self._is_forbidden(text + self._vocabulary.decode(ending)) for ending in endings)

    def _rules_out_a_phrase(self, state: State, text: str) -> bool:
        """Would a phrase still to come be forbidden after `text`, even in the very last slots?"""
        free = len(self._slots) - state.words
        return any(
            all(self._is_forbidden(f"{text}{' _' * (free - len(form.split()))} {form}") for form in self._phrases[own])
            for own in self._all - state.met - {match.requirement for match in state.matches}
        )

    def _if_it_can_end(self, state: State) -> State | None:
        """A doomed hypothesis would take the place of one that can still fit the phrases in."""
        unmet = self._all - state.held()
        viable = tuple(m for m in state.matches if not m.rest or self._room_for(unmet - {m.requirement}, m.next_slot))
        if any(match.rest for match in viable) or self._room_for(unmet, state.words):
            return state._replace(matches=viable)
        return None

    def _find_room(self, unmet: frozenset[int], slot: int) -> bool:
        if not unmet or not self._slots:
            return True
        return slot < len(self._slots) and (
            self._room_for(unmet, slot + 1)
            or any(
                self._fits(words, slot) and self._room_for(unmet - {requirement}, slot + len(words))
                for requirement in unmet
                for words in self._forms[requirement]
            )
        )

    def _fits(self, words: Sequence[Spelling], slot: int) -> bool:
        if not self._slots:
            return True
        return slot + len(words) <= len(self._slots) and all(
            any(word in choices for choices in self._slots[place]) for place, word in enumerate(words, slot)
        )

    def _word_is_whole(self, state: State) -> bool:
        return not state.words or self._fits([state.word], state.words - 1)

    def _spell_words(self, phrase: str) -> list[Spelling]:
        return [tuple(self._vocabulary.spell(word)) for word in phrase.split()]
