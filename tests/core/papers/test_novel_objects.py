"""The proofs of the Novel Object Captioner, Neural Baby Talk and guiding objects."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch

from core import ControlError, Decoding, Steering, load
from core.datasets import Sample
from core.metrics.novel import mention_f1
from core.models.heads.head import GATE, PLACE, at
from core.papers import noc
from core.papers.baby_talk import POINTER
from core.papers.cgo import SEQUENCE
from core.training.heads.material import Material
from tests.core.papers import world
from tests.core.papers.world import chances, greedy, look, photo, room, teach, token, tokens_of, untrained


@cache
def without_horses():
    material = room().training
    withheld = frozenset(number for number, sample in enumerate(material.samples) if "horse" in sample.boxes)
    return replace(room(), training=replace(material, withheld=withheld))


def horse_f1(head):
    unseen = world.material(60, seed=1)
    named = [caption.split() for caption in greedy(head, head.remember(unseen.views))]
    return mention_f1(named, [sample.boxes for sample in unseen.samples], ["horse"]).overall


def test_the_f1_of_mentions_is_a_mean_over_classes():
    named, wanted = [{"bus"}, {"bus"}, set(), {"kite"}], [{"bus"}, set(), {"bus"}, {"kite", "bus"}]
    assert mention_f1(named, wanted, ["bus", "kite"]).overall == pytest.approx((2 / 5 + 1) / 2)


def test_in_noc_two_photos_differ_by_the_same_logits_after_any_prefix():
    head = untrained("noc")
    gaps = chances(head, look(head, photo("dog"))).log() - chances(head, look(head, photo("cow"))).log()
    gaps = gaps - gaps[:, :1]
    assert gaps.abs().max() > 0.1
    assert torch.allclose(gaps, gaps[:1].expand_as(gaps), atol=1e-4)


def test_noc_names_an_unpaired_object_only_through_its_other_two_losses(monkeypatch):
    stages = world.paper("noc").stages
    assert horse_f1(teach(untrained("noc"), stages, without_horses())) > 0.5
    monkeypatch.setattr(noc, "LABEL_WEIGHT", 0)
    monkeypatch.setattr(noc, "TEXT_WEIGHT", 0)
    assert horse_f1(teach(untrained("noc"), stages, without_horses())) < 0.1


def test_a_slot_has_a_box_and_takes_its_word_from_the_detections_label():
    head, scene = teach(untrained("baby-talk"), world.paper("baby-talk").stages, without_horses(), 5), photo(place=4)
    (caption,) = greedy(head, look(head, scene))
    assert caption.split()[1] == "dog"
    assert head.explain(look(head, scene), tokens_of(caption))[PLACE].tolist() == [[-1, 4, -1, -1, -1, -1, -1]]
    scene["detected"][4, 0] = world.CLASSES["horse"]
    assert greedy(head, look(head, scene))[0].split()[1] == "horse"


def test_with_no_detection_the_sentinel_takes_everything():
    head, scene = untrained("baby-talk"), photo()
    assert chances(head, look(head, scene)).sum(dim=1).tolist() == pytest.approx([1] * 7)
    scene["detected"] = 0
    trace = head.explain(look(head, scene), tokens_of("a dog runs"))
    assert not trace[POINTER][..., -1].any()
    assert not trace[GATE].any()
    assert (trace[PLACE] == -1).all()


@pytest.fixture(scope="module")
def guided(examples):
    captioner = load("cgo", "cpu")
    order = captioner.order(examples["photographer"])
    return lambda *objects, decoding=None, **more: captioner.write_together(
        [order.steered(objects=objects, **more)], decoding
    )[0]


@pytest.mark.parametrize("phrase", ["man", "tripod", "quokka", "wrought iron gazebo", "R2-D2", "man's", "kneeling"])
def test_any_guiding_phrase_appears_and_the_sentence_grows_outward_from_it(guided, phrase):
    words = guided(phrase).words
    assert " ".join(word.text for word in words if word.turn == 0).lower() == phrase.lower()
    left, count = [word.turn for word in words].index(0), len(phrase.split())
    assert [word.turn for word in words] == [
        *range(left, 0, -1),
        *[0] * count,
        *range(left + 1, len(words) - count + 1),
    ]


def test_a_novel_word_gets_the_left_and_right_parts_of_its_stand_in(guided):
    stand_in = load("cgo", "cpu")._read_as("videographer", "NOUN", Steering())
    novel, known = guided("videographer"), guided(stand_in)
    assert stand_in != "videographer"
    assert novel.text.replace("videographer", stand_in) == known.text
    assert [word.probability for word in novel.words] == [word.probability for word in known.words]


def test_the_guiding_words_place_varies(guided):
    assert len({[word.turn for word in guided(own).words].index(0) for own in ("man", "camera", "grass")}) > 1


def test_cgo_keeps_the_other_controls_on_both_sides(guided):
    words = set(guided("camera", "quokka", "coat", banned=["a", "man"]).text.lower().split())
    assert "quokka" in words
    assert words & {"camera", "cameras"}
    assert words & {"coat", "coats"}
    assert not words & {"a", "man", "men"}
    assert "grass" in guided("grass", decoding=Decoding(temperature=1)).text.lower()
    with pytest.raises(ControlError, match="spell 'theremin'"):
        guided("quokka", "theremin")
    with pytest.raises(ControlError, match="'quokka' is required, but 'quokka' is banned"):
        guided("quokka", banned=["quokka"])


def test_an_object_in_the_sequence_stays_out_of_the_left_part_and_the_right_part_never_hears_of_it():
    samples = [Sample(number, Path(), ("a dog and a cat", "a cat and a dog")) for number in range(32)]
    pairs = Material(samples, np.stack([photo(seed=number) for number in range(32)]), world.BASIS.vocabulary)
    head = teach(untrained("cgo"), world.paper("cgo").stages[2:], replace(room(), training=pairs), epochs=6)

    def cat_on_the_left(*sequence):
        memory = look(head.left, photo()) | {SEQUENCE: torch.tensor([sequence], dtype=torch.long)}
        steps = head.left.log_probs(at(head.left.unroll(memory, tokens := tokens_of("dog a and cat")), 0))
        return steps[range(1, 4), tokens[0, 1:4]].sum().exp()

    assert cat_on_the_left(token("cat")) < 0.1 < 0.5 < cat_on_the_left()
    memory = look(head, photo())
    assert torch.equal(chances(head, memory), chances(head, memory | {SEQUENCE: torch.tensor([[token("cat")]])}))
