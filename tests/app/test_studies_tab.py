import csv

from playwright.sync_api import expect

from tests.app.raters import is_rating, join, press
from tests.studies import report, rows


def test_the_owner_makes_follows_and_exports_a_study(browse, study_server, examples, results_files, home_database):
    owner = browse(study_server.owner_url)
    owner.get_by_role("button", name="New study").click()
    form = owner.locator("#new-study")
    form.get_by_role("button", name="Preview").click()
    expect(form.get_by_role("alert")).to_have_text("Choose some photos first")
    form.locator("input[type=file]").nth(1).set_input_files(results_files[:2])
    expect(form.get_by_text("poor", exact=True)).to_be_visible()
    form.locator("input[type=file]").first.set_input_files([examples["cat"], examples["rocket"]])
    expect(form.get_by_text("rocket", exact=True)).to_be_visible()
    form.get_by_role("button", name="Preview").click()
    expect(form.locator(".notice")).to_contain_text("Photos: 2. Systems: 2. Items: 4.")
    form.get_by_label("Name", exact=True).fill("<u>${window.ran=1}</u>")
    form.get_by_role("button", name="Create").click()
    results = owner.locator("#study-results")
    expect(results).to_contain_text("0 of 12 judgments")

    link = results.locator(".link a").inner_text()
    for name, key in (("<s>ann</s>", "5"), ("bob", "1")):
        page = join(browse(link), name)
        while is_rating(page):
            press(page, key)
    owner.get_by_role("button", name="Refresh").click()
    expect(results).to_contain_text("8 of 12 judgments")
    expect(results.get_by_role("cell", name="<s>ann</s>")).to_be_visible()
    expect(results.locator(".pictured li")).to_have_count(4)

    owner.get_by_role("button", name="Exclude a rater").click()
    owner.get_by_label("Rater", exact=True).click()
    owner.get_by_role("option", name="bob").click()
    owner.get_by_role("button", name="Exclude", exact=True).click()
    expect(results).to_contain_text("4 of 12 judgments")
    with owner.expect_download() as download:
        results.get_by_role("link", name="CSV", exact=True).click()
    assert [row["score"] for row in csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())] == [
        "5"
    ] * 4

    owner.get_by_role("button", name="Links for raters").click()
    owner.get_by_label("Link to revoke").click()
    owner.get_by_role("option").click()
    owner.get_by_role("button", name="Revoke").click()
    expect(results.locator(".link")).to_have_count(0)
    expect(browse(link).get_by_role("alert")).to_contain_text("This link does not work")
    assert owner.evaluate("window.ran") is None


def test_the_owner_imports_a_table_and_a_bad_one_is_refused_by_its_row(browse, study_server, tmp_path, home_database):
    owner = browse(study_server.owner_url)
    owner.get_by_role("button", name="Import ratings").click()
    form = owner.locator("#import-ratings")
    for score, outcome in (("four", "row 3: score 'four' is not a number"), ("4", "added 2 ratings")):
        (tmp_path / "spring.csv").write_text(f"image;caption;system;rater;score\n1;a;x;ann;2\n2;b;x;ann;{score}\n")
        form.locator("input[type=file]").first.set_input_files(tmp_path / "spring.csv")
        expect(form.get_by_text("spring", exact=True)).to_be_visible()
        form.get_by_role("button", name="Import", exact=True).click()
        expect(form.locator(".notice")).to_contain_text(outcome)
        form.get_by_label("Clear").click()
    expect(owner.locator("#study-results")).to_contain_text("3.00 (2.00 to 4.00)")
    assert report(home_database, "spring").ratings == 2


def test_the_owner_scores_results_and_sees_the_best_captions(browse, study_server, examples, results_files):
    owner = browse(study_server.owner_url)
    owner.get_by_role("tab", name="Evaluate").click()
    form, scores = owner.locator("#score-form"), owner.locator("#scores")
    form.get_by_role("button", name="Score").click()
    expect(scores.get_by_role("alert")).to_contain_text("Choose results")
    good, poor, _ = results_files
    form.locator("input[type=file]").nth(1).set_input_files(good)
    expect(form.get_by_text("good", exact=True)).to_be_visible()
    form.locator("input[type=file]").first.set_input_files([poor, good])
    expect(form.get_by_text("poor", exact=True)).to_be_visible()
    form.get_by_label("Their photos' folder").fill(str(examples["cat"].parent))
    form.get_by_role("button", name="Score").click()
    expect(scores.get_by_role("row", name="rouge-l")).to_contain_text("100.0 (100.0 to 100.0), p = 0.001")
    expect(scores.locator(".pictured img")).to_have_count(20)
    assert owner.evaluate("window.ran") is None


def test_a_quick_rating_keeps_the_steering_and_a_guest_has_none(visit, server, examples, home_database):
    expect(visit().locator(".quick-rating")).to_have_count(0)
    owner = visit(server.owner_url)
    owner.set_input_files("input[type=file]", examples["cat"])
    expect(owner.locator(".viewer")).to_have_attribute("data-state", "done")
    owner.get_by_role("button", name="romantic", exact=True).click()
    expect(owner.locator(".plain")).to_be_visible()
    for label in ("5 Excellent", "4 Good"):
        owner.get_by_role("button", name=label).click()
        expect(owner.get_by_role("button", name=label)).to_have_attribute("aria-pressed", "true")
    (row,) = [row for row in rows(home_database, "Quick ratings") if row["image"] == "cat.jpg"]
    assert (row["image"], row["system"], row["steering"], row["score"]) == (
        "cat.jpg",
        "studio",
        {"style": "romantic"},
        4,
    )
    assert row["caption"] == owner.get_by_label("Edit the sentence").input_value()


def test_one_click_makes_a_starter_study_that_the_rate_tab_opens(visit, server):
    owner = visit(server.owner_url)
    owner.get_by_role("tab", name="Studies").click()
    owner.get_by_role("button", name="Make a starter study").click()
    expect(owner.locator(".notice")).to_contain_text("Made Starter study")
    owner.get_by_role("tab", name="Rate").click()
    with owner.expect_popup() as opened:
        owner.get_by_role("link", name="Rate Starter study").click()
    press(join(opened.value, "me"), "4")
    expect(opened.value.locator("#progress")).to_contain_text("1 done")
