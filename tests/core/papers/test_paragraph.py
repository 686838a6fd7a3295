from pathlib import Path

import pytest
import torch

from core import Decoding
from core.datasets import Sample
from core.papers.paragraph import MOST_SENTENCES, as_paragraphs, sentences_of
from tests.core.papers import world

NAME = "paragraph"


def written(captioner, decoding=None, **controls):
    return sentences_of(captioner.write_together([world.order(world.photo(), **controls)], decoding)[0].text)


def test_a_sentence_depends_on_its_topic_and_not_on_the_sentence_before(monkeypatch):
    head = world.trained(NAME)
    topics, stops = head.plan(world.look(head, world.photo()))
    second = "the dog is on the grass"
    own, changed = (
        head.unroll({"topic": topics[0, :2]}, world.tokens_of(first, second))["features"]
        for first in ("a dog runs on the grass", "a cow is on the snow")
    )
    assert torch.equal(own[1], changed[1])
    assert not torch.equal(own[0], changed[0])

    captioner, free = world.captioner(NAME, head), Decoding(block_repeats=False)
    in_order = written(captioner, free)
    assert [sentence.split()[:3:2] for sentence in in_order] == [["A", "runs"], ["The", "is"]]
    monkeypatch.setattr(captioner.head, "plan", lambda _: (topics[:, [1, 0]], stops))
    assert written(captioner, free) == in_order[::-1]


@pytest.mark.parametrize(("bias", "count"), [(50, 1), (-50, MOST_SENTENCES)])
def test_the_stop_head_alone_sets_the_number_of_sentences_and_none_is_repeated(bias, count):
    captioner = world.captioner(NAME, world.trained(NAME))
    captioner.head.stop.bias += bias
    assert len(set(written(captioner, Decoding(block_repeats=False)))) == count
    words = [sentence.lower().rstrip(".").split() for sentence in written(captioner)]
    triples = [tuple(own[start : start + 3]) for own in words for start in range(len(own) - 2)]
    assert (len(words), len(triples)) == (count, len(set(triples)))


def test_a_repeated_region_changes_nothing():
    head = world.untrained(NAME)
    views = head.tensors(world.photo()[None])
    repeated = views | {name: views[name][:, [0, 0, *range(world.REGIONS)]] for name in ("regions", "boxes")}
    assert torch.allclose(head.look(views)["pooled"], head.look(repeated)["pooled"], atol=1e-6)


def test_an_object_goes_into_the_first_sentence_and_a_ban_holds_for_all():
    first, *others = written(world.captioner(NAME, world.trained(NAME)), objects=["cow"], banned=["grass"])
    assert others
    assert ("cow" in first, "grass" in " ".join([first, *others])) == (True, False)


def test_a_paragraph_is_the_datasets_own_or_is_built_from_the_captions_that_differ():
    captions = "A St. Bernard runs on wet grass", "A dog runs on grass .", "A dog runs on the grass", "Red ball in air"
    samples = [Sample(0, Path(), captions), Sample(1, Path(), ("A bus is red. it has 2 doors.  A man waits by it.",))]
    built, given = as_paragraphs(samples)
    assert built.captions == (captions[1], captions[3], captions[0])
    assert given.captions == ("A bus is red.", "it has 2 doors.", "A man waits by it.")
