import re
from collections import defaultdict
from statistics import mean

import krippendorff
import pytest
from playwright.sync_api import expect

from annotations.links import Crowd, add_link
from annotations.study import writing
from annotations.tasks import make_task
from tests.app.raters import captions, is_rating, join, press, settled
from tests.app.servers import Server
from tests.studies import report, rows

MERIT = {"poor": 1, "good": 3, "people": 4}


def author(caption):
    return {"good": "good", "poor": "poor", "peop": "people"}[caption.split()[1][:4]]


@pytest.fixture
def rater(browse, study_server):
    return lambda path, name: join(browse(study_server.url + path), name)


def finish(pages, act):
    """The raters take turns, so that each holds items while the other works."""
    while active := [(number, page) for number, page in enumerate(pages) if is_rating(page)]:
        for number, page in active:
            act(number, page)
    for page in pages:
        expect(page.get_by_text("That is all")).to_be_visible()
        assert page.evaluate("[window.ran, localStorage.length, sessionStorage.length]") == [None, 0, 0]


def check_report(found, by_system, by_item):
    assert {name: own.mean for name, own in found.systems.items()} == pytest.approx(
        {name: mean(scores) for name, scores in by_system.items()}
    )
    table = list(zip(*by_item.values(), strict=True))
    assert found.alpha == pytest.approx(krippendorff.alpha(table, level_of_measurement="ordinal"))


def test_two_raters_score_three_criteria_and_mark_words(new_study, rater, home_database):
    name, path = new_study(make_task("precision-recall-fluency", mark_words=True))
    by_system, by_item = defaultdict(list), defaultdict(list)

    def act(number, page):
        (caption,) = captions(page)
        score = MERIT[author(caption)] + number * (len(caption) % 2)
        by_system[author(caption)].append(score)
        by_item[caption].append(score)
        press(page, "ArrowRight", "ArrowRight", "Space", "1", "ArrowUp", str(score), "2", "5")

    finish([rater(path, "ann"), rater(path, "bob")], act)
    found = report(home_database, name)
    by_system["human"] = by_system.pop("people")
    check_report(found.criteria["precision"], by_system, by_item)
    assert [{own.mean for own in found.criteria[key].systems.values()} for key in ("recall", "fluency")] == [{2}, {5}]
    assert all(
        row["wrong_words"] == [{"index": 1, "word": row["caption"].split()[1]}] for row in rows(home_database, name)
    )
    assert found.ratings == 36


def test_two_raters_compare_pairs(new_study, rater, home_database):
    name, path = new_study("pairwise")
    shares = defaultdict(list)

    def act(number, page):
        first, second = map(author, captions(page))
        won = 0.5 if number and "poor" not in (first, second) else float(MERIT[first] > MERIT[second])
        shares[first].append(won)
        shares[second].append(1 - won)
        press(page, {1: "1", 0: "2", 0.5: "3"}[won])

    finish([rater(path, "ann"), rater(path, "bob")], act)
    systems = report(home_database, name).criteria["preference"].systems
    assert [(own.mean, own.rank) for own in systems.values()] == [
        (mean(shares[system]), rank) for rank, system in enumerate(("people", "good", "poor"), 1)
    ]


def test_two_raters_tell_human_from_machine(new_study, rater, home_database):
    name, path = new_study("human-or-machine")
    by_system, by_item = defaultdict(list), defaultdict(list)

    def act(number, page):
        (caption,) = captions(page)
        is_human = int(MERIT[author(caption)] + number > 3)
        by_system[author(caption).replace("people", "human")].append(is_human)
        by_item[caption].append(is_human)
        press(page, "1" if is_human else "2")

    finish([rater(path, "ann"), rater(path, "bob")], act)
    check_report(report(home_database, name).criteria["human"], by_system, by_item)


