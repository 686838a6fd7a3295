"""The proofs of the papers on attention and detected concepts."""

import pytest
import torch

from core.models.heads.head import ATTENTION, CONCEPTS, FEATURES, GATE, PLACE
from core.models.heads.parts import CELLS, KEYS
from core.papers import show_attend_tell
from core.papers.scn import TAGS
from core.papers.semantic_attention import ATTRIBUTES, INPUT_WEIGHTS, OUTPUT_WEIGHTS
from core.training.heads.objectives import CrossEntropy
from tests.core.papers import world
from tests.core.papers.world import (
    ANIMAL_STEP,
    DOG,
    chances,
    depends,
    greedy,
    look,
    photo,
    random_state,
    token,
    traced,
    trained,
    untrained,
    word,
)


@pytest.mark.parametrize("place", [3, 24, 46])
def test_soft_attention_follows_the_object(place):
    head = trained("sat-soft", whole_shows=False)
    weights = head.unroll(look(head, photo(place=place, whole_shows=False, seed=9)), DOG)[ATTENTION][0, ANIMAL_STEP]
    assert weights.argmax() == place
    assert weights[place] > 5 / 49


def test_hard_attention_reads_exactly_one_cell_as_often_as_it_weighs_it():
    head = untrained("sat-hard")
    head.attention.score.weight.data *= 50
    memory, hidden = look(head, photo()), torch.randn(1, world.SIZE.hidden).expand(20_000, -1)
    context, trace = head.train().attend(memory, hidden)
    assert torch.allclose(context, memory[CELLS][0, trace[PLACE]], atol=1e-6)
    assert trace[ATTENTION].max() > 3 / 49
    assert torch.allclose(trace[PLACE].bincount(minlength=49) / len(hidden), trace[ATTENTION][0], atol=0.01)


@pytest.mark.parametrize(("reinforce", "entropy"), [(0, 0), (1, 0), (0, 1)])
def test_hard_attentions_scorer_learns_only_by_reinforce_and_entropy(reinforce, entropy, monkeypatch):
    monkeypatch.setattr(show_attend_tell, "REINFORCE_WEIGHT", reinforce)
    monkeypatch.setattr(show_attend_tell, "ENTROPY_WEIGHT", entropy)
    head = untrained("sat-hard")
    memory = look(head, photo())  # while it is not training, so that no photo takes the expectation
    losses = CrossEntropy(head.train(), None).losses(head.unroll(memory, DOG), DOG, DOG >= 0)
    assert depends(sum(losses.values()), *head.attention.parameters()) == bool(reinforce or entropy)


def test_semantic_attention_weighs_a_set_by_the_word_going_in_and_the_state_coming_out():
    head = untrained("semantic-attention")
    memory = look(head, photo())
    reversed_order = memory | {name: memory[name].flip(1) for name in (ATTRIBUTES, CONCEPTS)}
    assert torch.allclose(chances(head, memory), chances(head, reversed_order), atol=1e-6)
    last, *state = traced(word(head), *random_state(head, memory))
    _, trace = head.step(memory, tuple(state), last)
    assert (depends(trace[INPUT_WEIGHTS], last), depends(trace[INPUT_WEIGHTS], *state)) == (True, False)
    assert depends(trace[OUTPUT_WEIGHTS], *state)


def test_swapping_an_attribute_swaps_the_word(monkeypatch):
    monkeypatch.setattr("core.papers.semantic_attention._ATTRIBUTE_COUNT", 2)
    head = trained("semantic-attention")
    memory = look(head, photo("dog"))
    swapped = memory[CONCEPTS].where(memory[CONCEPTS] != token("dog"), token("cat"))
    gain = (chances(head, memory | {ATTRIBUTES: head.embed(swapped)}) / chances(head, memory))[ANIMAL_STEP]
    assert gain[token("cat")] > 2
    assert gain[token("dog")] < 1


def test_sca_cnn_scales_a_map_by_a_channel_factor_and_a_position_factor():
    layer, maps = untrained("sca-cnn").upper, torch.rand(1, 1, 16, 8) + 0.5
    for weight in layer.parameters():
        weight.data *= 3
    ratios = (layer(maps, torch.randn(2, world.SIZE.hidden))[0] / maps)[0]
    assert torch.linalg.matrix_rank(ratios, rtol=1e-4).tolist() == [1, 1]
    for factors in (ratios[:, 0], ratios[:, :, 0]):
        shares = factors / factors.sum(dim=1, keepdim=True)
        assert not torch.allclose(*shares, atol=1e-4)


