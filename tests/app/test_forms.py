"""Boxes, poems and Japanese in the tabs and in a study, in Chromium."""

import pytest
from playwright.sync_api import expect

from annotations.study import Settings
from annotations.tasks import make_task
from app.studies.creating import Draft, Request
from core import load
from tests.app.raters import captions, is_rating, join, press
from tests.app.test_compare_tab import open_tab, panel, tick
from tests.studies import rows

FORMS = ("densecap", "paragraph", "poetry", "japanese")
TOPS = "all => all.map(word => Math.round(word.getBoundingClientRect().top))"


@pytest.fixture(scope="module")
def written(examples):
    return {name: load(name, "cpu").caption(examples["photographer"]) for name in FORMS}


def check_boxes(place, caption):
    expect(place.locator(".regions span")).to_have_text([region.phrase for region in caption.regions])
    frame, box = place.locator(".frame").bounding_box(), place.locator(".regions div").last.bounding_box()
    corner = [(box["x"] - frame["x"]) / frame["width"], (box["y"] - frame["y"]) / frame["height"]]
    assert corner == pytest.approx(caption.regions[-1].box[:2], abs=0.02)
    place.locator(".word").first.hover()
    expect(place.locator(".regions div:not(.faded)")).to_have_text([caption.regions[0].phrase])


def test_the_caption_tab_draws_boxes_and_keeps_lines(visit, examples, written):
    page = visit()
    viewer = page.locator(".viewer")

    def choose(model):
        page.get_by_label("Model", exact=True).click()
        page.get_by_role("option", name=model).click()

    def shown(model):
        expect(viewer.locator(".word span")).to_have_text([word.text for word in written[model].words])
        expect(viewer).to_have_attribute("data-state", "done")

    choose("densecap")
    page.locator("#caption-tab input[type=file]").set_input_files(examples["photographer"])
    shown("densecap")
    check_boxes(viewer, written["densecap"])
    choose("poetry")
    shown("poetry")
    tops = viewer.locator(".word").evaluate_all(TOPS)
    lines = written["poetry"].text.split("\n")
    assert [tops.count(top) for top in dict.fromkeys(tops)] == [len(line.split()) for line in lines]
    assert len(lines) > 2
    expect(viewer.locator(".regions div")).to_have_count(0)
    choose("japanese")
    shown("japanese")
    expect(viewer.locator(".words")).to_have_attribute("lang", "ja")
    expect(page.get_by_label("Edit the sentence")).to_have_value(written["japanese"].text)

    tab = open_tab(page)
    for name in ("studio", "show-tell", "sat-soft", "up-down", "m2"):
        tab.get_by_label(f"{name} · ").uncheck()
    tick(tab, "densecap", "poetry")
    tab.locator("input[type=file]").set_input_files(examples["photographer"])
    expect(panel(tab, "poetry").locator(".break")).to_have_count(len(lines) - 1)
    check_boxes(panel(tab, "densecap"), written["densecap"])


def test_a_rater_sees_each_form_as_it_was_written(browse, study_server, home_database, examples, written):
    request = Request([examples["photographer"]], make_task(mark_words=True), Settings(1, gold_every=0), FORMS)
    page, seen = join(browse(study_server.url + Draft(request).create(home_database, "forms").path[1:]), "ann"), set()
    while is_rating(page):
        seen |= {caption.lower() for caption in captions(page)}
        page.locator(".caption .word").last.click()
        press(page, "3")
    assert seen == {caption.text.lower().rstrip(".") for caption in written.values()}
    for row in rows(home_database, "forms"):
        assert row["wrong_words"][0]["word"] == row["caption"].split()[-1].rstrip(".")