def test_two_raters_write_captions_under_live_rules(new_study, rater, home_database):
    name, path = new_study("write-english")
    written = []

    def act(number, page):
        expect(page.locator("#written")).to_have_value("")
        page.keyboard.type("Just us 1 2")
        expect(page.locator("#rules [data-kept=false]")).to_have_text(["At least 8 words"])
        press(page, "Enter")
        expect(page.get_by_role("alert")).to_contain_text("Not saved. The caption breaks a rule")
        page.keyboard.type(f" and some more, {len(written)}")
        written.append(f"Just us 1 2 and some more, {len(written)}")
        expect(page.locator("#rules [data-kept=true]")).to_have_count(5)
        press(page, "Enter")

    finish([rater(path, "ann"), rater(path, "bob")], act)
    assert sorted(row["caption"] for row in rows(home_database, name)) == written
    assert report(home_database, name).ratings == 4


def test_a_comment_triggers_no_shortcut_and_undo_shows_ones_own_answer(new_study, rater, home_database):
    name, path = new_study()
    page = rater(path, "ann")
    first = captions(page)
    page.keyboard.type("cus 5 i\n")
    assert (captions(page), rows(home_database, name)) == (first, [])
    press(page, "5")
    second = captions(page)
    expect(page.locator("#comment")).to_have_value("")
    expect(page.locator("[aria-pressed=true]")).to_have_count(0)
    press(page, "s", "u")
    assert captions(page) == second
    press(page, "u")
    expect(page.locator("[aria-pressed=true]")).to_have_text(re.compile("5"))
    expect(page.locator("#comment")).to_have_value("us 5 i")
    press(page, "4")
    assert captions(page) not in (first, second)
    assert [(row["score"], row["comment"]) for row in rows(home_database, name)] == [(4, "us 5 i")]


def test_a_held_or_doubled_key_rates_one_item(new_study, rater, home_database):
    name, path = new_study()
    page = rater(path, "ann")
    page.evaluate("""() => {
        for (const key of "31") document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    }""")
    settled(page).keyboard.down("2")
    settled(page).keyboard.down("2")
    settled(page)
    assert [row["score"] for row in rows(home_database, name)] == [3, 2]


def test_a_failed_save_is_told_and_kept_and_a_restart_resumes(new_study, browse, home_database, tmp_path):
    name, path = new_study()
    with Server(tmp_path, "--no-models") as server:
        page = join(browse(server.url + path), "ann")
        press(page, "2")
        waiting = captions(page)
        server.kill()
        press(page, "4")
        expect(page.get_by_role("alert")).to_contain_text("Not saved. The server cannot be reached")
        expect(page.locator("[aria-pressed=true]")).to_have_text(re.compile("4"))
        assert captions(page) == waiting
        server.start()
        press(page, "r")
        expect(page.get_by_role("alert")).to_be_hidden()
        following = captions(page)
        page.reload()
        expect(page.locator("#progress")).to_contain_text("2 done")
        assert captions(page) == following
    assert [row["score"] for row in rows(home_database, name)] == [2, 4]


def test_the_next_person_at_a_browser_finds_nothing_and_the_first_can_return(new_study, rater, browse):
    page = rater(new_study()[1], "ann")
    press(page, "5", "i")
    personal = page.get_by_label("Your personal link").input_value()
    page.get_by_role("button", name="Forget me").click()
    expect(join(page, "Ann").get_by_role("alert")).to_contain_text("already started")
    page.locator("#name").fill("")
    press(join(page, "bob"), "u")
    expect(page.get_by_role("alert")).to_contain_text("no earlier item")
    returned = browse(personal)
    expect(returned.locator("#progress")).to_contain_text("1 done")
    assert "resume" not in returned.url


def test_a_paid_participant_consents_and_ends_with_the_code(new_study, browse, study_server, home_database):
    name, _ = new_study()
    with writing(home_database, name) as study:
        path = add_link(study, Crowd("<b>You may stop at any time.</b>", 2, "C0DE42")).path[1:]
    page = browse(f"{study_server.url}{path}?PROLIFIC_PID=5f3a&STUDY_ID=1")
    expect(page.locator("#consent")).to_have_text("<b>You may stop at any time.</b>")
    press(page, "Enter")
    assert not is_rating(page)
    press(page, "Space", "Enter", "3", "4")
    expect(page.locator("#code")).to_have_text("C0DE42")
    assert [row["rater"] for row in rows(home_database, name)] == ["5f3a", "5f3a"]
    page.goto(f"{study_server.url}{path}?PROLIFIC_PID=77b1")
    expect(page.locator("#name")).to_have_value("77b1")
