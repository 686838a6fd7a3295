import csv
import io
import json
import zipfile
from pathlib import Path

import pytest

from annotations.errors import StudyError
from annotations.review_export import export_review
from annotations.reviews import Judged, Review, create_review, review_names
from core import StudioError


def judged(photo, image_id, caption, score):
    return Judged(f"in/{photo}", image_id, photo, Path("/in", photo), caption, score)


@pytest.fixture
def review(database):
    captions = [
        ("a/1.jpg", 1, "fine", 0.9),
        ("2.jpg", "2", "worst", 0.1),
        ("3.jpg", 3, "poor", 0.2),
        ("4.jpg", 4, "fair", 0.3),
    ]
    create_review(database, "run", "judge", [judged(*row) for row in captions])
    return Review(database, "run")


def exported(review, form):
    export_review(review, file := io.BytesIO(), form)
    return file.getvalue()


def test_the_worst_comes_first_and_a_return_visit_starts_at_the_first_unchecked(review):
    assert [review.view(place)["caption"] for place in range(5)] == ["worst", "poor", "fair", "fine", "fine"]
    review.settle(0, "worst")
    review.settle(2, "better")
    assert (review.view()["caption"], review.view()["checked"]) == ("poor", 2)


def test_every_format_has_the_corrections_in_the_runs_order_and_not_what_was_dropped(review):
    for place, caption in enumerate([" =café ", "", "fair"]):
        review.settle(place, caption)
    lines = [*map(json.loads, exported(review, "jsonl").splitlines())]
    assert [(row["image"], row["caption"], row["status"], row["original"]) for row in lines] == [
        ("in/a/1.jpg", "fine", "unchecked", "fine"),
        ("in/2.jpg", "=café", "corrected", "worst"),
        ("in/4.jpg", "fair", "kept", "fair"),
    ]
    assert [row["image_id"] for row in json.loads(exported(review, "coco"))] == [1, "2", 4]
    table = csv.DictReader(exported(review, "csv").decode("utf-8-sig").splitlines())
    assert [row["caption"] for row in table] == ["fine", "'=café", "fair"]
    texts = zipfile.ZipFile(io.BytesIO(exported(review, "sidecar")))
    assert (texts.namelist(), texts.read("2.txt").decode()) == (["a/1.txt", "2.txt", "4.txt"], "=café\n")


def test_a_flag_stays_with_a_caption_until_someone_checks_it(database):
    flagged = [judged(f"{n}.jpg", n, "a ball", n)._replace(flags=" [not seen: ball]") for n in (1, 2)]
    create_review(database, "run", "judge", flagged)
    (review := Review(database, "run")).settle(0, "a ball")
    texts = zipfile.ZipFile(io.BytesIO(exported(review, "sidecar")))
    assert [texts.read(name) for name in texts.namelist()] == [b"a ball\n", b"a ball [not seen: ball]\n"]
    assert [row.get("flags") for row in json.loads(exported(review, "coco"))] == [None, "[not seen: ball]"]
    assert json.loads(exported(review, "jsonl").splitlines()[1])["flags"] == "[not seen: ball]"


def test_photos_that_would_share_a_text_file_are_named(database):
    create_review(database, "run", "judge", [judged("a.jpg", 1, "x", 0), judged("A.png", 2, "y", 0)])
    with pytest.raises(StudioError, match=r"would share .* a\.jpg and A\.png"):
        exported(Review(database, "run"), "sidecar")


def test_mistakes_are_refused_and_change_nothing(review, database):
    for place, caption, cause in ((4, "x", "no caption number 5"), (0, "x" * 10_001, "10,000"), (0, "\0", "not text")):
        with pytest.raises(StudyError, match=cause):
            review.settle(place, caption)
    with pytest.raises(StudyError, match="already a review"):
        create_review(database, " run ", "judge", [])
    assert review.view()["checked"] == 0
    review.delete()
    assert review_names(database) == []
