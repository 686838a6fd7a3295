"""The proofs of captioning guided by part of speech, and of its convolutional decoder."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from core import Decoding, Steering, load, template_of
from core.grammar.medoids import medoid_templates, numbered
from core.metrics.diversity import mutual_bleu
from core.models.heads.convolutions import KERNEL, LAYERS, MaskedConvolutions
from core.papers.pos import Jointly, Separately
from core.search import all_beams
from tests.core.papers.world import room, untrained


@pytest.fixture(scope="module", params=["pos", "pos-joint"])
def captioner(request):
    return load(request.param, "cpu")


@pytest.fixture(scope="module")
def order(captioner, examples):
    return captioner.order(examples["photographer"])


def test_a_caption_is_nearer_to_its_own_template_than_to_the_others(captioner, order):
    templates = captioner.templates_for(order)[:20]
    captions = captioner.inspired_by(templates, [order] * 20, Decoding(beams=1))
    written = numbered([template_of(own.text).split() for own in captions])
    distances = (written[:, None] != numbered([own.split() for own, _ in templates])).sum(axis=2)
    assert distances.diagonal().mean() < 0.6 * distances[~np.eye(20, dtype=bool)].mean()


def test_more_adjectives_in_the_template_bring_more_with_nothing_enforced(captioner, order):
    templates = ["DET NOUN AUX VERB ADP DET NOUN", "DET ADJ NOUN ADP DET ADJ NOUN VERB ADP DET ADJ NOUN"]
    plain, rich = captioner.inspired_by([(own, 1) for own in templates], [order] * 2, Decoding(beams=1))
    assert template_of(rich.text).count("ADJ") > template_of(plain.text).count("ADJ")
    assert rich.words[0].tag is None


def test_templates_vary_more_than_a_beam_as_wide(captioner, order, examples):
    varied = [caption.text for caption in captioner.captions(examples["photographer"], 10)]
    (beam,) = all_beams(captioner.stepper([order]), Decoding(beams=10))
    assert len(set(varied)) == 10
    assert varied[0] == captioner.caption(examples["photographer"]).text
    assert mutual_bleu(varied) < mutual_bleu([captioner.as_caption(own, order).text for own in beam])


def test_the_templates_on_offer_are_the_predicted_ones_and_others_keep_the_users_controls(captioner, order, examples):
    offered = captioner.suggest_templates(examples["photographer"], 3)
    assert [own.steering.template for own in offered] == [own for own, _ in captioner.templates_for(order)[:3]]
    assert all(
        "ball" in own.text.lower() for own in captioner.captions(examples["photographer"], 3, Steering(["ball"]))
    )


@settings(max_examples=20)
@given(st.lists(st.lists(st.sampled_from(["DET", "NOUN", "VERB"]), min_size=1, max_size=6).map(tuple), min_size=1))
def test_every_medoid_is_a_template_of_the_data(templates):
    medoids = medoid_templates(templates, tuple, 3)
    assert 1 <= len(medoids) <= 3
    assert set(medoids) <= set(templates)


def test_medoids_are_the_middles_of_their_clusters():
    short, long = ("DET", "NOUN", "VERB"), ("NUM", "ADJ", "ADJ", "NOUN", "ADP", "DET", "NOUN")
    strays = [(*middle[:place], "ADV", *middle[place + 1 :]) for middle in (short, long) for place in range(3)]
    assert set(medoid_templates([*strays, short, long], tuple, 2)) == {short, long}


@pytest.mark.parametrize("objective", [Separately, Jointly])
def test_the_caption_loss_reaches_the_classifier_only_in_joint_training(objective):
    head = untrained("pos").train()
    objective(head, room())(room().training.examples[:4])["words"].backward()
    gradient = head.classifier[-1].weight.grad
    assert (gradient is not None and bool(gradient.any())) == (objective is Jointly)


def test_draws_follow_the_classifier_and_the_nearest_is_kept():
    objective, distances = Jointly(untrained("pos-joint"), room()), torch.tensor([[5, 2, 0]] * 200)
    drawn = objective.draw(torch.tensor([[0.8, 0.2, 1e-12]] * 200).log())
    assert (drawn.argmax(dim=2) == 1).float().mean() == pytest.approx(0.2, abs=0.02)
    assert objective.nearest(drawn, distances).tolist() == [[0, 1, 0]] * 200


def test_a_convolution_sees_exactly_its_window():
    torch.manual_seed(0)
    decoder, inputs = MaskedConvolutions(8).eval(), torch.randn(1, 20, 8, requires_grad=True)
    decoder(inputs, decoder.blank(inputs), torch.randn(1, 3, 8))[0][0, 15].sum().backward()
    assert inputs.grad[0].any(dim=1).nonzero()[:, 0].tolist() == list(range(15 - LAYERS * (KERNEL - 1), 16))
