from functools import cache
from pathlib import Path

import pytest
import torch

from core.datasets import Sample
from core.papers.poetry import POETIC
from core.papers.poetry_lessons import Discriminate, Policy
from core.papers.poetry_pairs import paired_by_retrieval, stanzas
from core.training.heads.material import padded_texts
from tests.core.papers import world

NAME = "poetry"
ROOM = world.in_verse(world.room())
POEM = "happy dog\nsad grass\nand runs"


def tokens_of(*texts):
    return padded_texts([*map(world.VERSE.vocabulary.encode, texts)], "cpu")


@cache
def poet():
    head = world.teach(world.untrained(NAME), world.paper(NAME).stages[:3], ROOM)
    return world.teach(head, world.paper(NAME).stages[3:], ROOM, 1, 0.001)


def test_the_style_discriminator_puts_a_poem_above_random_lines_and_prose():
    texts = POEM, "sad grass\nand runs\nsad snow", "the dog\nis on\nthe grass"
    poem, *others = poet().style_critic(tokens_of(*texts)).softmax(dim=1)[:, POETIC]
    assert poem > 3 * max(others)


def test_the_photo_moves_the_pair_discriminator_and_never_the_style_one():
    whole = world.look(poet(), world.photo("dog", "grass"), world.photo("cow", "snow"))["whole"]
    own, other = poet().reward(whole, tokens_of(POEM, POEM), relevance_weight=1)
    assert own > 3 * other
    own, other = poet().reward(whole, tokens_of(POEM, POEM), relevance_weight=0)
    assert own == other


@pytest.mark.parametrize(
    ("weight", "critic", "matters"),
    [(0, "pair_critic", False), (1, "style_critic", False), (0.8, "pair_critic", True), (0.8, "style_critic", True)],
)
def test_at_either_end_of_lambda_the_other_discriminator_leaves_the_gradient_alone(weight, critic, matters):
    head, gradients = world.untrained(NAME), []
    for verdict in (head.pair_critic.verdict, head.style_critic.verdict):
        torch.nn.init.normal_(verdict.weight)
    policy = Policy(head, ROOM)
    policy.relevance_weight = weight
    for _ in range(2):
        torch.manual_seed(0)
        gradients += torch.autograd.grad(policy(ROOM.training.examples[:4])["policy"], head.gru.weight_hh)
        torch.nn.init.normal_(head.get_submodule(critic).verdict.weight)
    assert gradients[0].abs().max() > 0
    assert torch.equal(*gradients) != matters


def test_a_poem_is_written_in_lines_for_its_photo():
    (poem,) = world.captioner(NAME, poet()).write_together([world.order(world.photo("cow", "snow"))])
    assert (poem.text, poem.marked_line) == ("Happy cow\nSad snow\nAnd runs", "Happy cow / Sad snow / And runs")


def test_the_embedding_finds_photos_for_a_poem():
    found = Discriminate(poet(), ROOM)._retrieved()
    assert sum(ROOM.texts[photos[0]] == poem for poem, photos in zip(ROOM.texts, found, strict=True)) > 200


def test_stanzas_are_short_and_courteous_and_go_to_the_photo_that_they_are_about():
    sea, hound = "waves break\non the shore\nsalt and foam\nof the sea", "my old hound\nbarks and wags\nhis tail"
    assert stanzas(f"{sea}\n{hound}") == [sea, hound]
    assert stanzas("one line\nor two") == stanzas("an ugly\nman\nsits") == stanzas("so long " * 20 + "\na\nb") == []
    samples = [Sample(0, Path(), ("A dog runs in a yard",)), Sample(1, Path(), ("A surfer rides an ocean wave",))]
    poems = [sea, hound, "if only\nit were\nso", "what of it\nand why\nnot"]
    assert [own.captions for own in paired_by_retrieval(samples, poems, "cpu")] == [(hound,), (sea,)]
