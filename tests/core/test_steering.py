"""Every control, on the shipped model."""

import itertools
import re

import pytest
from PIL import Image

from core import ControlError, Decoding, Steering, template_of
from core.grammar.people import DISCOURTESY
from core.images import load_photo, square_pixels
from core.models.constraints import _slot_words
from core.models.studio.prompt import Prompt
from core.sight import look_at


def holds(caption, phrase):
    return re.search(rf"\b{phrase}(e?s)?\b", caption.text, re.IGNORECASE)


@pytest.mark.parametrize(
    "objects",
    [["spoon"], ["theremin"], ["fire escape"], ["crème brûlée"], ["R2-D2"], ["spoon", "quokka", "red saucer"]],
)
def test_guiding_objects_appear_in_a_finished_sentence_with_maps(studio, examples, objects):
    caption = studio.caption(examples["coffee"], Steering(objects))
    assert all(holds(caption, phrase) for phrase in objects), caption.text
    assert not caption.truncated
    assert all(word.attention.shape == (8, 8) for word in caption.words)


def test_the_model_expects_its_guiding_object(studio, examples):
    """Forced on a model that was not told of it, a word this odd has a probability near zero."""
    caption = studio.caption(examples["coffee"], Steering(["umbrella"]))
    assert next(word for word in caption.words if "umbrella" in word.text).probability > 0.05


def test_an_object_that_is_not_there_is_flagged_or_left_out(studio, examples):
    objects = ["spoon", "giraffe"]
    forced = studio.caption(examples["coffee"], Steering(objects))
    careful = studio.caption(examples["coffee"], Steering(objects, only_if_seen=True))
    assert forced.unseen == careful.unseen == ("giraffe",)
    assert [bool(holds(caption, name)) for caption in (forced, careful) for name in objects] == [
        True,
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    "template",
    ["DET ADJ NOUN CCONJ DET NOUN", "NOUN", "NUM ADJ ADJ NOUN AUX VERB ADV", "DET NOUN ADP NOUN ADP DET NOUN"],
)
def test_a_template_is_followed(studio, examples, template):
    caption = studio.caption(examples["coffee"], Steering(template=template))
    assert template_of(caption.text) == " ".join(word.tag for word in caption.words) == template


def test_each_style_says_something_else_about_the_same_subject(studio, examples):
    captions = [studio.caption(examples["cat"], Steering(style=style)) for style in (None, *studio.styles)]
    assert len({caption.text for caption in captions}) == 5
    assert all(holds(caption, "(cat|kitten)") for caption in captions)
    assert sorted(studio.styles) == sorted(studio.entry.styles)


def test_a_slot_offers_no_word_that_only_starts_as_a_likelier_one():
    words = {tag: _slot_words(tag, Prompt()) for tag in ("NOUN", "ADJ")}
    assert {"skateboard", "hotdog", "giraffe"} <= set(words["NOUN"])
    assert not {"awning", "topless", "onlookers", "toppings"} & {*words["NOUN"], *words["ADJ"]}


def test_a_style_speaks_of_the_photo_itself_only_when_asked(studio, examples):
    assert not holds(studio.caption(examples["rocket"], Steering(style="positive")), "(picture|photo)")
    assert holds(studio.caption(examples["rocket"], Steering(["photo"], style="positive")), "photo")


def test_a_style_cannot_be_led_into_an_insult(studio, examples):
    for seed in range(3):
        steering = Steering(["woman"], "DET ADJ ADJ NOUN", "negative")
        caption = studio.caption(examples["astronaut"], steering, Decoding(temperature=2, seed=seed))
        assert not DISCOURTESY.search(caption.text)


def test_a_banned_word_and_an_opening(studio, examples):
    caption = studio.caption(examples["cat"], Steering(banned=["Cats"], opening="In this picture,"))
    assert caption.text.startswith("In this picture, ")
    assert not holds(caption, "cat")


