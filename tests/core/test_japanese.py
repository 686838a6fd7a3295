"""Japanese in scores, captions and figures. STAIR's rules for writers are tested with the studies."""

import io
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import Steering, ground, load
from core.caption import Caption, words_of
from core.figures import save_word_grid
from core.grammar.tokens import metric_tokens
from core.images import load_photo
from core.japanese import is_japanese
from core.scoring.evaluation import evaluate
from core.scoring.pairing import Pairing

DOG = "茶色い犬が、ボールを追いかけている。"


@pytest.mark.parametrize(
    "text", [DOG, "茶色い 犬 が 、 ボール を 追い かけて いる", "茶色い犬が､ﾎﾞｰﾙを\u3000追いかけている｡"]
)
def test_mecab_finds_the_same_words_however_they_were_spaced_or_typed(text):
    assert metric_tokens(text) == ["茶色い", "犬", "が", "ボール", "を", "追いかけ", "て", "いる"]


def test_other_languages_keep_their_own_words():
    assert metric_tokens("一只 棕色的狗") == ["一只", "棕色的狗"]
    assert metric_tokens("A sign says ラーメン, in red") == ["a", "sign", "says", "ラーメン", "in", "red"]


@given(st.lists(st.sampled_from([*DOG, "a", "2", " ", "\n", "\0"]), max_size=20).map("".join))
def test_words_join_up_to_their_text(text):
    tidy = "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))
    assert Caption(words_of(text)).text == tidy


def test_two_routes_are_scored_on_the_same_photos_by_words():
    systems = {
        "direct": ["犬がボールを追いかけている", "男性が走る"],
        "translated": ["犬 は 球 を 追跡 する", "男性 が 走る"],
    }
    evaluation = evaluate(Pairing([1, 2], ["1", "2"], [[DOG], ["男性が走る。"]], systems, []), ["rouge-l"])
    direct, translated = (own["rouge-l"].per_caption for own in evaluation.systems.values())
    assert direct == pytest.approx([2.44 * 7 / 8 / (7 / 8 + 1.44), 1])
    assert (0 < translated[0] < direct[0], translated[1]) == (True, 1)
    assert "tokens:mecab-ipadic+ptb" in evaluation.signature


def test_the_model_writes_unspaced_words_that_can_be_steered_grounded_and_drawn(examples):
    captioner, photo = load("japanese", "cpu"), load_photo(examples["photographer"])
    caption = ground(photo, captioner.caption(photo))
    assert (is_japanese(caption.text), " " in caption.text, len(caption.words) > 4) == (True, False, True)
    steered = captioner.caption(photo, Steering(["赤いボール"], banned=["ている"])).text
    assert ("赤いボール" in steered, "ている" in steered) == (True, False)
    assert [word.text for word in ground(photo, "カメラを持つ").words] == ["カメラ", "を", "持つ"]
    with warnings.catch_warnings(action="error"):  # matplotlib warns of each glyph that its fonts lack
        save_word_grid(photo, caption, "grounding", io.BytesIO())
