"""The Compare tab, and other models on the Caption tab, in Chromium."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect

from annotations.schema import credits
from annotations.study import reading
from core import load
from core.models.catalogue import catalogue
from core.models.registry import own_folder
from core.paths import SHIPPED_CHECKPOINTS
from core.scoring.leaderboard import Leaderboard
from tests.app.commands import command

ON = re.compile(r"\bon\b")


def open_tab(page):
    page.get_by_role("tab", name="Compare").click()
    return page.locator("#compare-tab")


def tick(tab, *names):
    tab.get_by_role("button", name="More models").click()
    for name in names:
        tab.get_by_label(f"{name} · {catalogue()[name].year}", exact=True).check()


def panel(tab, name):
    return tab.get_by_role("article", name=name, exact=True)


@pytest.fixture
def own_model():
    """A copy of a shipped head, as if the user had trained it."""
    folders = [shutil.copytree(SHIPPED_CHECKPOINTS / name, own_folder(name)) for name in ("basis", "show-tell")]
    yield "my-show-tell"
    for folder in folders:
        shutil.rmtree(folder)


def test_one_photo_through_the_landmarks_and_what_each_paper_added(visit, examples, tmp_path):
    tab = open_tab(page := visit())
    expect(tab).to_contain_text("know only the kinds of photo that they were trained on")
    expect(tab.locator("#leaderboard tbody td:first-child")).to_have_text(
        [own.model for own in Leaderboard.shipped().standings]
    )
    tab.locator("input[type=file]").set_input_files(examples["photographer"])
    expect(tab.locator("article .time")).to_have_count(5)
    tick(tab, "adaptive", "semantic-attention")
    expect(tab.locator("article .time")).to_have_count(7)
    captions = {name: load(name, "cpu").caption(examples["photographer"]) for name in ("up-down", "adaptive")}
    for name, caption in captions.items():
        expect(panel(tab, name).locator(".word span")).to_have_text(caption.text.split())

    regions = panel(tab, "up-down")
    regions.locator(".word").first.focus()
    page.keyboard.press("ArrowRight")
    expect(regions.locator(".heat")).to_have_class(ON)
    frame, box = (regions.locator(part).bounding_box() for part in (".frame", ".box"))
    corner = [(box["x"] - frame["x"]) / frame["width"], (box["y"] - frame["y"]) / frame["height"]]
    assert corner == pytest.approx(captions["up-down"].words[1].box[:2], abs=0.02)
    gates = panel(tab, "adaptive").locator("meter").evaluate_all("all => all.map(meter => meter.value)")
    assert gates == pytest.approx([word.gate for word in captions["adaptive"].words], abs=1e-3)
    panel(tab, "semantic-attention").locator(".word").nth(1).hover()
    expect(panel(tab, "semantic-attention").locator(".concepts li.on")).to_have_count(1)
    regions.get_by_text("Model card").click()
    expect(regions.locator(".card")).to_contain_text("caption-studio train up-down")

    (tmp_path / "<b>notes.jpg").write_text("not a photo")
    tab.locator("input[type=file]").set_input_files(tmp_path / "<b>notes.jpg")
    expect(tab.locator(".comparison > .problem")).to_contain_text("not a JPEG")
    expect(regions.locator(".card")).to_be_visible()
    expect(tab.get_by_role("button", name="blinded study")).to_have_count(0)


def test_two_models_attention_on_one_sentence_word_against_word(visit, examples):
    tab = open_tab(visit())
    for name in ("studio", "sat-soft", "m2"):
        tab.get_by_label(f"{name} · ").uncheck()
    tick(tab, "pos-scan")
    tab.locator("input[type=file]").set_input_files(examples["photographer"])
    sentence = tab.get_by_label("attention on one sentence")
    sentence.fill("a <b>man</b> with a camera")
    sentence.press("Enter")
    for name in ("up-down", "pos-scan"):
        expect(panel(tab, name).locator(".word span")).to_have_text(["a", "<b>man</b>", "with", "a", "camera"])
    panel(tab, "up-down").locator(".word").last.hover()
    expect(panel(tab, "pos-scan").locator(".word[aria-pressed=true]")).to_have_text("camera")
    expect(panel(tab, "pos-scan").locator(".heat")).to_have_class(ON)
    expect(panel(tab, "show-tell")).to_contain_text("so this is its own caption")
    sentence.fill("a " * 51)
    sentence.press("Enter")
    expect(tab.locator(".comparison > .problem")).to_contain_text("50 words")


def test_the_caption_tab_shows_how_each_kind_of_model_made_its_sentence(visit, examples):
    page = visit()

    def choose(model):
        page.get_by_label("Model", exact=True).click()
        page.get_by_role("option", name=model).click()

    choose("cgo")
    page.locator("#caption-tab input[type=file]").set_input_files(examples["photographer"])
    expect(page.locator(".viewer .word[data-turn='0']")).to_be_visible()
    page.get_by_label("Guiding word or phrase").fill("tripod")
    page.keyboard.press("Enter")
    expect(page.locator(".viewer .word[data-turn='0'] span")).to_have_text("tripod")
    delays = page.locator(".viewer .word").evaluate_all(
        "all => all.map(own => parseFloat(getComputedStyle(own).animationDelay))"
    )
    left = delays[: delays.index(0) + 1]
    assert left == sorted(set(left), reverse=True)
    choose("senticap")
    expect(page.locator(".styles button")).to_have_text(["positive", "negative", "factual"])
    expect(page.locator(".styles [aria-pressed=true]")).to_have_text("positive")
    expect(page.locator(".viewer .word meter").first).to_be_visible()

    composed, recalling = (load(name).caption(examples["photographer"]) for name in ("compcap", "recall"))
    choose("compcap")
    expect(page.locator(".viewer .tree :is(.leaf, .connector)").first).to_be_visible()
    assert page.locator(".viewer .tree").inner_text().split() == composed.text.split()
    page.locator(".viewer .word").last.hover()
    expect(page.locator(".viewer .tree .leaf").last).to_have_class(ON)
    choose("recall")
    expect(page.locator(".viewer .recalled li")).to_have_text(list(recalling.recalled))
    copied = {word.text.lower() for word in recalling.words if word.gate > 0.5}
    assert set(page.locator(".viewer .recalled mark").all_inner_texts()) == copied != set()


def test_the_owner_alone_sees_their_model_and_one_action_makes_a_study(visit, server, own_model, home_database):
    guest, tab = open_tab(visit()), open_tab(visit(server.owner_url))
    tab.get_by_label(own_model).check()
    for name in ("studio", "show-tell", "up-down", "m2"):
        tab.get_by_label(f"{name} · ").uncheck()
    tab.get_by_role("button", name="blinded study").click()
    expect(tab.locator(".outcome .notice")).to_contain_text("Made Comparison.")
    with reading(home_database, "Comparison") as study:
        assert {row.system for row in study.run(study.select(credits))} == {"sat-soft", own_model}
    expect(guest.locator("#leaderboard table")).to_be_visible()
    expect(guest.get_by_label(own_model)).to_have_count(0)


def test_the_caption_tab_takes_a_head_and_offers_only_its_controls(visit, examples):
    page = visit()
    page.get_by_label("Model", exact=True).click()
    page.get_by_role("option", name="show-tell").click()
    page.locator("#caption-tab input[type=file]").set_input_files(examples["photographer"])
    expect(page.locator(".viewer .word span")).to_have_text(
        load("show-tell").caption(examples["photographer"]).text.split()
    )
    expect(page.get_by_role("button", name="romantic")).to_be_hidden()
    expect(page.get_by_role("button", name="Attention")).to_be_disabled()
    page.get_by_label("Guiding word or phrase").fill("horse")
    page.keyboard.press("Enter")
    expect(page.locator(".viewer .words")).to_contain_text("horse")


def test_the_command_line_captions_with_a_head_and_lists_the_users_own(examples, own_model, tmp_path):
    photo = examples["photographer"]
    row = json.loads(command("caption", photo, "--model", own_model, "--format", "jsonl").stdout)
    assert (row["model"], row["caption"]) == (own_model, load("show-tell").caption(photo).text)
    listed = [json.loads(line)["name"] for line in command("models", "--format", "jsonl").stdout.splitlines()]
    assert listed == [*catalogue(), own_model]
    assert "show-tell has none" in command("caption", photo, "--model", "show-tell", "--figures", tmp_path).stderr
    assert "| up-down " in command("leaderboard").stdout
