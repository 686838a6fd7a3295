import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from annotations.answers import Answer
from annotations.errors import AccessError, StudyError
from annotations.links import Crowd, add_link, revoke_link
from annotations.raters import personal_path, set_excluded
from annotations.sitting import Sitting
from annotations.study import writing
from annotations.tasks import make_task
from tests.studies import make_study, photo_of, rate_all, report, rows, sit


@pytest.fixture
def an_hour_later(monkeypatch):
    now = time.time
    return lambda: monkeypatch.setattr(time, "time", lambda: now() + 3600)


def test_an_item_goes_to_n_different_raters_each_blind_to_the_others(database):
    token = make_study(database)
    first, second, third = (rate_all(database, token, name)[0] for name in ("ann", "bob", "cat"))
    assert (len(first), len(second), len(third)) == (6, 6, 0)
    assert not any("answer" in item for item in second)
    assert Counter(row["caption"] for row in rows(database)) == {f"word{p}by{s}": 2 for p in range(3) for s in (0, 1)}


def test_raters_at_once_fill_every_seat_exactly(database):
    token = make_study(database, photos=12, raters_per_item=3)
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda name: rate_all(database, token, name), "abcdefgh"))
    stored = rows(database)
    assert set(Counter(row["item"] for row in stored).values()) == {3}
    assert len({(row["item"], row["rater"]) for row in stored}) == 72


def test_nothing_that_a_rater_receives_names_a_system_or_marks_gold(database):
    token = make_study(database, photos=8, gold_every=3)
    sitting, view = sit(database, token, "ann")
    met, _ = rate_all(database, token, "ann")
    received = json.dumps([sitting.welcome(), view, met, sitting.previous(None)])
    assert not any(word in received for word in ("system", "gold", "human", ".jpg"))
    assert {tuple(item) for item in met} == {("id", "photo", "captions")}


def test_order_and_sides_are_random_and_a_choice_follows_its_caption(database):
    token = make_study(database, "pairwise", photos=30)
    ann, bob = (rate_all(database, token, name, lambda i: [int(i["captions"][0][-1])])[0] for name in ("ann", "bob"))
    assert [*map(photo_of, ann)] != [*map(photo_of, bob)]
    assert {item["captions"][0][-1] for item in ann} == {"0", "1"}
    assert {name: own.mean for name, own in report(database).criteria["preference"].systems.items()} == {
        "system-1": 1,
        "system-0": 0,
    }


def test_a_repeated_request_leaves_one_row_and_never_rates_the_next_item(database):
    sitting, view = sit(database, make_study(database), "ann")
    replies = [sitting.answer(view["item"]["id"], Answer([5])) for _ in range(3)]
    assert replies[0] == replies[1] == replies[2]
    assert [row["score"] for row in rows(database)] == [5]


def test_a_changed_mind_replaces_the_answer(database):
    sitting, view = sit(database, make_study(database), "ann")
    following = sitting.answer(view["item"]["id"], Answer([5], comment="sure", seconds=3))
    revisited = sitting.previous(None)["item"]
    assert (revisited["id"], revisited["answer"]["values"], revisited["answer"]["comment"]) == (
        view["item"]["id"],
        [5],
        "sure",
    )
    assert sitting.answer(revisited["id"], Answer([4], seconds=1)) == following
    assert [(row["score"], row["seconds"]) for row in rows(database)] == [(4, 3)]


def test_a_skipped_item_goes_to_someone_else_and_never_comes_back(database):
    token = make_study(database, photos=1, systems=1, raters_per_item=1)
    sitting, view = sit(database, token, "ann")
    assert sitting.answer(view["item"]["id"], Answer(skip=True, comment="too dark"))["item"] is None
    assert len(rate_all(database, token, "bob")[0]) == 1
    assert [(row["status"], row["comment"]) for row in rows(database, everything=True)] == [
        ("skipped", "too dark"),
        ("counted", None),
    ]


def test_an_abandoned_item_is_offered_again_after_the_timeout(database, an_hour_later):
    token = make_study(database, photos=1, raters_per_item=1)
    ann, left_open = sit(database, token, "ann")
    assert len(rate_all(database, token, "bob")[0]) == 1  # the one that ann had not been shown yet
    an_hour_later()
    assert [item["captions"] for item in rate_all(database, token, "bob")[0]] == [left_open["item"]["captions"]]
    ann.answer(left_open["item"]["id"], Answer([1]))  # late work is kept too
    assert (len(rows(database)), report(database).progress.judgments) == (3, 2)


def test_an_item_that_two_raters_abandon_returns_to_the_first(database, an_hour_later):
    token = make_study(database, photos=1, systems=1, raters_per_item=1)
    sit(database, token, "ann")
    an_hour_later()
    assert sit(database, token, "bob")[1]["item"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "time", lambda now=time.time: now() + 3600)
        assert len(rate_all(database, token, "ann")[0]) == 1


