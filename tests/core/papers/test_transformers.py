"""The proofs of the papers on Transformers and refinements of attention."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from core.models.heads.head import FEATURES, at
from core.models.heads.parts import CELLS
from core.models.heads.transformer import MultiHead
from core.models.heads.words import END
from core.papers.aoanet import AoA
from core.papers.m2 import BEAMS, MEMORY_SLOTS, BeamCritical
from core.papers.object_relation import relative_geometry
from core.papers.stacked_transformer import StackedTransformer
from core.papers.vlp import PRETRAINING
from core.training.heads.objectives import CrossEntropy
from core.training.heads.paper import WARMED_CAPTIONS
from tests.core.papers import world
from tests.core.papers.world import DOG, SIZE, chances, depends, look, photo, room, teach, traced, untrained, views

SHUFFLE = [3, 0, 5, 1, 2, 4]


def shuffled(seen, *names):
    return seen | {name: seen[name][:, SHUFFLE] for name in names}


def alike(head, one, other):
    return torch.allclose(chances(head, head.look(one)), chances(head, head.look(other)), atol=1e-5)


def held_out_loss(head):
    torch.manual_seed(0)
    classroom = replace(room(), training=world.material(32, seed=1))
    return CrossEntropy(head.eval(), classroom)(classroom.training.examples)["words"].item()


def test_attention_agrees_with_torchs_own():
    torch.manual_seed(0)
    ours, theirs = MultiHead(SIZE._replace(attention=4)), torch.nn.MultiheadAttention(16, 4, batch_first=True)
    for part in ("weight", "bias"):
        getattr(theirs, f"in_proj_{part}").data = torch.cat([getattr(ours.query, part), getattr(ours.slot, part)])
    theirs.out_proj = ours.output
    queries, cells = torch.randn(6, 5, 16), torch.randn(2, 7, 16)
    copied = cells.repeat_interleave(3, dim=0)
    assert torch.allclose(ours(queries, ours.slots(cells))[0], theirs(queries, copied, copied)[0], atol=1e-5)


@pytest.mark.parametrize(
    "name", ["region-transformer", "object-relation", "multiview-unaligned", "aoanet", "m2", "vlp"]
)
def test_padding_among_the_regions_changes_nothing(name):
    head = untrained(name)
    seen = views(head, photo())
    fewer = seen | {own: seen[own][:, :4] for own in ("regions", "boxes", "detected")}
    assert alike(head, fewer, seen | {"boxes": seen["boxes"] * torch.tensor([1, 1, 1, 1, 0, 0])[:, None]})
    assert not alike(head, fewer, seen)


def test_a_stacked_layer_ignores_later_words_and_higher_layers_and_has_its_own_loss():
    head = untrained("stacked-transformer")
    memory, (words,) = look(head, photo()), traced(head.embed_before(DOG))
    layers = head.by_layer(at(head.read(memory, head.begin(memory), words)[1], 0))
    lower, upper = (feed.layers[0].weight for feed in head.decoder.feeds)
    assert [depends(layers[2, 0], lower), depends(layers[2, 0], upper), depends(layers[2, 1], upper)] == [
        True,
        False,
        True,
    ]
    (gradient,) = torch.autograd.grad(layers[2, :, 3].sum(), words)
    assert gradient[0].any(dim=1).tolist() == [True] * 3 + [False] * 4
    trace = at(head.unroll(memory, DOG), 0)
    assert torch.allclose(head.log_probs(trace).exp(), layers.exp().mean(dim=1), atol=1e-6)


def test_a_stack_cut_at_its_first_layer_captions_only_if_that_was_supervised(monkeypatch):
    def only(layer):
        return lambda head, trace, tokens: head.by_layer(trace)[range(len(tokens)), layer, tokens]

    stacked = teach(untrained("stacked-transformer"), [WARMED_CAPTIONS], room(), epochs=4)
    monkeypatch.setattr(StackedTransformer, "true_log_probs", only(-1))
    top_only = teach(untrained("stacked-transformer"), [WARMED_CAPTIONS], room(), epochs=4)
    monkeypatch.setattr(StackedTransformer, "true_log_probs", only(0))
    assert held_out_loss(stacked) < min(0.4, 0.8 * held_out_loss(top_only))


@pytest.mark.parametrize("name", ["region-transformer", "object-relation"])
def test_regions_inform_each_other_in_any_order(name):
    head = untrained(name)
    seen = views(head, photo())
    (gradient,) = torch.autograd.grad(head.encode(seen)[CELLS][0, 0, 0], seen["regions"])
    assert gradient[0].any(dim=1).all()
    assert alike(head, seen, shuffled(seen, "regions", "boxes"))


@pytest.mark.parametrize(("name", "geometric"), [("region-transformer", False), ("object-relation", True)])
def test_only_relative_geometry_counts_and_only_in_the_object_relation_model(name, geometric):
    head = untrained(name)
    seen = views(head, photo()) | {"boxes": torch.tensor([[[0, 0, 1, 2], [1, 1, 4, 3], [2, 0, 3, 5]] * 2]) / 8}
    moved = seen["boxes"] + torch.eye(6)[1, :, None] / 4
    assert alike(head, seen, seen | {"boxes": moved}) != geometric
    assert alike(head, seen, seen | {"boxes": seen["boxes"] / 2 + 0.25})


def test_relative_geometry_is_the_papers():
    pairs = relative_geometry(torch.tensor([[[0.0, 0, 2, 4], [3, 1, 4, 3]]]))[0].exp()
    assert pairs[0, 1].tolist() == pytest.approx([2.5 / 2, 0.001, 2, 2])
    assert pairs[1, 0].tolist() == pytest.approx([2.5, 0.001, 0.5, 0.5])


def test_the_order_of_a_second_view_matters_only_where_views_are_aligned():
    aligned, unaligned = untrained("multiview-aligned"), untrained("multiview-unaligned")
    seen = views(aligned, photo())
    assert not alike(aligned, seen, shuffled(seen, "map_regions"))
    assert alike(aligned, seen, shuffled(seen, "map_regions", "regions", "boxes"))
    assert alike(unaligned, seen, seen | {"map": seen["map"].flip(1)})
    cells = unaligned.encode(seen)[CELLS]
    assert cells.shape[1] == world.REGIONS != seen["map"].shape[1]
    assert all(depends(cells, seen[view]) for view in ("regions", "map", "grid"))


def test_where_all_values_are_alike_only_attention_on_attention_heeds_the_query():
    torch.manual_seed(0)
    aoa, queries, cells = AoA(SIZE, SIZE.width), torch.randn(1, 2, SIZE.width), torch.randn(1, 1, SIZE.width)
    slots = aoa.attention.slots(cells.expand(1, 5, -1))
    assert torch.allclose(*aoa.attention(queries, slots)[0][0], atol=1e-6)
    aoa.information_and_gate.weight.data[: SIZE.width, : SIZE.width] = 0  # so the query acts through the gate alone
    ratios = torch.div(*aoa(queries, slots, None)[0][0])
    assert ratios.min() > 0
    assert ratios.std() > 0.05


def test_with_its_gate_shut_aoanet_has_only_its_bias():
    head = untrained("aoanet")
    head.aoa.information_and_gate.bias.data[SIZE.width :] = -1e4
    torch.nn.init.normal_(head.word_bias)
    assert torch.allclose(chances(head, look(head, photo())), head.word_bias.softmax(dim=0), atol=1e-6)


@pytest.mark.parametrize("regions", [1, 5])
def test_learned_slots_compete_with_the_regions(regions):
    outputs, weights, _ = untrained("m2").refine(0, torch.randn(1, regions, SIZE.width), torch.zeros(1, 1, 1, regions))
    assert (outputs.shape[1], weights.shape[2:]) == (regions, (regions, regions + 40))
    assert weights[..., MEMORY_SLOTS:].sum(dim=3).max() < 0.9


def test_the_mesh_reads_the_first_encoder_layer_unless_its_gates_are_shut():
    head = untrained("m2")
    memory = look(head, photo())

    def reads_the_first():
        levels = traced(*memory[CELLS].unbind(dim=1))
        return depends(chances(head, head.decoder.remember(memory | {CELLS: torch.stack(levels, dim=1)})), levels[0])

    assert reads_the_first()
    for mesh in head.decoder.crosses:
        mesh.gates[0].bias.data[:] = -1e4
    assert not reads_the_first()


def test_m2_learns_from_its_beam_against_the_beams_mean():
    head = untrained("m2")
    head.word_bias.data[END] += 2
    objective = BeamCritical(head, replace(room(), reward=lambda texts, _: np.array([*map(len, texts)])))
    tokens, advantages = objective.attempts(look(head, photo()), room().training.samples[:1])
    lengths = np.array([len(text) for text in dict.fromkeys(room().training.texts(tokens))])
    assert len(lengths) == BEAMS.beams
    assert advantages[0] == pytest.approx(lengths - lengths.mean())


def filled(head, tokens, both_ways, place=1):
    masked = torch.arange(tokens.shape[1])[None] == place
    outputs = head.fill(views(head, photo()), tokens, torch.ones_like(masked), masked, torch.tensor([both_ways]))[0]
    return outputs[: 1 + world.REGIONS], outputs[place - tokens.shape[1]]


@pytest.mark.parametrize("both_ways", [False, True])
def test_later_words_reach_a_mask_and_the_regions_only_when_read_both_ways(both_ways):
    head = untrained("vlp")
    one, other = (filled(head, own, both_ways) for own in (DOG, world.tokens_of("a dog runs on the snow")))
    assert [torch.equal(*pair) for pair in zip(one, other, strict=True)] == [not both_ways] * 2


def test_vlp_writes_by_filling_a_mask_as_in_pretraining():
    head = untrained("vlp")
    written = head.unroll(look(head, photo()), DOG)[FEATURES][0]
    assert torch.allclose(torch.stack([filled(head, DOG, False, place)[1] for place in range(7)]), written, atol=1e-5)


def test_pretraining_helps_a_short_fine_tuning():
    few = replace(room(), training=world.material(32))
    heads = teach(untrained("vlp"), [PRETRAINING], room(), epochs=6), untrained("vlp")
    pretrained, fresh = (held_out_loss(teach(head, [WARMED_CAPTIONS], few, epochs=3)) for head in heads)
    assert pretrained < 0.8 * fresh
