"""The default model against transformers' own SmolVLM, and its shipped weights."""

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.stats import entropy
from transformers import AutoModelForImageTextToText

from core import Decoding, Steering
from core.encoders.towers import SmolVlmVision
from core.hub import SMOLVLM, hub_file
from core.images import load_photo, square_pixels
from core.models.order import Order
from core.models.registry import find_model
from core.models.studio.captioner import decoder_network
from core.models.studio.decoder import Decoder
from core.models.studio.padded import PaddedDecoder
from core.models.studio.prompt import Prompt
from core.models.studio.request import Request
from core.models.studio.stepper import StudioStepper
from core.runtime import open_network
from core.runtime.torch_runner import TorchRunner
from core.search.vocabulary import word_spans


def plain_stepper(runner, prompt, features):
    return StudioStepper(runner, prompt, np.zeros((1, 576), "f4"), features, [Request()] * len(features))


@pytest.fixture(scope="module")
def reference():
    hub_file(SMOLVLM, "config.json")
    folder = hub_file(SMOLVLM, "model.safetensors").parent
    model = AutoModelForImageTextToText.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")
    return model.requires_grad_(False)


@pytest.fixture(scope="module")
def prompt():
    return Prompt()


@pytest.fixture(scope="module")
def features(studio, examples):
    return [studio.encode(load_photo(examples[name])) for name in ("cat", "coffee", "rocket")]


def cosines(ours, theirs):
    return torch.cosine_similarity(torch.as_tensor(ours), torch.as_tensor(theirs), dim=-1)


@torch.no_grad()
def test_the_vision_tower_is_smolvlms(reference, examples):
    pixels = torch.from_numpy(square_pixels(load_photo(examples["coffee"]), 512))[None]
    expected = reference.model.connector(reference.model.vision_model(pixels).last_hidden_state)
    assert cosines(SmolVlmVision()(pixels), expected).min() > 0.9999


@pytest.mark.parametrize("runner", [TorchRunner, PaddedDecoder])
def test_branching_steps_give_smolvlms_own_probabilities_and_attention(runner, reference, prompt, features):
    heads = [(3, 8), (21, 4)]
    stepper = plain_stepper(runner(Decoder(heads), "cpu"), prompt, features)
    a, two, cat, cats, rocket, on = prompt.encode(" a two cat cats rocket on")
    stepper.start()
    stepper.advance(np.array([0, 0, 1, 2]), np.array([a, two, a, a]))
    stepper.advance(np.array([1, 0, 3]), np.array([cats, cat, rocket]))  # beams swap, and a photo leaves
    step = stepper.advance(np.array([1, 2, 2]), np.array([on, on, a]))

    for row, (photo, tokens) in enumerate([(0, [a, cat, on]), (2, [a, rocket, on]), (2, [a, rocket, a])]):
        embedded = reference.model.text_model.embed_tokens(torch.tensor([prompt.tokens + tokens]))
        embedded[0, prompt.image_columns] = torch.from_numpy(features[photo])
        output = reference.model.text_model(inputs_embeds=embedded, output_attentions=True)
        log_probs = reference.lm_head(output.last_hidden_state[0, -1]).log_softmax(-1)
        attention = torch.stack([output.attentions[layer][0, head, -1] for layer, head in heads]).mean(0)
        log_probs[prompt.unwritable] = -np.inf
        assert np.allclose(step.log_probs[row], log_probs, atol=5e-3)
        assert np.allclose(step.attention[row].ravel(), attention[prompt.image_columns], atol=1e-4)


@torch.no_grad()
def test_eight_bits_stay_close_to_float(prompt, features, examples):
    pixels = torch.from_numpy(square_pixels(load_photo(examples["cat"]), 512))[None]
    assert cosines(features[0], SmolVlmVision()(pixels)[0]).mean() > 0.99

    network = decoder_network(find_model("studio").checkpoint)
    steps = []
    for runner in (TorchRunner(network.build(), "cpu"), open_network(network, "cpu")):
        stepper = plain_stepper(runner, prompt, features)
        stepper.start()
        steps.append(stepper.advance(np.arange(3), np.array(prompt.encode(" a") * 3)))
    exact, rounded = steps
    assert entropy(np.exp(exact.log_probs), np.exp(rounded.log_probs), axis=1).mean() < 0.05
    assert cosines(exact.attention.reshape(3, -1), rounded.attention.reshape(3, -1)).min() > 0.97


def test_the_shipped_weights_give_their_stored_captions(studio, examples):
    stored = {
        "astronaut": "A woman in an astronaut suit standing next to a space shuttle",
        "cat": "A close up of a cat's eye",
        "coffee": "A cup of coffee sitting on a saucer",
        "photographer": "A man holding a camera on a tripod",
        "rocket": "A large white rocket on display at night",
    }
    written = {name: studio.caption(path).text for name, path in examples.items()}
    # Another processor rounds differently, which can tip a near tie.
    assert sum(written[name] == caption for name, caption in stored.items()) >= 3, written
    assert "cat" in written["cat"]
    assert "coffee" in written["coffee"]


@pytest.mark.parametrize(("left", "top"), [(0, 0), (450, 0), (0, 300), (450, 300)])
def test_attention_follows_an_object_around_a_wide_photo(studio, examples, left, top):
    photo = Image.new("RGB", (900, 600), "white")
    photo.paste(Image.open(examples["cat"]), (left, top))
    heat = next(word.attention for word in studio.caption(photo).words if word.text.startswith("cat"))
    y, x = (np.array(np.unravel_index(heat.argmax(), heat.shape)) + 0.5) / heat.shape * (600, 900)
    assert (left < x < left + 450, top < y < top + 300) == (True, True)


@pytest.mark.parametrize("size", [(1, 1), (40, 30), (3000, 20)])
def test_any_size_of_photo_is_one_tile(studio, size):
    assert studio.encode(Image.new("RGB", size)).shape == (64, 576)


def test_even_wild_sampling_writes_no_markup_or_line_break(studio, features, prompt):
    orders = [Order(photo, Steering()) for photo in features]
    step = studio.stepper(orders).start()
    assert np.isneginf(step.log_probs[:, prompt.encode("<|im_start|><image>\n")]).all()
    for caption in studio.write_together(orders, Decoding(temperature=3, max_tokens=12)):
        assert [word.text for word in caption.words] == caption.text.split() != []


def test_a_users_words_are_never_markup(studio, features):
    (caption,) = studio.write_together([Order(features[0], Steering(["<image>", "<end_of_utterance>"]))])
    assert {"<image>", "<end_of_utterance>"} <= set(caption.text.replace(",", " ").split())


def test_requests_of_different_lengths_can_share_a_batch(studio, features):
    ways = [Steering(["fire escape"], style="romantic"), Steering(), Steering(template="DET ADJ NOUN VERB")]
    orders = list(map(Order, features, ways, strict=True))
    for order, together in zip(orders, studio.write_together(orders), strict=True):
        # Padding changes the rounding, which can tip a near tie further on.
        ours, alone = together.words[:3], studio.write_together([order])[0].words[:3]
        assert [word.text for word in ours] == [word.text for word in alone]
        assert [word.probability for word in ours] == pytest.approx([word.probability for word in alone], abs=0.08)


def test_sub_words_join_into_words(prompt):
    tokens = prompt.encode(" a theremin, café's sign")
    words = word_spans(prompt, tokens)
    assert [text for text, _ in words] == ["a", "theremin,", "café's", "sign"]
    assert [tokens[span] for _, span in words] == [prompt.encode(f" {text}") for text, _ in words]
