"""Each control of the Caption tab, in Chromium."""

import re

import pytest
from playwright.sync_api import expect


@pytest.fixture
def page(visit, examples):
    page = visit(viewport={"width": 1400, "height": 1000})
    page.set_input_files("input[type=file]", examples["coffee"])
    expect(chip(page, "spoon")).to_be_visible()
    return page


def chip(page, name):
    return page.locator(".steering .chips").get_by_role("button", name=name, exact=True).first


def enter(page, label, text):
    page.get_by_label(label).fill(text)
    page.get_by_label(label).press("Enter")


def caption_after(page, action):
    """The sentence that the action ends in, once it is grounded."""
    page.evaluate("""() => {
        window.states = [];
        addEventListener("studio-message", (event) => states.push(event.detail.state));
    }""")
    action()
    page.wait_for_function("() => states.includes('grounding') && states.at(-1) === 'done'", timeout=60_000)
    return " ".join(page.locator(".word span").all_text_contents())


def test_objects_by_chip_box_and_typing(page):
    plain = page.get_by_label("Edit the sentence").input_value()
    assert "spoon" in caption_after(page, chip(page, "spoon").click)
    expect(chip(page, "spoon")).to_have_attribute("aria-pressed", "true")
    expect(page.locator(".plain span")).to_have_text(plain)
    expect(page.locator(".doubt")).to_be_hidden()

    page.get_by_role("button", name="Pick on the photo").click()
    box = page.locator(".boxes").get_by_role("button", name="cup")
    assert "cup" in caption_after(page, box.click)
    expect(box).to_have_attribute("aria-pressed", "true")

    sentence = caption_after(page, lambda: enter(page, "Guiding word", "giraffe"))
    assert all(word in sentence for word in ("spoon", "cup", "giraffe"))
    expect(page.locator(".doubt")).to_have_text("The photo does not seem to hold “giraffe”.")
    expect(page.get_by_label("Guiding word")).to_have_value("")
    page.locator(".word").nth(1).hover()
    expect(page.locator(".heat")).to_have_class(re.compile(r"\bon\b"))

    enter(page, "Guiding word", "<b>${x}</b>")
    expect(page.get_by_role("alert")).to_contain_text("the limit is 3")
    expect(page.get_by_label("Guiding word")).to_have_value("<b>${x}</b>")
    assert "giraffe" not in caption_after(page, chip(page, "giraffe").click)
    caption_after(page, box.click)
    caption_after(page, lambda: page.get_by_label("Guiding word").press("Enter"))
    expect(chip(page, "<b>${x}</b>")).to_be_visible()
    assert caption_after(page, page.get_by_role("button", name="Clear all").click) == plain


def test_templates_by_suggestion_chips_and_example(page):
    def tags():
        return " ".join(page.locator(".word").evaluate_all("all => all.map(word => word.dataset.tag)"))

    page.locator(".shape summary").click()
    suggestion = page.locator(".shapes button").nth(1)
    assert caption_after(page, suggestion.click) == suggestion.locator("span").text_content()
    assert tags() == suggestion.locator("small").text_content()
    caption_after(page, chip(page, "spoon").click)
    assert "spoon" in caption_after(page, page.locator(".shapes button").first.click)
    caption_after(page, chip(page, "spoon").click)

    caption_after(page, page.get_by_role("button", name="Any shape").click)
    for tag in ("DET", "VERB", "ADJ", "NOUN"):
        page.locator(".palette").get_by_role("button", name=tag, exact=True).click()
    page.locator(".draft").get_by_role("button", name="VERB").click()
    caption_after(page, page.get_by_role("button", name="Use this shape").click)
    assert tags() == "DET ADJ NOUN"
    colours = page.locator(".word span").evaluate_all("all => all.map(word => getComputedStyle(word).backgroundColor)")
    assert len(set(colours)) == 3

    caption_after(page, lambda: enter(page, "Sentence to take the shape of", "Two dogs sleeping."))
    assert tags() == "NUM NOUN VERB"
    enter(page, "Guiding word", "cup, spoon")
    expect(page.get_by_role("alert")).to_contain_text("NUM NOUN VERB has no room")


def test_style_opening_and_banned_words(page, examples):
    plain = page.get_by_label("Edit the sentence").input_value()
    assert caption_after(page, chip(page, "positive").click) != plain
    expect(page.locator(".plain span")).to_have_text(plain)

    page.locator(".wording summary").click()
    assert "coffee" not in caption_after(page, lambda: enter(page, "Word to ban", "coffee"))
    assert caption_after(page, lambda: enter(page, "Opening words", "Here is")).startswith("Here is ")
    enter(page, "Guiding word", "coffee")
    expect(page.get_by_role("alert")).to_contain_text("'coffee' is required, but 'coffee' is banned")

    caption_after(page, chip(page, "spoon").click)
    sentence = caption_after(page, lambda: page.set_input_files("input[type=file]", examples["cat"]))
    assert sentence.startswith("Here is ")
    assert "spoon" not in sentence
    expect(page.locator(".plain span")).to_contain_text("cat")


def test_more_captions_and_one_for_each_object(page):
    others = page.locator(".others button")
    page.get_by_role("button", name="More captions").click()
    expect(others).to_have_count(5)
    texts = others.locator("span").all_text_contents()
    assert len(set(texts)) == 5
    steered = next(place for place, how in enumerate(others.locator("small").all_text_contents()) if how)
    assert caption_after(page, others.nth(steered).click) == texts[steered]

    caption_after(page, page.get_by_role("button", name="Clear all").click)
    page.get_by_role("button", name="One for each object").click()
    expect(others.locator("small")).to_have_text(
        [f"with {name}" for name in page.locator(".objects button").all_text_contents()]
    )
    assert "spoon" in caption_after(page, others.filter(has_text="with spoon").click)
    expect(chip(page, "spoon")).to_have_attribute("aria-pressed", "true")
