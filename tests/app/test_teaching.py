"""From ratings to a metric of one's own, and back to the next study. The ratings here are simulated."""

import csv
import json
from uuid import uuid4

import pytest
from PIL import Image
from playwright.sync_api import expect

from annotations.answers import Answer
from annotations.design import Credit
from annotations.errors import StudyError
from annotations.quick import rate_quickly
from annotations.report.tables import as_text
from annotations.study import Settings
from annotations.tasks import make_task
from app.studies.creating import Draft, Request
from app.studies.keeping import keep_photo
from app.studies.teaching import Teaching
from core import load
from core.errors import MetricError
from core.judge.judge import Judge
from core.metrics.saved import learned_metrics
from core.metrics.trial import Trial
from tests.app.commands import command
from tests.studies import rate_all, report, sit

THINGS = {"astronaut": "woman", "cat": "cat", "coffee": "cup", "photographer": "man", "rocket": "rocket"}
SYSTEMS = {"plain": "a {} in the middle", "red": "a red {} in the middle", "people": "look, there sits my old {}"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, examples):
    """Three crops of each example, and each system's captions of them."""
    folder = tmp_path_factory.mktemp("crops")
    for name, path in examples.items():
        for margin in (1, 20, 40):
            (photo := Image.open(path)).crop((margin, margin, *photo.size)).save(folder / f"{name}-{margin}.jpg")
    for system, form in SYSTEMS.items():
        with (folder / f"{system}.csv").open("w", newline="") as file:
            rows = [(path.name, form.format(THINGS[path.name.split("-")[0]])) for path in folder.glob("*.jpg")]
            csv.writer(file).writerows([("image", "caption"), *rows])
    Judge.named("judge")(Trial(["a cat"], [[]], [examples["cat"]]))  # fill the caches: the server is offline
    return folder


@pytest.fixture
def study(folder, home_database):
    def create(task, **options):
        results = [(None, folder / "plain.csv"), (None, folder / "red.csv")]
        request = Request([folder], task, Settings(2, 0), (), results, folder / "people.csv", **options)
        return (name := uuid4().hex), Draft(request).create(home_database, name).token

    return create


def test_caption_rate_train_and_score_with_the_new_judge(visit, server, folder, examples, home_database):
    for path in folder.glob("*.jpg"):
        for colour, score in (("", 1), ("blue ", 5), ("large ", 2)):
            caption = f"a {colour}{THINGS[path.name.split('-')[0]]} in the middle"
            rate_quickly(home_database, keep_photo(path.name, path), Credit("simulated", caption), score)
    owner = visit(server.owner_url)
    owner.set_input_files("input[type=file]", examples["coffee"])
    expect(owner.locator(".viewer")).to_have_attribute("data-state", "done")
    owner.get_by_role("button", name="2 Poor").click()
    expect(owner.get_by_role("button", name="2 Poor")).to_have_attribute("aria-pressed", "true")

    owner.get_by_role("tab", name="Evaluate").click()
    owner.get_by_role("button", name="Train a metric on a study").click()
    training, scoring, scores = (owner.locator(name) for name in ("#train-form", "#score-form", "#scores"))
    training.get_by_label("Study", exact=True).click()
    owner.get_by_role("option", name="Quick ratings").click()
    training.get_by_label("Name for the metric").fill("Colours")
    training.get_by_role("button", name="Train", exact=True).click()
    expect(scores.get_by_role("status")).to_contain_text("Saved as judge:colours")

    scoring.locator("input[type=file]").first.set_input_files([folder / "plain.csv", folder / "red.csv"])
    expect(scoring.get_by_text("plain", exact=True)).to_be_visible()
    scoring.get_by_label("Their photos' folder").fill(str(folder))
    scoring.get_by_label("judge:colours").check()
    scoring.get_by_role("button", name="Score").click()
    cells = scores.get_by_role("row", name="judge:colours").get_by_role("cell")
    expect(cells).to_have_count(3)
    plain, red = (float(text.split()[0]) for text in cells.all_inner_texts()[1:])
    assert red > plain

    owner.get_by_role("tab", name="Caption").click()
    owner.get_by_label("Rank other captions by a judge").click()
    owner.get_by_role("option", name="judge:colours").click()
    owner.get_by_role("button", name="More captions").click()
    expect(owner.locator(".others small")).to_have_count(5)
    judged = [int(text.split()[1]) for text in owner.locator(".others small").all_inner_texts()]
    assert judged == sorted(judged, reverse=True) != judged[::-1]


def test_the_command_line_fits_pairs_and_scores_at_once(study, folder, home_database):
    name, token = study(make_task("pairwise"))
    with pytest.raises(MetricError, match="Too few ratings to learn from: 0"):
        Teaching(name, "reds").run(home_database)
    for rater in ("ann", "bob"):
        rate_all(home_database, token, rater, lambda item: [(1 + red(item, 0) - red(item, 1)) / 2])
    trained = command("critique", "train", name, "--name", "reds", "--references", folder / "people.csv")
    assert "Saved as judge:reds" in trained.stderr
    assert all(row in trained.stdout for row in ("before", "after", "cider", "the other raters"))
    options = ("--images", folder, "--metric", "judge:reds", "--format", "json")
    scored = json.loads(command("score", folder / "plain.csv", folder / "red.csv", *options).stdout)
    assert scored["systems"]["red"]["scores"]["judge:reds"] > scored["scores"]["judge:reds"]
    assert "learned-metrics-see-photos:yes|judge:reds:" in scored["signature"]
    with pytest.raises(StudyError, match=f"was trained on {name}"):
        Teaching(study(make_task())[0], "reds").run(home_database)


def red(item, side):
    return "red" in item["captions"][side].split()


def test_with_no_gain_nothing_is_saved(study, home_database):
    name, token = study(make_task(mark_words=True))
    for rater, score in (("ann", 1), ("bob", 5)):
        sitting, view = sit(home_database, token, rater)
        while view["item"]:
            view = sitting.answer(view["item"]["id"], Answer([score], wrong_words=[1]))
    outcome, verdict = Teaching(name, "split").run(home_database)
    assert (outcome.gained, verdict.endswith("Keep to judge.")) == (False, True)
    assert "judge:split" not in learned_metrics("judge")


def test_a_critic_learns_who_wrote_a_studys_captions(study, home_database):
    outcome, verdict = Teaching(study(make_task("human-or-machine"))[0], "ours").run(home_database)
    assert verdict.endswith("Saved as critique:ours."), outcome.table()
    assert "critique:ours" in learned_metrics("critique")


def test_a_head_trains_on_the_captions_that_people_wrote(study, tmp_path):
    name, _ = study(make_task("human-or-machine"))
    trained = command("train", "show-tell", "--study", name, "--epochs", 1, "--output", tmp_path)
    assert trained.stdout.strip() == str(tmp_path), trained.stderr
    words = set(load(tmp_path).vocabulary.words)
    assert ("sits" in words, "middle" in words) == (True, False)


def test_a_study_that_a_judge_picked_reports_no_system_means(study, home_database):
    name, token = study(make_task(), pick=7)
    assert len(rate_all(home_database, token, "ann")[0]) == 7
    found = report(home_database, name)
    assert (found.ratings, found.to_json()["systems"]) == (7, {})
    assert "no system means" in as_text(found)
