import numpy as np
import pytest
import torch

from core.box import Box, Region
from core.images.boxes import overlaps
from core.metrics.dense import dense_figures, mean_ap
from core.papers.densecap import crops, moved
from tests.core.papers import world

LEFT, RIGHT = Box(0, 0, 0.4, 0.5), Box(0.6, 0.5, 1, 1)
TRUTH = [Region(LEFT, "a brown dog"), Region(LEFT._replace(right=0.42), "the puppy"), Region(RIGHT, "a red ball")]


def test_the_phrases_loss_reaches_the_box_as_finite_differences_say():
    head = world.untrained("densecap").double()
    memory = head.look({"patches": head.tensors(world.photo()[None])["patches"].double()})

    def loss(offsets):
        codes, _, _ = head.recognise(memory, moved(head.anchors[None, [1000]], offsets))
        features = head.unroll({"code": codes[0]}, world.DOG)["features"][0]
        return (head.word_out(features) @ head.embeddings.T).log_softmax(dim=1)[range(7), world.DOG[0]].sum()

    offsets = torch.tensor([[[0.03, -0.07, 0.11, 0.05]]], dtype=torch.double, requires_grad=True)
    assert torch.autograd.gradcheck(loss, offsets)
    assert torch.autograd.grad(loss(offsets), offsets)[0].abs().min() > 1e-5


def test_a_crop_reads_its_own_part_of_the_map():
    across = torch.arange(14.0).expand(1, 1, 14, 14)
    assert crops(across, torch.tensor([[[0.75, 0.25, 0.5, 0.25]]])).unique().tolist() == pytest.approx([*range(7, 14)])


def test_two_objects_get_their_own_boxes_and_phrases_and_a_box_follows_its_object():
    captioner = world.captioner(
        "densecap", world.teach(world.untrained("densecap"), world.paper("densecap").stages, world.room(), 16, 0.01)
    )
    for dog_at, cow_at in (0, 5), (2, 3):
        record = world.photo("dog", place=dog_at)
        record["patches"] += world.photo("cow", place=cow_at, seed=1)["patches"]
        (caption,) = captioner.write_together([world.order(record)])
        boxes = {region.phrase: region.box for region in reversed(caption.regions)}
        truths = np.array([world.box_at(dog_at), world.box_at(cow_at)])
        assert (overlaps(np.array([boxes["a dog"], boxes["a cow"]]), truths).diagonal() > 0.5).all()
        assert caption.text in ("A dog, a cow", "A cow, a dog")
        assert [word.box for word in caption.words[1::2]] == [boxes[own] for own in caption.text.lower().split(", ")]


def test_average_precision_counts_each_true_box_once_in_order_of_confidence():
    found = [Region(LEFT, "", 0.9), Region(LEFT, "", 0.8), Region(RIGHT, "", 0.7)]
    assert mean_ap([found], [TRUTH], by_phrase=False).value == pytest.approx((51 + 50 * 2 / 3) / 101)
    narrow = Region(RIGHT._replace(left=0.82), "")  # an overlap of 0.45 passes three thresholds of five
    assert mean_ap([[narrow]], [TRUTH], by_phrase=False).value == pytest.approx(3 / 5 * 51 / 101)


def test_mean_ap_needs_the_phrase_as_well_as_the_box(program):
    program("java")
    found = [Region(LEFT, "the puppy", 0.9), Region(RIGHT, "seven trombones", 0.8)]
    assert mean_ap([found], [TRUTH]).value == pytest.approx(51 / 101)


def test_without_java_the_boxes_alone_are_scored(monkeypatch):
    monkeypatch.setenv("PATH", "")
    figures = dense_figures([TRUTH[::2]], [TRUTH])
    assert {name: own.value for name, own in figures.items()} == {"AP of the boxes alone": 1}
