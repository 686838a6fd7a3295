"""The contract of every registered model."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from core import Decoding, Steering, StudioError, load
from core.encoders.photos import PhotoEncoder
from core.models.captioner import Captioner
from core.models.catalogue import catalogue, head_names, ranked_names
from core.models.registry import find_model
from core.models.studio.captioner import StudioCaptioner
from core.papers.pos_writing import TemplateCaptioner
from core.paths import SHIPPED_CHECKPOINTS
from core.scoring.leaderboard import Leaderboard
from core.text import bare_words


@pytest.fixture(scope="module", params=list(catalogue()))
def captioner(request):
    return load(request.param, "cpu")


@pytest.fixture(autouse=True)
def _encode_each_photo_once(monkeypatch):
    """A batch encodes its photos afresh, which for so many heads takes minutes."""
    encode = PhotoEncoder.__call__
    monkeypatch.setattr(PhotoEncoder, "__call__", lambda encoder, photo, remember=False: encode(encoder, photo, True))
    monkeypatch.setattr(StudioCaptioner, "encode_together", Captioner.encode_together)


@pytest.fixture(scope="module")
def captions(captioner, examples):
    return [captioner.caption(path) for path in examples.values()]


def test_each_word_has_a_probability_and_the_maps_that_are_declared(captioner, captions):
    for caption in captions:
        spelled = [word.text for word in caption.words]
        assert caption.text.split() == (["".join(spelled)] if captioner.name == "japanese" else spelled) != []
        assert (caption.model, caption.truncated) == (captioner.name, False)
        for word in caption.words:
            assert 0 < word.probability <= 1
            assert (word.attention is not None) == ("attention" in captioner.entry.abilities)
            if word.attention is not None:
                assert (word.attention.ndim, word.attention.sum()) == (2, pytest.approx(1, abs=1e-4))
                assert word.attention.min() >= 0
        assert json.loads(json.dumps(caption.to_dict(), allow_nan=False))["caption"] == caption.text


def test_different_photos_get_different_captions(captions):
    assert len({caption.text for caption in captions}) == len(captions)


def test_batches_and_threads_agree_with_single_photos(captioner, captions, examples):
    texts = [caption.text for caption in captions]
    batched = list(captioner.caption_all(map(Image.open, examples.values())))
    assert [caption.text for caption in batched] == texts
    if "attention" in captioner.entry.abilities:
        assert np.allclose(batched[1].words[1].attention, captions[1].words[1].attention, atol=0.05)
    with ThreadPoolExecutor(2) as pool:
        assert [caption.text for caption in pool.map(captioner.caption, list(examples.values())[:2])] == texts[:2]


def test_greedy_batches_agree_with_single_photos(captioner, examples):
    photos, greedy = list(examples.values())[:3], Decoding(beams=1)
    alone = [captioner.caption(photo, decoding=greedy).text for photo in photos]
    assert [caption.text for caption in captioner.caption_all(photos, decoding=greedy)] == alone


def test_a_stream_ends_in_the_caption(captioner, captions, examples):
    drafts = list(captioner.stream(next(iter(examples.values()))))
    assert len(drafts) == 1 or len(drafts[0].words) == 1
    assert drafts[-1] == captions[0]


def test_a_caption_cut_short_says_so(captioner, examples):
    *drafts, last = captioner.stream(examples["photographer"], decoding=Decoding(max_tokens=1))
    assert last.truncated
    assert last.to_dict()["truncated"]
    assert not any(draft.truncated for draft in drafts)


@pytest.mark.parametrize("control", [{"objects": ["cup"]}, {"template": "DET NOUN"}, {"style": "romantic"}])
def test_a_control_that_is_not_declared_is_refused(captioner, examples, control, monkeypatch):
    monkeypatch.setattr(captioner, "entry", replace(captioner.entry, abilities=("attention",)))
    with pytest.raises(StudioError, match=f"cannot be steered by {next(iter(control))}"):
        captioner.caption(examples["cat"], Steering(**control))


def test_declared_controls_are_obeyed(captioner, examples):
    abilities, photo = captioner.entry.abilities, examples["photographer"]
    if "objects" in abilities and captioner.name != "japanese":
        text = captioner.caption(photo, Steering(["ball"], banned=["man"], opening="One")).text
        first, *words = bare_words(text)
        assert (first, "man" in words, {"ball", "balls"}.isdisjoint(words)) == ("one", False, False)
    if "template" in abilities:
        caption = captioner.caption(photo, Steering(template="DET NOUN VERB DET NOUN"))
        assert [word.tag for word in caption.words] == ["DET", "NOUN", "VERB", "DET", "NOUN"]


def test_an_entry_explains_whatever_its_captions_show_beside_maps(captioner, captions):
    shown = [word.box or word.gate is not None for word in captions[0].words]
    assert bool(captioner.entry.shows) == any([*shown, captions[0].concepts])


def test_the_declared_styles_are_the_trained_ones_and_differ(captioner, examples):
    assert tuple(captioner.styles) == captioner.entry.styles
    if captioner.name in head_names() and captioner.styles:
        photo = examples["photographer"]
        styled = {style: captioner.caption(photo, Steering(style=style)).words for style in captioner.styles}
        assert len(set(styled.values())) == len(styled)
        assert captioner.caption(photo).words == styled[captioner.styles[0]]


def test_led_through_its_own_caption_a_model_looks_where_it_did(captioner, examples):
    photo = examples["photographer"]
    if "attention" not in captioner.entry.abilities:
        with pytest.raises(StudioError, match="no attention"):
            captioner.attend(photo, "a man")
        return
    own = captioner.caption(photo, decoding=Decoding(beams=1))
    led = captioner.attend(photo, sentence := f"{own.text}{own.words[-1].gap}<b>quokka's")
    assert led.text == sentence
    if not isinstance(captioner, TemplateCaptioner):  # which is led under the sentence's own template
        assert np.allclose(led.words[-2].attention, own.words[-1].attention, atol=0.02)
        expected = None if own.tree else pytest.approx(own.words[-1].probability, abs=0.05)
        assert led.words[-2].probability == expected
    with pytest.raises(StudioError, match="too long"):
        captioner.attend(photo, "a " * 51)


def test_the_leaderboard_is_of_the_shipped_weights():
    ranked = {own.model: own.weights for own in Leaderboard.shipped().standings}
    assert ranked == {name: find_model(name).weights_id for name in ranked_names()}


def test_the_weights_have_a_card(captioner):
    card = (SHIPPED_CHECKPOINTS / captioner.name / "README.md").read_text(encoding="utf-8")
    assert f"caption-studio train {captioner.name}" in card
    assert "non-commercial" in card


def test_unknown_names_list_the_choices():
    with pytest.raises(StudioError, match=r"Unknown model 'stdio'.*studio"):
        load("stdio")
    with pytest.raises(StudioError, match=r"Unknown device 'gpu'.*cuda"):
        load("studio", "gpu")
    with pytest.raises(StudioError, match=r"'cuda:99' is not available.*cpu"):
        load("studio", "cuda:99")
