from collections import deque

import torch

from core import Decoding
from core.models.heads.head import up_to_end
from core.papers.embedding_reward import ActorCritic, shortfalls
from core.search import search
from core.training.heads.sampling import FREE, write_freely
from tests.core.papers import world

NAME = "embedding-reward"


def test_at_a_lambda_of_one_the_search_is_plain_and_below_it_a_value_changes_the_winner(monkeypatch):
    captioner, orders = world.captioner(NAME, world.trained(NAME)), [world.order(world.photo("dog"))]
    (plain,) = deque(search(captioner.stepper(orders), Decoding()), maxlen=1)[0]
    monkeypatch.setattr(captioner.head.value, "ahead", lambda _, __, words: 20.0 * (words == world.token("cow")))
    (ahead,) = captioner.write_together(orders)
    captioner.policy_weight = 1
    assert captioner.write_together(orders)[0].text == captioner.as_caption(plain, orders[0]).text
    assert ("dog" in captioner.as_caption(plain, orders[0]).text, "cow" in ahead.text) == (True, True)
    assert next(word.probability for word in ahead.words if word.text.lower() == "cow") < 0.5  # the policy's own


def test_looking_ahead_values_the_longer_prefix():
    head, words = world.trained(NAME), torch.tensor([[world.token("grass"), world.token("snow")]])
    whole = world.look(head, world.photo())["whole"]
    read = head.value(whole.expand(2, -1), world.tokens_of("a dog runs on the grass", "a dog runs on the snow"))
    assert torch.allclose(head.value.ahead(whole, world.DOG[:, :5], words)[0], read[:, 6], atol=1e-5)


def test_the_reward_ranks_pairs_with_no_reference_and_the_value_closes_in_on_it():
    head, unseen = world.trained(NAME), world.material(64, seed=1)
    memory = head.remember(unseen.views)
    own = world.tokens_of(*(sample.captions[0] for sample in unseen.samples))
    differs = (own != own.roll(1, 0)).any(dim=1)
    beaten = head.reward(memory["whole"], own) > head.reward(memory["whole"], own.roll(1, 0))
    assert beaten[differs].float().mean() > 0.9

    torch.manual_seed(0)
    head = world.teach(world.untrained(NAME), world.paper(NAME).stages[:2], world.room(), epochs=2)
    head = world.teach(head, world.paper(NAME).stages[2:3], world.room(), epochs=16)
    tokens = write_freely(head, head.remember(unseen.views), 256, 0.7)
    errors = shortfalls(head, memory, tokens).square()
    assert errors[range(256), up_to_end(tokens).sum(dim=1)].mean() < 0.8 * errors[:, 0].mean()


def test_the_curriculum_hands_the_words_over_to_the_reward():
    lesson, batch = ActorCritic(world.untrained(NAME), world.room()), world.room().training.examples[:4]
    assert lesson(batch).keys() == {"policy", "value", "words"}
    lesson.progress = 0.99
    assert lesson(batch).keys() == {"policy", "value"}


def test_free_writing_goes_on_from_the_given_words():
    head, given = world.trained(NAME), world.tokens_of("the cow is", "the cow is")
    given[0, 3] = FREE
    written = world.room().training.texts(write_freely(head, world.look(head, world.photo()), 2, given=given))
    assert (written[0][:17], written[1]) == ("the cow is on the", "the cow is")
