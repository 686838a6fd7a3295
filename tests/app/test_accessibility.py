"""Axe, on each tab with something in it, in both themes and at both widths."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from annotations.reviews import Judged, create_review
from tests.app.raters import join
from tests.studies import rate_all

THEMED = "dark => !window.gradio_config || document.body.classList.contains('dark') === dark"
SETTLED = "Promise.allSettled(document.getAnimations().map(own => own instanceof CSSTransition && own.finished))"


def serious_findings(page):
    found = set()
    for width, theme in ((390, "dark"), (1280, "light")):
        page.set_viewport_size({"width": width, "height": 900})
        page.emulate_media(color_scheme=theme)
        page.wait_for_function(THEMED, arg=theme == "dark")
        page.evaluate(SETTLED)
        violations = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
        serious = [own for own in violations if own["impact"] in ("serious", "critical")]
        found |= {(theme, own["id"], node["html"][:150]) for own in serious for node in own["nodes"]}
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            found.add((theme, "wider than the screen"))
    return found


def test_every_tab_is_reached_by_keyboard_and_has_no_serious_finding(
    visit, browse, server, new_study, home_database, examples, results_files
):
    _, link = new_study()
    rate_all(home_database, link.split("/")[1], "ann")
    create_review(home_database, "axe", "judge", [Judged("cat.jpg", 1, "cat.jpg", examples["cat"], "A cat", 0.5)])
    page = visit(server.owner_url)

    def open_tab(name):
        page.get_by_role("tab", name=name).press("Enter")
        expect(page.get_by_role("tab", name=name)).to_have_attribute("aria-selected", "true")

    page.locator("#examples button").nth(1).press("Enter")
    expect(page.locator(".viewer")).to_have_attribute("data-state", "done")
    findings = {"Caption": serious_findings(page)}
    open_tab("Compare")
    page.locator("#compare-examples button").nth(1).press("Enter")
    expect(page.locator("article .time")).to_have_count(5)
    findings["Compare"] = serious_findings(page)
    for name, content in (("Folders", ".review textarea"), ("Rate", ".doors"), ("Studies", ".plots")):
        open_tab(name)
        expect(page.locator(content)).to_be_visible()
        findings[name] = serious_findings(page)
    open_tab("Evaluate")
    for place in (1, 0):
        page.locator("#score-form .file-field").nth(place).locator("input").set_input_files(results_files[place])
    expect(page.locator("#score-form .file-preview")).to_have_count(2)
    page.get_by_role("button", name="Score", exact=True).press("Enter")
    expect(page.locator("#scores table")).to_be_visible()
    findings["Evaluate"] = serious_findings(page)
    expect(page.get_by_role("tab")).to_have_text([*findings])
    findings["A rater's page"] = serious_findings(join(browse(server.url + link), "bob"))
    assert {name: found for name, found in findings.items() if found} == {}
