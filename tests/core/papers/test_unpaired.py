"""`show-adapt-tell` and `unsupervised`."""

from copy import deepcopy
from dataclasses import replace
from functools import cache

import pytest
import torch

from core import Decoding
from core.papers.show_adapt_tell import TARGET
from core.papers.unsupervised import detected_concepts
from core.papers.unsupervised_lessons import Contest, noised
from core.training.heads.sampling import write_freely
from tests.core.papers import world

SAT = "show-adapt-tell"
UNSEEN = world.material(64, seed=1)


@cache
def adapted(stages):
    """The source mostly says "runs", and the target always "is"."""
    room = world.suited(SAT, world.room())
    samples = [replace(own, captions=own.captions[: 1 + (own.id % 4 == 0)]) for own in room.training.samples]
    room = replace(room, training=replace(room.training, samples=samples))
    if stages == 1:
        return world.teach(world.untrained(SAT), world.paper(SAT).stages[:1], room, epochs=16)
    head = world.untrained(SAT)
    head.load_state_dict(adapted(stages - 1).state_dict())
    return world.teach(head, world.paper(SAT).stages[stages - 1 : stages], room, *[(16,), (4, 0.004)][stages - 2])


def test_adaptation_moves_to_the_targets_words_with_no_pair_of_the_target():
    before, after = (world.greedy(head, head.remember(UNSEEN.views)) for head in (adapted(1), adapted(3)))
    assert sum(" is " in text for text in before) < 16
    assert sum(" is " in text for text in after) > 48


def test_each_critic_fails_its_own_kind_of_caption():
    head = adapted(2)
    whole = world.look(head, world.photo("dog", "grass"))["whole"].expand(3, -1)
    tokens = world.tokens_of("the dog is on the grass", "the cow is on the snow", "a dog runs on the grass")
    in_domain, paired = (
        head.domain_critic(tokens).softmax(1)[:, TARGET],
        head.pair_critic(whole, tokens).softmax(1)[:, 0],
    )
    assert paired[1] < 0.3 * min(paired[0], paired[2])
    assert in_domain[2] < 0.3 * min(in_domain[0], in_domain[1])
    right, *wrong = head.reward(whole, tokens)
    assert max(wrong) < 0.3 * right


@pytest.mark.parametrize(("gap", "first_word"), [(1.0, "The"), (0.0, "A")])
def test_planning_takes_the_runner_up_only_when_it_is_close_and_earns_more(gap, first_word, monkeypatch):
    monkeypatch.setattr("core.papers.show_adapt_tell.CLOSE", gap)
    captioner = world.captioner(SAT, adapted(2))
    assert captioner.write_together([world.order(world.photo())], Decoding(beams=1))[0].words[0].text == first_word


@cache
def started():
    room = world.suited("unsupervised", world.room())
    return world.teach(world.untrained("unsupervised"), world.paper("unsupervised").stages[:3:2], room)


def naming_their_animal(head):
    texts = world.greedy(head, head.remember(UNSEEN.views))
    return sum(
        set(text.split()) & set(world.ANIMALS) == set(own.boxes)
        for text, own in zip(texts, UNSEEN.samples, strict=True)
    )


def test_with_no_caption_it_names_its_photos_concepts_and_by_the_adversary_alone_it_does_not(monkeypatch):
    room, stages = world.suited("unsupervised", world.room()), world.paper("unsupervised").stages
    assert not any(sample.captions or sample.boxes for sample in room.training.samples)
    assert naming_their_animal(world.teach(deepcopy(started()), stages[3:], room, 1, 0.001)) > 56
    monkeypatch.setattr(Contest, "concept_weight", 0)
    monkeypatch.setattr(Contest, "photo_weight", 0)
    with_drafts = Contest.forward
    monkeypatch.setattr(Contest, "forward", lambda *given: with_drafts(*given) | {"words": torch.zeros(())})
    assert naming_their_animal(world.teach(world.untrained("unsupervised"), stages[3:], room, 4)) < 28


def test_a_detected_concept_pays_once_and_earlier_words_share_in_it():
    head = world.untrained("unsupervised")
    contest, memory = Contest(head, world.room()), world.look(head, *[world.photo("dog")] * 3)
    contest.adversarial_weight = contest.photo_weight = 0
    earned = contest.returns(memory, world.tokens_of("a dog is", "a dog dog", "a cow is"))
    paid = contest.concept_weight * detected_concepts(memory).max().item()
    assert earned[0].tolist() == earned[1].tolist() == pytest.approx([0.9 * paid, paid, 0, 0])
    assert paid > 0 == earned[2].abs().sum()


def test_agreement_turns_drafts_to_what_the_corpus_most_often_says_of_the_concepts():
    room = world.suited("unsupervised", world.room())
    room = replace(
        room, texts=[own if number % 4 else world.DOG[0, :-1].tolist() for number, own in enumerate(room.texts)]
    )
    head = world.teach(deepcopy(started()), world.paper("unsupervised").stages[1:2], room, 3, 0.01)
    told = head.drafter.told(head.named(world.tokens_of("dog", "cow")).amax(dim=1))
    dog, cow = UNSEEN.texts(write_freely(head.drafter, told, 2))
    assert (dog, cow.split()[:3]) == ("a dog runs on the grass", ["the", "cow", "is"])


def test_the_generator_restores_a_noised_sentence_from_the_discriminators_code():
    head = started()
    texts = [sample.captions[1] for sample in UNSEEN.samples]
    noisy = noised(world.tokens_of(*texts))
    restored = UNSEEN.texts(write_freely(head, {"code": head.discriminator(noisy)[1]}, len(texts)))
    assert not torch.equal(noisy, world.tokens_of(*texts))
    assert sum(own.split()[:3] == text.split()[:3] for own, text in zip(restored, texts, strict=True)) > 48
