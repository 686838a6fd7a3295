import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import ControlError, Steering, template_of
from core.grammar.forms import INFLECTED, base_form, inflections
from core.grammar.people import DISCOURTESY
from core.grammar.tagger import shipped_tagger
from core.grammar.tags import TAGS
from core.grammar.templates import common_templates


@pytest.mark.parametrize(
    ("sentence", "template"),
    [
        ("A man rides a bear near the sink.", "DET NOUN VERB DET NOUN ADP DET NOUN"),
        ("Two old dogs are sleeping quietly , together !", "NUM ADJ NOUN AUX VERB ADV ADV"),
        ("a woman's blorfs glimbing on 1234 rocks", "DET NOUN NOUN VERB ADP NUM NOUN"),
    ],
)
def test_a_sentence_gives_its_template(sentence, template):
    assert template_of(sentence) == template


@given(st.text(max_size=60))
def test_any_text_gets_a_tag_for_each_word(text):
    tags = shipped_tagger().tag(text)
    assert len(tags) == len(text.split())
    assert set(tags) <= set(TAGS)


def test_every_tag_has_words_and_ambiguous_words_fill_no_slot_by_chance():
    assert all(shipped_tagger().words_for(tag) for tag in TAGS)
    assert "to" in set(shipped_tagger().words_for("PART")) & set(shipped_tagger().words_for("ADP"))
    assert "train" not in shipped_tagger().words_for("VERB")


@pytest.mark.parametrize(
    ("phrase", "forms"),
    [
        ("knife", {"knife", "knives"}),
        ("bear", {"bear", "bears"}),
        ("running", {"run", "runs", "ran", "running"}),
        ("Fire escape", {"Fire escape", "fire escape", "fire escapes"}),
        ("quokka", {"quokka", "quokkas"}),
        ("café", {"café", "cafés"}),
        ("red", {"red"}),
    ],
)
def test_inflections(phrase, forms):
    assert set(inflections(phrase)) == forms


def test_a_word_can_be_inflected_as_both_noun_and_verb():
    assert {"walks", "walking", "walked"} <= set(inflections("walk", INFLECTED))
    assert base_form("Tennis Rackets") == "tennis racket"


def test_common_templates_are_not_near_copies():
    captions = ["a dog runs on a beach"] * 3 + ["a big dog runs on a beach"] * 2 + ["two cats"]
    assert common_templates(captions) == ["DET NOUN VERB ADP DET NOUN", "NUM NOUN"]


@pytest.mark.parametrize(
    "insult",
    [
        "a group of Stupid people",
        "a dead man on a bench",
        "a dirty little girl",
        "a woman is looking weird",
        "a man climbs like a monkey",
        "an awkwardly dressed couple",
        "people stand looking like zombies",
        "a boy runs to meet his lover",
    ],
)
def test_insults_are_recognised(insult):
    assert DISCOURTESY.search(insult)


@pytest.mark.parametrize("gloom", ["a father on dead grass", "a dirty kitchen with a man", "a monkey in a cold zoo"])
def test_gloom_about_things_is_no_insult(gloom):
    assert not DISCOURTESY.search(gloom)


def test_controls_as_people_type_them():
    typed = Steering(" fire   escape", "det, Noun-VERB ", " Romantic", ["", "cat", "CAT"], " ")
    assert typed == Steering(["fire escape"], "DET NOUN VERB", "romantic", ["CAT"])
    assert Steering([" "], "", "") == Steering()


@pytest.mark.parametrize(
    ("controls", "cause"),
    [
        ({"template": "DET NN"}, "Unknown tag 'NN'. Choose from: DET, NUM, ADJ, NOUN"),
        ({"template": "DET NOUN PUNCT"}, "PUNCT marks no word.*Choose from"),
        ({"template": "NOUN " * 31}, "from 1 to 30 words"),
        ({"objects": list("abcd")}, "Too many guiding objects: 4, and the limit is 3"),
        ({"objects": ["x" * 10**6]}, "too long"),
        ({"objects": ["?!"]}, "is not a word"),
        ({"banned": ["a\x00b"]}, "is not a word"),
        ({"opening": "so " * 16}, "limit is 15 words"),
    ],
)
def test_a_bad_control_names_its_cause(controls, cause):
    with pytest.raises(ControlError, match=cause):
        Steering(**controls)