def test_gold_checks_expose_a_careless_rater(database):
    token = make_study(database, photos=10, gold_every=4)
    rate_all(database, token, "careful", lambda item: [5 if item["captions"][0][4] == photo_of(item)[0] else 1])
    rate_all(database, token, "careless", lambda item: [5])
    found = report(database)
    assert [(rater.name, rater.gold_accuracy) for rater in found.raters] == [("careful", 1), ("careless", 0)]
    assert all(rater.gold_seen in (6, 7) for rater in found.raters)
    assert found.ratings == len(rows(database)) == 40


def test_excluding_a_rater_deletes_nothing_and_reopens_their_items(database):
    token = make_study(database, raters_per_item=1)
    met, _ = rate_all(database, token, "ann", lambda item: [1], most=4)
    with writing(database, "study") as study:
        for _ in range(2):
            set_excluded(study, "ann", True)
    ann, view = sit(database, token, "ann")
    assert view["item"] is None
    with pytest.raises(AccessError):
        ann.answer(met[0]["id"], Answer([2]))
    assert len(rate_all(database, token, "bob", lambda item: [5])[0]) == 6
    assert Counter(row["status"] for row in rows(database, everything=True)) == {"excluded": 4, "counted": 6}
    assert {own.mean for own in report(database).criteria["overall"].systems.values()} == {5}
    with writing(database, "study") as study:
        set_excluded(study, "ann", False)
    assert (report(database).ratings, rate_all(database, token, "cat")[0]) == (10, [])


def test_a_rater_reaches_only_their_own_items(database):
    token = make_study(database)
    (_, theirs), (bob, own) = sit(database, token, "ann"), sit(database, token, "bob")
    digest = theirs["item"]["photo"].rpartition("/")[2]
    for reach in (
        lambda: bob.answer(theirs["item"]["id"], Answer([1])),
        lambda: bob.photo(theirs["item"]["id"], digest),
        lambda: bob.photo(own["item"]["id"], "../../studies"),
        lambda: bob.answer(int(own["preload"][0].split("/")[1]), Answer([1])),
        lambda: Sitting(database, token, "a stranger").current(),
    ):
        with pytest.raises(AccessError):
            reach()
    with pytest.raises(StudyError, match="already started in another browser"):
        Sitting(database, token, "a stranger").join(" ANN ")


def test_a_revoked_link_stops_and_a_personal_one_resumes(database):
    token = make_study(database)
    rate_all(database, token, "ann", most=2)
    with writing(database, "study") as study:
        revoke_link(study, f"https://example.org/rate/{token}/")
        fresh = add_link(study)
        assert personal_path(study, "ann") == f"{fresh.path}?resume=secret-of-ann"
    with pytest.raises(AccessError, match="does not work"):
        sit(database, token, "ann")
    assert sit(database, fresh.token, "ann")[1]["done"] == 2


def test_a_crowd_consents_meets_its_quota_and_gets_the_code(database):
    token = make_study(database, crowd=Crowd("I agree", 4, "C0DE"), raters_per_item=1)
    with pytest.raises(StudyError, match="agree"):
        Sitting(database, token, "one").join("p0")
    sitting, view = sit(database, token, "p1")
    assert "C0DE" not in json.dumps([sitting.welcome(), view])
    ends = [rate_all(database, token, name)[1] for name in ("p1", "p2", "p3")]
    assert [(end["done"], end["code"]) for end in ends] == [(4, "C0DE"), (2, "C0DE"), (0, None)]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Answer([6]), "Choose one"),
        (Answer([]), "Choose one"),
        (Answer([3, 3]), "Choose one"),
        (Answer([float("nan")]), "Choose one"),
        (Answer([3], wrong_words=[1]), "cannot be marked"),
        (Answer([3], comment="x" * 2001), "limit is 2000"),
        (Answer([3], written="words"), "no written captions"),
        (Answer([3], seconds=float("nan")), "number of seconds"),
    ],
)
def test_a_malformed_answer_is_refused_whole(database, answer, cause):
    sitting, view = sit(database, make_study(database, make_task(mark_words=True)), "ann")
    with pytest.raises(StudyError, match=cause):
        sitting.answer(view["item"]["id"], answer)
    assert sitting.current() == view


def test_a_written_caption_must_keep_the_exact_rules_only(database):
    sitting, view = sit(database, make_study(database, "write-english", systems=0), "ann")
    with pytest.raises(StudyError, match="At least 8 words"):
        sitting.answer(view["item"]["id"], Answer(written="A dog."))
    sitting.answer(view["item"]["id"], Answer(written="A red bus  crosses a bridge in central London."))
    assert [row["caption"] for row in rows(database)] == ["A red bus crosses a bridge in central London."]
