"""Constrained search, on a toy vocabulary small enough to search by brute force."""

import itertools
import re

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.special import log_softmax

from core import ControlError, Decoding
from core.search import Step, search
from core.search.rules import Constraints
from core.search.vocabulary import WordSet

PIECES = ["", " a", " cat", " dog", "s", "cher"]
WORDS = ["a", "cat", "cats", "catcher", "dog", "dogs"]
EXHAUSTIVE = {"beams": 32, "length_penalty": 0, "block_repeats": False}
seeds = st.integers(0, 10**6)
phrases = st.lists(st.sampled_from(WORDS), min_size=1, max_size=2).map(" ".join)


class Pieces:
    end_token = 0

    def spell(self, phrase):
        return [PIECES.index(piece) for piece in re.findall("|".join(PIECES[1:]), f" {phrase}")]

    def decode(self, tokens):
        return "".join(PIECES[token] for token in tokens)

    def starts_word(self, token):
        return PIECES[token].startswith(" ")


def next_log_probs(seed, tokens):
    logits = 2 * np.random.default_rng([seed, len(tokens), *tokens]).normal(size=len(PIECES))
    logits[3] -= 20  # no plain search would ever write "dog"
    return log_softmax(logits)


class Toy:
    end_token = 0

    def __init__(self, *seeds):
        self.rows = [(seed, ()) for seed in seeds]

    def start(self):
        return Step(np.array([next_log_probs(*row) for row in self.rows]))

    def advance(self, parents, tokens):
        pairs = zip(parents, tokens.tolist(), strict=True)
        self.rows = [(self.rows[parent][0], (*self.rows[parent][1], token)) for parent, token in pairs]
        return self.start()


def rules(slots=(), **constraints):
    return Constraints(Pieces(), slots=[[WordSet(words, Pieces())] for words in slots], **constraints)


def written(seed, constraints, **decoding):
    (found,) = list(search(Toy(seed), Decoding(**decoding), [constraints]))[-1]
    return Pieces().decode(found.tokens).strip()


def holds(sentence, phrase):
    return f" {phrase} " in f" {sentence} "


def brute_force(seed, is_valid, max_tokens):
    def log_prob(tokens):
        return sum(next_log_probs(seed, tokens[:index])[token] for index, token in enumerate((*tokens, 0)))

    every = [tokens for n in range(max_tokens) for tokens in itertools.product(range(1, len(PIECES)), repeat=n + 1)]
    valid = [tokens for tokens in every if is_valid(Pieces().decode(tokens))]
    return Pieces().decode(max(valid, key=log_prob)).strip()


@given(seeds, st.lists(phrases, min_size=1, max_size=3), st.integers(1, 4), st.sampled_from([0, 1]))
def test_required_phrases_appear_as_whole_words(seed, required, beams, temperature):
    settings = {"beams": beams, "temperature": temperature, "max_tokens": 16, "block_repeats": False}
    sentence = written(seed, rules(required=[[phrase] for phrase in required]), **settings)
    assert all(holds(sentence, phrase) for phrase in required)


@given(seeds, st.sampled_from([[["dog"]], [["dog", "dogs"], ["cat"]], [["a dog"]], [["catcher"], ["dog"]]]))
def test_a_wide_beam_finds_the_constrained_optimum(seed, required):
    def is_valid(text):
        return all(any(f" {form} " in f"{text} " for form in forms) for forms in required)

    assert written(seed, rules(required=required), max_tokens=3, **EXHAUSTIVE) == brute_force(seed, is_valid, 3)


@given(seeds, st.integers(1, 5))
def test_no_constraints_is_plain_beam_search(seed, beams):
    (plain,) = list(search(Toy(seed), Decoding(beams=beams)))[-1]
    assert written(seed, rules(), beams=beams) == Pieces().decode(plain.tokens).strip()


@given(seeds, st.sampled_from(WORDS), phrases, st.sampled_from([0, 1]))
def test_a_banned_word_never_appears_and_the_opening_always_does(seed, banned, opening, temperature):
    constraints = rules(forbidden=[re.compile(rf"\b{banned}\b")], opening=opening)
    assume(constraints.satisfiable())
    sentence = written(seed, constraints, temperature=temperature)
    assert f"{sentence} ".startswith(f"{opening} ")
    assert not holds(sentence, banned)


@given(
    seeds,
    st.lists(st.sets(st.sampled_from(WORDS), min_size=2), min_size=1, max_size=4),
    st.lists(phrases, max_size=2),
    st.integers(1, 3),
)
def test_slots_are_filled_and_phrases_fitted_in_whenever_that_can_be_done(seed, slots, required, beams):
    constraints = rules(slots, required=[[phrase] for phrase in required])
    sentences = [" ".join(words) for words in itertools.product(*slots)]
    valid = [sentence for sentence in sentences if all(holds(sentence, phrase) for phrase in required)]
    if constraints.satisfiable():
        assert written(seed, constraints, beams=beams, block_repeats=False) in valid
    else:
        # Phrases are given words of their own, so only those that could share some are wrongly refused.
        assert not valid or set.intersection(*(set(phrase.split()) for phrase in required))


@given(seeds)
def test_neither_a_repeat_nor_a_ban_strands_a_caption_inside_a_word(seed):
    assert written(seed, rules([["a"], ["catcher"]] * 2), beams=1) == "a catcher a catcher"
    assert written(seed, rules([["catcher", "dog"]], forbidden=[re.compile(r"\bcatcher\b")]), beams=1) == "dog"


def test_each_photo_of_a_batch_has_its_own_rules():
    ways = [rules(required=[["dogs"]]), rules(opening="a catcher")]
    together = list(search(Toy(1, 2), Decoding(), ways))[-1]
    assert [Pieces().decode(found.tokens).strip() for found in together] == [written(1, ways[0]), written(2, ways[1])]


def test_a_length_limit_never_drops_a_control():
    with pytest.raises(ControlError, match="No caption of up to 2 tokens meets every control"):
        written(0, rules(required=[["dogs"], ["cat"]]), max_tokens=2)
