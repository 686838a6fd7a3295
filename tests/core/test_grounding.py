import numpy as np
import pytest
import torch
from PIL import Image
from transformers import AutoModel

from core import StudioError, ground
from core.encoders.photos import siglip_patches
from core.encoders.words import siglip_words
from core.hub import SIGLIP, hub_file
from core.images import load_photo, square_pixels


@pytest.fixture(scope="module")
def side_by_side(examples):
    photo = Image.new("RGB", (1200, 400))
    for index, name in enumerate(["cat", "coffee", "rocket"]):
        photo.paste(Image.open(examples[name]).resize((400, 400)), (400 * index, 0))
    return photo


def test_words_are_found_in_their_own_third(side_by_side):
    words = ground(side_by_side, 'A rocket, an "Espresso" and the CAT\'s whiskers.').words
    thirds = {word.text: int(3 * (word.grounding.argmax() % 14 + 0.5) / 14) for word in words}
    assert [thirds[text] for text in ("rocket,", '"Espresso"', "CAT's", "whiskers.")] == [2, 1, 0, 0]
    assert all(word.grounding.sum() == pytest.approx(1, abs=1e-4) and word.attention is None for word in words)


def test_a_map_is_unchanged_by_letter_case_or_companions(side_by_side):
    alone = ground(side_by_side, "cup").words[0].grounding
    assert np.allclose(ground(side_by_side, "a cat and a CUP!").words[4].grounding, alone, atol=1e-4)


def test_a_two_word_name_is_looked_for_whole(side_by_side):
    hot, dog, _, other_dog = (word.grounding for word in ground(side_by_side, "hot dog and dog").words)
    assert np.allclose(hot, dog, atol=1e-5)
    assert not np.allclose(dog, other_dog, atol=1e-3)


def test_a_caption_keeps_its_attention(studio, examples):
    caption = studio.caption(examples["coffee"])
    grounded = ground(examples["coffee"], caption)
    assert grounded == caption
    assert all(word.attention is not None and word.grounding is not None for word in grounded.words)


@pytest.mark.parametrize(
    ("sentence", "cause"), [(" \n", "no words"), ("a " * 300, "256 words"), ("x7" * 90, "64 tokens")]
)
def test_empty_and_overlong_text_is_refused(side_by_side, sentence, cause):
    with pytest.raises(StudioError, match=cause):
        ground(side_by_side, sentence)


@torch.no_grad()
def test_the_encoders_agree_with_transformers_siglip(examples):
    photo = load_photo(examples["coffee"])
    patches, (cup,) = siglip_patches("cpu")(photo), siglip_words("cpu")(["Cup"])
    hub_file(SIGLIP, "config.json")
    model = AutoModel.from_pretrained(hub_file(SIGLIP, "model.safetensors").parent)
    grid = model.vision_model(torch.from_numpy(square_pixels(photo, 224))[None]).last_hidden_state
    pooled_alone = model.vision_model.head(grid.transpose(0, 1))
    assert torch.cosine_similarity(torch.from_numpy(patches[:-1]), pooled_alone).mean() > 0.97
    assert torch.cosine_similarity(torch.from_numpy(patches[-1:]), model.vision_model.head(grid)) > 0.98
    cup_then_end = siglip_words("cpu")._tokenizer.encode("cup")
    assert cup_then_end[1:] == [1]
    text = model.text_model(torch.tensor([cup_then_end + [0] * 62])).pooler_output
    assert torch.cosine_similarity(torch.from_numpy(cup)[None], text) > 0.99
