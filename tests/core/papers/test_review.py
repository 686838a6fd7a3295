"""The proofs of the papers on review, fusion, guiding and convolution."""

import pytest
import torch

from core.models.heads.head import ATTENTION, FEATURES, at
from core.models.heads.parts import CELLS
from core.models.heads.review import THOUGHTS
from core.papers.review import AttentiveInput, AttentiveOutput
from core.training.heads.objectives import CrossEntropy
from core.training.heads.ranking import pairwise_hinge
from tests.core.papers import world
from tests.core.papers.world import DOG, chances, depends, look, photo, traced, untrained, views

SIZE = world.SIZE._replace(depth=4)


@pytest.mark.parametrize("name", ["review-input", "review-output", "rfnet"])
def test_the_decoder_reads_a_fixed_number_of_thoughts_and_never_the_grid(name):
    head = untrained(name, SIZE)
    for cells in (9, 49):
        seen = views(head, photo())
        memory = head.look(seen | {"grid": seen["grid"][:, :cells]})
        assert memory[CELLS].shape[1] == 4
        assert head.unroll(memory, DOG)[ATTENTION].sum(dim=2).detach() == pytest.approx(1, abs=1e-5)
    assert torch.equal(chances(head, memory), chances(head, memory | {"grid": -memory["grid"]}))
    assert not torch.allclose(chances(head, memory), chances(head, head.look(seen | {"grid": -seen["grid"]})))


@pytest.mark.parametrize("reviewer", [AttentiveInput, AttentiveOutput])
def test_a_reviewer_grows_with_its_steps_only_when_untied(reviewer):
    def weights(steps, tied):
        return sum(map(torch.numel, reviewer(world.BASIS, SIZE._replace(depth=steps), tied).reviewers.parameters()))

    assert weights(1, False) == weights(2, True) == weights(8, True) == weights(8, False) / 8


def test_the_output_reviewer_sees_the_grid_through_its_bypass_alone():
    def sees(head):
        seen = views(head, photo())
        return depends(head.review(seen)[THOUGHTS], seen["grid"])

    output = untrained("review-output")
    assert sees(output)
    torch.nn.init.zeros_(output.bypass.weight)
    assert not sees(output)
    assert sees(untrained("review-input"))


def test_the_ranking_loss_is_the_mean_hinge_over_used_and_unused_words():
    torch.manual_seed(0)
    scores, used = torch.randn(3, 6), torch.tensor([[0.0, 1, 0, 0, 1, 0], [1, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0]])
    by_hand = [
        (1 - row[own == 1, None] + row[own == 0]).relu().mean() for row, own in zip(scores, used[:2], strict=False)
    ]
    assert pairwise_hinge(scores, used) == pytest.approx(sum(by_hand) / 3)


def test_fusing_reviewers_hear_each_other_from_the_second_step():
    head, width = untrained("rfnet", SIZE), SIZE.width
    sets = traced(torch.randn(1, 5, width), torch.randn(1, 7, width))
    thoughts, state, _ = head.exchange(sets, [(torch.randn(1, width),) * 2] * 2)
    assert [depends(thoughts[0, 0, step], sets[1]) for step in (0, 1)] == [False, True]
    fused, weights = head.fuse(thoughts, state)
    assert (fused.shape[1], weights.shape) == (4, (1, 2, 4, 4))
    assert weights.sum(dim=3).detach() == pytest.approx(1, abs=1e-5)
    assert not torch.allclose(weights[0, 0], weights[0, 1])


def test_the_guide_is_constant_ignores_repeated_cells_and_learns_from_captions_alone():
    head = untrained("guiding-net")
    memory = head.look(seen := views(head, photo()))
    repeated = head.look(seen | {"grid": seen["grid"][:, [*range(49), 0, 0, 5]]})
    assert torch.allclose(memory[THOUGHTS], repeated[THOUGHTS], atol=1e-6)
    first = head.begin(memory)
    assert torch.equal(head.step(memory, first, world.word(head))[0][-1], first[-1])
    assert depends(CrossEntropy(head, world.room())(world.room().training.examples[:2])["words"], head.from_cell.weight)


def test_swapping_the_guide_changes_a_late_step():
    head = untrained("guiding-net")
    memory = look(head, photo())
    *state, guide = world.random_state(head, memory)
    one, other = (head.step(memory, (*state, own), world.word(head))[1] for own in (guide, -guide))
    assert torch.equal(one[ATTENTION], other[ATTENTION])
    assert not torch.allclose(head.log_probs(one), head.log_probs(other), atol=1e-3)


def test_a_convolutional_output_rests_on_exactly_thirteen_words():
    head = untrained("convcap")
    memory, (words,) = look(head, photo()), traced(torch.randn(1, 20, world.SIZE.width))
    output = at(head.read(memory, head.begin(memory), words)[1], 0)[FEATURES][16]
    (gradient,) = torch.autograd.grad(output.square().sum(), words)
    assert gradient[0].any(dim=1).nonzero()[:, 0].tolist() == [*range(4, 17)]
