"""The proofs of NeuralTalk and of Show and Tell."""

import pytest
import torch

from core.models.heads.head import FEATURES, PLACE
from core.papers.neuraltalk import phrase_regions, sentence_scores
from core.training.heads.objectives import CrossEntropy
from tests.core.papers import world
from tests.core.papers.world import chances, greedy, look, photo, tokens_of, trained, untrained, word


def test_neuraltalk_sees_the_photo_at_its_first_step_alone_and_has_no_cell():
    head = untrained("neuraltalk")
    dog, cat = look(head, photo("dog")), look(head, photo("cat", seed=1))
    assert not torch.allclose(chances(head, dog)[0], chances(head, cat)[0])
    state, first = head.step(dog, head.begin(dog), word(head))
    assert torch.equal(torch.cat(state), head.recurrence(first[FEATURES]))
    assert torch.equal(*(head.step(memory, state, word(head))[1][FEATURES] for memory in (dog, cat)))


def test_neuraltalk_scores_ignore_a_region_that_is_no_words_best():
    head, tokens = untrained("neuraltalk"), tokens_of("a dog")[:, :2]
    views, real = look(head, photo()), tokens > 0
    matches = head.alignment(views, head.embeddings[tokens], real)
    best = set(matches.argmax(dim=-1).flatten().tolist())
    for region in range(world.REGIONS):
        without = views | {"boxes": views["boxes"].index_fill(1, torch.tensor(region), 0)}
        score = sentence_scores(head.alignment(without, head.embeddings[tokens], real), real)
        assert torch.equal(score, sentence_scores(matches, real)) == (region not in best)


@pytest.mark.parametrize(("bonus", "path"), [(0, [0, 1, 0, 2, 2]), (0.5, [0, 0, 0, 2, 2]), (1e4, [0] * 5)])
def test_neuraltalks_chain_joins_words_into_phrases(bonus, path):
    matches = torch.tensor([[3.0, 0, 0], [0.5, 1, 0], [3, 0, 0], [0, 0, 2], [0, 0, 2]])
    assert phrase_regions(matches, bonus).tolist() == path


def test_neuraltalk_learns_to_align_an_animal_with_its_region():
    head = trained("neuraltalk")
    memory = look(head, *(photo("cow", place=place) for place in range(world.REGIONS)))
    places = head.explain(memory, tokens_of(*["a cow runs on the grass"] * world.REGIONS))[PLACE]
    assert places[:, world.ANIMAL_STEP].tolist() == list(range(world.REGIONS))


def test_show_and_tell_writes_the_caption_of_the_photo_whose_state_it_is_given(monkeypatch):
    head = trained("show-tell")
    dog, cow = look(head, photo("dog", "grass")), look(head, photo("cow", "snow"))
    own, other, state = greedy(head, dog), greedy(head, cow), head.begin(cow)
    monkeypatch.setattr(head, "begin", lambda memory: state)
    assert greedy(head, dog) == other != own


def test_show_and_tell_knows_nothing_of_cells_but_needs_its_own_photo():
    head = trained("show-tell")
    assert torch.equal(chances(head, look(head, photo(place=0))), chances(head, look(head, photo(place=30))))
    held_out = world.material(32, seed=1)
    objective = CrossEntropy(head, world.Classroom(held_out, None, None))
    mismatched = [example._replace(photo=example.photo - 1) for example in held_out.examples]
    assert objective(mismatched)["words"] > 2 * objective(held_out.examples)["words"]
