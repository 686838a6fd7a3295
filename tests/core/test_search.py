import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from core import Decoding, StudioError
from core.search import Step, search
from core.search.contrast import LARGEST_GAIN, STRENGTH, Contrasted

END, SIZE = 0, 4
seeds = st.integers(0, 10**6)


def random_model(photo, tokens):
    return log_softmax(2 * np.random.default_rng([photo, len(tokens), *tokens]).normal(size=SIZE))


class Toy:
    """Its attention spells out the history that it was computed from."""

    end_token = END

    def __init__(self, photos, model=random_model):
        self.rows, self.model = [(photo, ()) for photo in photos], model

    def start(self):
        log_probs = np.array([self.model(*row) for row in self.rows])
        return Step(log_probs, np.array([[[hash(row) % 10**9]] for row in self.rows]))

    def advance(self, parents, tokens):
        pairs = zip(parents, tokens.tolist(), strict=True)
        self.rows = [(self.rows[parent][0], (*self.rows[parent][1], token)) for parent, token in pairs]
        return self.start()


def result(photos, model=random_model, **settings):
    return list(search(Toy(photos, model), Decoding(**settings)))[-1]


def log_prob(photo, tokens):
    return sum(random_model(photo, tokens[:index])[token] for index, token in enumerate(tokens))


@given(seeds)
def test_a_beam_of_one_is_greedy(photo):
    tokens = (1 + int(random_model(photo, ())[1:].argmax()),)
    while len(tokens) < 8 and (token := int(random_model(photo, tokens).argmax())) != END:
        tokens += (token,)
    assert result([photo], beams=1, max_tokens=8, block_repeats=False)[0].tokens == tokens


@given(seeds)
def test_a_wide_beam_finds_the_likeliest_sentence(photo):
    sentences = [words for length in (1, 2) for words in itertools.product(range(1, SIZE), repeat=length)]
    best = max(sentences, key=lambda words: log_prob(photo, (*words, END)))
    (found,) = result([photo], beams=32, max_tokens=2, length_penalty=0)
    assert (found.tokens, found.finished) == (best, True)
    assert found.log_prob == pytest.approx(log_prob(photo, (*best, END)))


@given(st.lists(seeds, min_size=2, max_size=5), st.integers(1, 5), st.sampled_from([0, 1]))
def test_a_batch_agrees_with_its_photos_alone(photos, beams, temperature):
    settings = {"beams": beams, "temperature": temperature, "max_tokens": 7}
    assert result(photos, **settings) == [result([photo], **settings)[0] for photo in photos]


@given(seeds, st.integers(1, 5))
def test_maps_and_probabilities_follow_their_tokens_through_reordering(photo, beams):
    (found,) = result([photo], beams=beams, length_penalty=2, max_tokens=9)
    histories = [found.tokens[:index] for index in range(len(found.tokens))]
    assert [heat.item() for heat in found.attention] == [hash((photo, history)) % 10**9 for history in histories]
    assert sum(found.token_log_probs) == pytest.approx(log_prob(photo, found.tokens))


def never_ending(photo, tokens):
    return np.array([-np.inf, *random_model(photo, tokens[-1:])[1:]])


@pytest.mark.parametrize("settings", [{"beams": 1}, {"beams": 3}, {"temperature": 1}])
def test_a_model_that_never_ends_gives_its_best_partial_caption(settings):
    (found,) = result([1], never_ending, max_tokens=6, **settings)
    assert (len(found.tokens), len(found.attention), found.finished) == (6, 6, False)


@given(seeds, st.integers(1, 4), st.sampled_from([0, 0.5]))
def test_no_trigram_occurs_twice(photo, beams, temperature):
    def most_repeats(block):
        tokens = result([photo], never_ending, beams=beams, temperature=temperature, block_repeats=block)[0].tokens
        return max(Counter(zip(tokens, tokens[1:], tokens[2:], strict=False)).values())

    assert most_repeats(True) == 1 < most_repeats(False)


def test_a_caption_is_never_empty():
    (found,) = result([0], lambda *_: np.log([0.97, 0.01, 0.015, 0.005]))
    assert (found.tokens, found.finished) == ((2,), True)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"temperature": 1}, [0.6, 0.3, 0.1]),
        ({"temperature": 0.5}, [36 / 46, 9 / 46, 1 / 46]),
        ({"temperature": 1, "top_p": 0.8}, [2 / 3, 1 / 3, 0]),
    ],
)
def test_samples_follow_the_distribution(settings, expected):
    def model(*_):
        return np.log([0.5, 0.3, 0.15, 0.05])

    firsts = Counter(result([0], model, max_tokens=1, seed=seed, **settings)[0].tokens[0] for seed in range(1500))
    assert [firsts[token] / 1500 for token in (1, 2, 3)] == pytest.approx(expected, abs=0.035)


@pytest.mark.parametrize("setting", [{"beams": 0}, {"max_tokens": 10**6}, {"temperature": float("nan")}, {"top_p": 2}])
def test_a_setting_out_of_range_is_named(setting):
    with pytest.raises(StudioError, match=f"{next(iter(setting))} must be from"):
        Decoding(**setting)


@given(seeds, st.integers(1, 4))
def test_contrast_sets_each_beam_against_its_own_twin(photo, beams):
    def guided(photo, tokens):
        own, without = random_model(photo, tokens), random_model(photo + 1, tokens)
        return log_softmax(own + STRENGTH * np.minimum(own - without, LARGEST_GAIN))

    stepper = Contrasted(Toy([photo, 5, 7, photo + 1, 8]), [True, False, True])
    found = list(search(stepper, Decoding(beams, max_tokens=6)))[-1]
    expected = [
        result([own], model, beams=beams, max_tokens=6)[0]
        for own, model in ((photo, guided), (5, random_model), (7, guided))
    ]
    assert [own.tokens for own in found] == [own.tokens for own in expected]
    assert [own.log_prob for own in found] == pytest.approx([own.log_prob for own in expected])