def test_sca_cnns_order_matters_and_its_upper_layer_runs_again_for_each_word():
    head, seen = untrained("sca-cnn"), []
    head.upper.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    channels_first = head.unroll(look(head, photo()), DOG)[FEATURES]
    assert not any(map(torch.allclose, seen, seen[1:], strict=False))
    head.lower.channels_first = head.upper.channels_first = False
    assert not torch.equal(head.unroll(look(head, photo()), DOG)[FEATURES], channels_first)


def test_the_sentinel_takes_function_words_and_leaves_nouns_to_the_photo():
    head = trained("adaptive", whole_shows=False)
    (gates,) = head.unroll(look(head, photo(place=7, whole_shows=False, seed=9)), DOG)[GATE]
    assert gates[[0, 3, 4]].mean() > gates[ANIMAL_STEP] + 0.2


@pytest.mark.parametrize("gate", [0, 1])
def test_a_forced_gate_cuts_off_the_sentinel_or_the_grid(gate, monkeypatch):
    head = untrained("adaptive")
    monkeypatch.setattr(head.sentinel, "score", lambda *_: torch.tensor([[1e4 if gate else -1e4]]))
    views = {name: values.requires_grad_() for name, values in look(head, photo()).items() if name in ("whole", "grid")}
    output = chances(head, head.look(views))
    assert (depends(output, views["grid"]), depends(output, *head.sentinel.parameters())) == (not gate, gate)


def test_scns_input_matrix_is_linear_in_the_tags():
    head = untrained("scn")
    memory = look(head, photo())

    def jacobian(tags):
        mixture = head.begin(memory | {TAGS: tags})[3]
        return torch.autograd.functional.jacobian(lambda last: head.from_word(last, mixture), word(head))

    first, second = torch.rand(2, *memory[TAGS].shape)
    assert torch.allclose(jacobian(2 * first + second), 2 * jacobian(first) + jacobian(second), atol=1e-5)
    assert (jacobian(first).any(), jacobian(0 * first).any()) == (True, False)


def test_moving_a_tag_makes_the_same_edit_in_scns_caption():
    head = trained("scn")
    memory, places = look(head, photo("dog", "grass")), [world.WORDS.index(name) for name in ("grass", "snow")]
    tags = memory[TAGS].clone()
    tags[0, places] = tags[0, places[::-1]]
    (before,), (after,) = greedy(head, memory), greedy(head, memory | {TAGS: tags})
    assert (before.split()[1::4], after.split()[1::4]) == (["dog", "grass"], ["dog", "snow"])


def test_up_down_ignores_the_order_of_regions_and_their_padding():
    head, plain = untrained("up-down"), photo()
    plain["boxes"][-1] = 0
    shuffled = plain.copy()
    shuffled["regions"][-1] = 9
    for name in ("regions", "boxes"):
        shuffled[name] = shuffled[name][::-1]
    assert torch.allclose(chances(head, look(head, plain)), chances(head, look(head, shuffled)), atol=1e-6)


def test_up_downs_second_lstm_steers_the_attention_and_alone_reads_its_result():
    head = untrained("up-down")
    memory = look(head, photo())
    cells, *state = traced(memory[CELLS], *random_state(head, memory))
    (attending, _, speaking, *_), trace = head.step(
        memory | {CELLS: cells, KEYS: memory[KEYS]}, tuple(state), word(head)
    )
    assert depends(trace[ATTENTION], state[2])
    assert (depends(speaking, cells), depends(attending, cells)) == (True, False)


def test_up_down_loses_a_noun_with_the_region_that_it_attended_to():
    head, scene = trained("up-down", whole_shows=False), photo(place=2, whole_shows=False, seed=9)
    attended = int(head.unroll(look(head, scene), DOG)[PLACE][0, ANIMAL_STEP])

    def without(region):
        reduced = scene.copy()
        reduced["boxes"][region] = 0
        return chances(head, look(head, reduced))[ANIMAL_STEP, token("dog")]

    assert without(attended) < 0.7 * min(without(region) for region in range(world.REGIONS) if region != attended)
