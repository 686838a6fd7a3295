"""CompCap's proofs, on the shipped weights, and its controls."""

import re

import pytest

from core import Decoding, Steering, StudioError, load
from core.grammar.chunks import noun_phrases
from core.grammar.tagger import shipped_tagger


@pytest.fixture(scope="module")
def compcap():
    return load("compcap", "cpu")


@pytest.fixture(scope="module")
def order(compcap, examples):
    return compcap.order(examples["photographer"])


def leaves(caption, phrase):
    if not phrase.parts:
        return [" ".join(word.text.lower() for word in caption.words[phrase.start : phrase.stop])]
    left, right = phrase.parts
    assert phrase.start == left.start < left.stop <= right.start < right.stop == phrase.stop
    return leaves(caption, left) + leaves(caption, right)


@pytest.mark.parametrize(
    ("sentence", "phrases"),
    [
        ("a black and white dog runs in front of two small children", ["a black and white dog", "two small children"]),
        ("a man and a woman hold a tennis ball in their hands", ["a man", "a woman", "a tennis ball", "their hands"]),
        ("running quickly", []),
    ],
)
def test_noun_phrases_are_the_smallest_ones(sentence, phrases):
    words = sentence.split()
    assert [" ".join(words[span]) for span in noun_phrases(words, shipped_tagger().tag(sentence))] == phrases


def test_a_caption_is_a_binary_tree_over_phrases_of_its_pool(compcap, examples):
    for caption in map(compcap.caption, examples.values()):
        used = leaves(caption, caption.tree)
        assert (caption.tree.start, caption.tree.stop) == (0, len(caption.words))
        assert 2 <= len(set(used)) == len(used)
        assert set(used) <= dict(caption.concepts).keys()
        assert len({phrase.split()[-1] for phrase, _ in caption.concepts}) == 7


def test_a_phrase_that_leaves_the_pool_is_never_a_leaf(compcap, order, monkeypatch):
    (before,), pool = compcap.write_together([order]), compcap.pool
    gone = leaves(before, before.tree)[0]
    monkeypatch.setattr(
        compcap, "pool", lambda *given: [own for own in pool(*given) if own.tokens != spell(compcap, gone)]
    )
    (after,) = compcap.write_together([order])
    assert gone not in leaves(after, after.tree)


def spell(compcap, text):
    return tuple(compcap.vocabulary.spell(text))


def test_order_decides_the_connector_and_a_fragment_is_incomplete(compcap, order):
    head, memory = compcap.head, compcap.remember([order])
    pair = [spell(compcap, "a man"), spell(compcap, "a black jacket")]
    onward, swapped = head.connections(head.as_left(memory, pair), head.as_right(memory, pair[::-1])).argmax(dim=1)
    assert compcap.vocabulary.decode(head.connectors[onward]) in (" in", " wearing")
    assert swapped != onward
    fragment, whole = head.completeness(
        memory, [spell(compcap, own) for own in ("a dog on", "a dog runs on the grass")]
    )
    assert fragment < 0 < whole


@pytest.mark.parametrize("decoding", [Decoding(), Decoding(beams=1), Decoding(temperature=2, seed=3)])
@pytest.mark.parametrize(
    ("controls", "pattern"),
    [
        ({"objects": ["horse", "red hat", "umbrella"]}, r"(?=.*\bhorse)(?=.*red hat)(?=.*umbrella)"),
        ({"opening": "A young", "objects": ["young"], "banned": ["in", "a man"]}, r"A young (?!.*\b(in|a man)\b)"),
        ({"opening": "The dog's ball", "objects": ["swim"]}, r"The dog's ball .*\bsw[iau]m"),
        ({"banned": ["a", "the"]}, r"(?i)(?!.*\b(a|the)\b)"),
    ],
)
def test_composition_obeys_the_controls(compcap, order, controls, pattern, decoding):
    (caption,) = compcap.write_together([order.steered(**controls)], decoding)
    assert re.match(pattern, caption.text)
    assert set(leaves(caption, caption.tree)) <= dict(caption.concepts).keys()


def test_sampling_varies_with_the_seed_alone(compcap, order):
    texts = [compcap.write_together([order], Decoding(temperature=1, seed=seed))[0].text for seed in (0, 0, 1, 2)]
    assert texts[0] == texts[1]
    assert len(set(texts)) > 1


def test_controls_that_cannot_fit_are_refused(compcap, order):
    with pytest.raises(StudioError, match="up to 2 tokens"):
        compcap.write_together([order.steered(objects=["horse", "red hat"])], Decoding(max_tokens=2))
    with pytest.raises(StudioError, match="cannot be steered by template"):
        compcap.check(Steering(template="DET NOUN"))
