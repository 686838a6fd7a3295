"""The proofs of self-critical training, scheduled sampling and professor forcing."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from core.datasets import Sample
from core.models.heads.head import FEATURES, MOST_STEPS
from core.models.heads.words import UNKNOWN
from core.papers.professor_forcing import ProfessorForcing
from core.papers.scheduled_sampling import ScheduledSampling, true_share
from core.training.heads import policy
from core.training.heads.material import Material
from core.training.heads.objectives import CrossEntropy
from core.training.heads.policy import SelfCritical
from core.training.heads.sampling import draw
from tests.core.papers import world
from tests.core.papers.world import depends, look, photo, random_state, room, tokens_of, untrained, word


def batch(count=4):
    return room().training.examples[:count]


def gradient(objective, examples):
    torch.manual_seed(0)
    weights = list(objective.head.parameters())
    return torch.cat([own.flatten() for own in torch.autograd.grad(sum(objective(examples).values()), weights)])


def self_critical(reward):
    return SelfCritical(
        untrained("scst-fc"), replace(room(), reward=lambda captions, _: np.array([*map(reward, captions)]))
    )


def test_the_self_critical_gradient_is_zero_on_a_tie_and_ignores_a_constant():
    assert not gradient(self_critical(lambda caption: 0.7), batch()).any()
    plain, raised = (gradient(self_critical(lambda text, more=more: len(text) + more), batch()) for more in (0, 50))
    assert plain.any()
    assert torch.equal(plain, raised)


def test_a_word_that_is_never_drawn_gets_no_self_critical_gradient():
    objective = self_critical(len)
    objective(batch())["policy"].backward()
    sizes = objective.head.word_bias.grad.abs()
    assert sizes[UNKNOWN] < 1e-4 * sizes.max()


@pytest.mark.parametrize("earned", [1, -1])
def test_a_step_makes_a_sample_likelier_if_it_beats_the_greedy_caption(earned, monkeypatch):
    monkeypatch.setattr(policy, "SAMPLES_OF_A_PHOTO", 1)
    head, written = untrained("scst-fc"), []

    def reward(captions, samples):
        written.extend(captions)
        return np.array([earned, 0])

    def likelihood():
        tokens = tokens_of(written[0])[:, :MOST_STEPS]
        return policy.caption_log_probs(
            head, head.remember(room().training.views[:1]), tokens, SelfCritical.temperature
        )

    SelfCritical(head, replace(room(), reward=reward))(batch(1))["policy"].backward()
    before = likelihood()
    torch.optim.SGD(head.parameters(), 1e-4).step()
    assert earned * (likelihood() - before) > 0


@pytest.mark.parametrize(("name", "everywhere"), [("scst-att2in", False), ("scst-att2all", True)])
def test_attended_features_reach_the_gates_in_att2all_alone(name, everywhere):
    head, outputs = untrained(name), {}
    for part in ("gates", "candidates"):
        head.lstm.get_submodule(part).register_forward_hook(lambda _, __, own, part=part: outputs.update({part: own}))
    context = torch.randn(1, world.SIZE.width, requires_grad=True)
    head.lstm(word(head), random_state(head, look(head, photo())), context)
    assert (depends(outputs["gates"], context), depends(outputs["candidates"], context)) == (everywhere, True)


def test_words_are_drawn_as_often_as_they_are_likely():
    torch.manual_seed(0)
    chances = torch.tensor([0.5, 0, 0.2, 0.1]).expand(20_000, -1)
    assert torch.allclose(draw(chances.log()).bincount() / 20_000, chances[0] / 0.8, atol=0.01)


def test_scheduled_sampling_runs_from_teacher_forcing_to_ignoring_the_reference():
    head = untrained("scheduled-sampling")
    objective = ScheduledSampling(head, room()).eval()
    objective.progress = 1
    assert torch.allclose(gradient(objective, batch()), gradient(CrossEntropy(head, room()), batch()), atol=1e-6)

    def states(caption):
        torch.manual_seed(0)
        return objective.mixed_pass(look(head, photo()), tokens_of(caption), 0)[1][FEATURES]

    assert torch.equal(states("a dog runs on the grass"), states("the cow is on the snow"))


@pytest.mark.parametrize("progress", [0, 0.7, 1])
def test_scheduled_sampling_tosses_a_coin_for_each_word(progress, monkeypatch):
    monkeypatch.setattr("core.papers.scheduled_sampling.draw", lambda rows: torch.ones(len(rows), dtype=torch.long))
    head, tokens = untrained("scheduled-sampling"), tokens_of(*["a dog runs on the grass"] * 2000)
    fed, _ = ScheduledSampling(head, room()).mixed_pass(look(head, photo()), tokens, true_share(progress))
    own = fed != tokens
    assert own.float().mean() == pytest.approx(1 - true_share(progress), abs=0.01)
    assert (own.any(dim=1) & ~own.all(dim=1)).any()
    assert true_share(0) > 0.99 > true_share(0.7) > true_share(1)


@pytest.mark.parametrize(
    ("accuracy", "terms"), [(0.5, {"discriminator"}), (0.9, {"discriminator", "fooling"}), (2, {"fooling"})]
)
def test_professor_forcing_trains_each_side_through_the_states_while_it_should(accuracy, terms):
    head = untrained("professor-forcing")
    objective = ProfessorForcing(head, room())
    objective.accuracy.fill_(accuracy)
    losses = objective(batch())
    assert set(losses) == {"words", *terms}
    for name in terms:
        moved = depends(losses[name], head.lstm.weight_hh), depends(losses[name], *objective.discriminator.parameters())
        assert moved == (name == "fooling", name == "discriminator")
        assert not depends(losses[name], head.word_out.weight)  # which only the words pass through


def animal_lists(count, seed):
    dice = np.random.default_rng(seed)
    samples = [Sample(number, None, (" ".join(dice.choice(world.ANIMALS, 6)),)) for number in range(count)]
    return replace(room(), training=Material(samples, np.stack([photo()] * count), world.BASIS.vocabulary))


def separability(name):
    """A fresh probe's accuracy on held-out states. The output is frozen, so cross-entropy cannot close the gap."""
    head = untrained(name)
    head.word_out.requires_grad_(False).weight.zero_()
    head.word_bias.requires_grad_(False)
    objective = ProfessorForcing(
        world.teach(head, world.paper(name).stages, animal_lists(256, 0), 12), animal_lists(600, 1)
    )
    with torch.no_grad():
        memory, tokens, _ = objective.read(objective.room.training.examples)
        states = torch.cat([head.unroll(memory, tokens)[FEATURES], objective.free_states(memory, *tokens.shape)])
    return cross_val_score(LogisticRegression(max_iter=300), states[:, -2], [1] * 600 + [0] * 600, cv=2).mean()


def test_professor_forcing_makes_the_two_modes_harder_to_tell_apart():
    assert separability("professor-forcing") < separability("show-tell") - 0.05