def test_all_controls_at_once(studio, examples):
    template = "DET ADJ NOUN ADP DET NOUN NOUN CCONJ DET NOUN"
    steering = Steering(["fire escape", "spoon"], template, "positive", ["coffee"], "The")
    caption = studio.caption(examples["coffee"], steering)
    assert re.fullmatch(r"The( \S+){4} fire escapes? \S+ \S+ \S+", caption.text)
    assert holds(caption, "spoon")
    assert not holds(caption, "coffee")
    assert caption.steering == steering


@pytest.mark.parametrize(
    ("controls", "cause"),
    [
        ({"objects": ["cup", "dog", "spoon"], "template": "DET NOUN VERB"}, "no room.*'cup' needs NOUN; 'dog' needs"),
        ({"objects": ["fire escape"], "template": "NOUN ADP NOUN"}, "'fire escape' needs NOUN NOUN"),
        ({"opening": "two dogs", "template": "DET NOUN VERB"}, "the opening 'two dogs' needs NUM NOUN first"),
        ({"opening": "a dog", "objects": ["cup"], "template": "DET NOUN VERB"}, "no room"),
        ({"objects": ["Dogs"], "banned": ["dog"]}, "'Dogs' is required, but 'dog' is banned"),
        ({"opening": "a man", "banned": ["men"]}, "'a man' is required, but 'men' is banned"),
        ({"objects": ["ugly man"], "style": "negative"}, "never says 'ugly man'"),
        ({"style": "gothic"}, "Unknown style 'gothic'. Choose from: humorous, romantic, positive, negative"),
    ],
)
def test_a_conflict_names_its_cause(studio, examples, controls, cause):
    with pytest.raises(ControlError, match=cause):
        studio.caption(examples["cat"], Steering(**controls))


@pytest.mark.parametrize(
    "controls", [{}, {"objects": ["cup", "spoon", "table"], "template": "DET NOUN ADP DET NOUN ADP DET NOUN"}]
)
def test_more_captions_differ_and_keep_the_controls(studio, examples, controls):
    steering = Steering(**controls)
    captions = studio.captions(examples["coffee"], 5, steering)
    assert captions[0].text == studio.caption(examples["coffee"], steering).text
    assert len({caption.text for caption in captions}) == 5
    assert all(holds(caption, name) for caption, name in itertools.product(captions, steering.objects))
    assert len({template_of(caption.text) for caption in captions}) >= (1 if controls else 3)


def test_too_few_possible_captions_is_said(studio, examples):
    with pytest.raises(ControlError, match="room for only"):
        studio.captions(examples["cat"], 5, Steering(["cat"], "NOUN"))


def test_a_caption_for_each_detected_object(studio, examples):
    captions = studio.caption_each_object(examples["coffee"])
    assert {caption.steering.objects for caption in captions} >= {("cup",), ("spoon",)}
    assert all(holds(caption, caption.steering.objects[0]) for caption in captions)


def test_the_detector_boxes_an_object_in_a_wide_photo(examples):
    photo = Image.new("RGB", (900, 400), "white")
    photo.paste(Image.open(examples["cat"]), (450, 50))
    (cat,) = (found for found in look_at(load_photo(photo), "cpu").detections if found.label == "cat")
    assert cat.box == pytest.approx((0.5, 0.125, 1, 0.875), abs=0.1)


def test_suggested_templates_come_with_examples(studio, examples):
    captions = studio.suggest_templates(examples["cat"], 3)
    assert len({caption.steering.template for caption in captions} & set(studio.templates)) == 3


def test_a_photo_is_encoded_once_however_often_it_is_steered(studio, examples, monkeypatch):
    encoded = []
    monkeypatch.setattr(
        "core.encoders.photos.square_pixels", lambda photo, side: encoded.append(photo) or square_pixels(photo, side)
    )
    photo = Image.open(examples["cat"]).rotate(3)
    for steering in (None, Steering(style="romantic"), Steering(template="DET NOUN")):
        studio.caption(photo, steering)
    assert len(encoded) == 1
    photo.paste("red", (0, 0, 9, 9))
    studio.caption(photo)
    assert len(encoded) == 2
