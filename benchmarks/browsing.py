"""What people do on the studio's tabs, each step lasting until its result is on the page."""

from pathlib import Path

from playwright.sync_api import Locator, Page, expect


def caption_upload(page: Page, photo: Path, grounded: bool = True) -> None:
    page.wait_for_selector(".viewer[data-state]")
    page.set_input_files("#caption-tab input[type=file]", photo)
    _written(page, grounded)


def _written(page: Page, grounded: bool) -> None:
    for states in (["writing"], ["done"] if grounded else ["grounding", "done"]):
        page.wait_for_function("states => states.includes(document.querySelector('.viewer').dataset.state)", arg=states)


def guided(page: Page, photo: Path) -> None:
    caption_upload(page, photo, grounded=False)
    (field := page.get_by_placeholder("Or any word or phrase")).fill("window")
    field.press("Enter")
    _written(page, grounded=False)


def more_captions(page: Page, photo: Path) -> None:
    caption_upload(page, photo, grounded=False)
    page.get_by_role("button", name="More captions").click()
    expect(page.locator(".others button")).to_have_count(5)


def compared(page: Page, photo: Path) -> None:
    page.get_by_role("tab", name="Compare").click()
    page.set_input_files("#compare-tab input[type=file]", photo)
    page.wait_for_selector("article[aria-busy=true]")
    expect(page.locator("article .time")).to_have_count(5)


def folder_captioned(page: Page, folder: Path) -> None:
    """It is judged too."""
    form = form_on(page, "Folders", "caption-folder")
    form.get_by_label("Or a folder").fill(str(folder))
    form.get_by_role("button", name="Caption them all").click()
    expect(form.locator(".notice")).to_contain_text(f"{folder.name}: ")


def scored(page: Page, results: Path, references: Path) -> None:
    form = form_on(page, "Evaluate", "score-form")
    for field, file in zip(form.locator(".file-field").all(), (results, references), strict=True):
        choose_file(field, file)
    form.get_by_role("button", name="Score").click()
    expect(page.locator("#scores")).to_contain_text(f"{results.stem}: best")


def form_on(page: Page, tab: str, form: str) -> Locator:
    page.get_by_role("tab", name=tab).click()
    page.wait_for_selector(f"#{form}")
    for folded in page.locator(f"#{form} > button.label-wrap:not(.open)").all():
        folded.click()
    return page.locator(f"#{form}")


def choose_file(field: Locator, file: Path) -> None:
    if (clear := field.get_by_role("button", name="Clear")).count():
        clear.click()
    field.locator("input[type=file]").set_input_files(file)
    expect(field.locator(".file-preview")).to_contain_text(file.stem)


def imported(page: Page, table: Path) -> None:
    form = form_on(page, "Studies", "import-ratings")
    choose_file(form.locator(".file-field").first, table)
    form.get_by_role("button", name="Import", exact=True).click()
    expect(form.locator(".notice")).to_contain_text(f"{table.stem}: added")


def trained(page: Page, study: str) -> None:
    form = form_on(page, "Evaluate", "train-form")
    form.get_by_label("Study", exact=True).click()
    page.get_by_role("option", name=study, exact=True).click()
    before = page.locator("#scores .prose").first.inner_text()
    form.get_by_role("button", name="Train", exact=True).click()
    page.wait_for_function(
        "before => document.querySelector('#scores .prose').innerText.trim() !== before.trim()", arg=before
    )
    expect(page.locator("#scores .notice")).to_contain_text("held-out photos")
