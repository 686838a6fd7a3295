import pytest

from annotations.design import Credit, design_study, shown_alike
from annotations.errors import StudyError
from annotations.gold import read_gold
from annotations.schema import Role
from annotations.study import Settings
from annotations.tasks import make_task
from annotations.writing_rules import check_caption
from core.errors import TableError
from tests.studies import make_study, rate_all, report, rows

TWINS = {"1.jpg": [Credit("a", "A dog runs."), Credit("b", "a dog  runs ."), Credit("c", "A cat sleeps")]}


@pytest.mark.parametrize(
    "caption", ["A man's dog, wet.", "a man 's dog , wet .", "A MAN'S DOG, WET!", " a Man's\ndog, wet"]
)
def test_case_spacing_and_final_punctuation_are_shown_alike(caption):
    assert shown_alike(caption) == "A man's dog, wet"


def test_poems_keep_their_lines_and_paragraphs_their_sentences():
    assert shown_alike(" the sea ,\r\n\n and  Me\nalone\n") == "The sea,\nAnd me\nAlone"
    assert shown_alike("A dog runs . it is a St. Bernard.") == "A dog runs. It is a st. bernard"


def test_identical_captions_are_rated_once_and_credited_to_each_system(database):
    token = make_study(database, captions=TWINS)
    met, _ = rate_all(database, token, "ann", lambda item: [5 if "dog" in item["captions"][0] else 1])
    assert sorted(item["captions"] for item in met) == [["A cat sleeps"], ["A dog runs"]]
    assert {(row["system"], row["caption"], row["score"]) for row in rows(database)} == {
        ("a", "A dog runs.", 5),
        ("b", "a dog  runs .", 5),
        ("c", "A cat sleeps", 1),
    }


def test_identical_captions_tie_unseen_in_a_pairwise_study(database):
    token = make_study(database, "pairwise", captions=TWINS)
    assert len(rate_all(database, token, "ann", lambda item: [int("dog" in item["captions"][0])])[0]) == 1
    systems = report(database).criteria["preference"].systems
    assert {name: (own.mean, own.rank) for name, own in systems.items()} == {
        "a": (0.75, 1),
        "b": (0.75, 1),
        "c": (0, 3),
    }


def test_the_workload_counts_gold_checks():
    captions = {f"{n}.jpg": [Credit("a", f"thing{n}"), Credit("b", f"other{n}")] for n in range(450)}
    assert design_study(make_task(), Settings(), captions).workload() == (900, 3000, 5.0)


def test_a_mismatched_caption_shares_no_word_with_the_photos_own():
    animals = {f"{n}.jpg": [Credit("a", f"A {('dog', 'cat')[n % 2]} and the thing{n}")] for n in range(40)}
    checks = [item for item in design_study(make_task("flickr8k"), Settings(), animals).items if item.role == Role.GOLD]
    assert len(checks) == 5
    assert all(("dog" in item.captions[0]) != ("dog" in animals[item.photo][0].caption) for item in checks)
    assert {item.gold for item in checks} == {(1, 2)}


@pytest.mark.parametrize(
    ("preset", "table", "captions", "gold"),
    [
        ("overall", "image,caption,low,high\n1.jpg,a dog.,4,5", ["A dog"], (4, 5)),
        ("pairwise", "Image;Caption;Worse caption\n1.jpg;a dog;a cat", ["A dog", "A cat"], (1, 1)),
        ("human-or-machine", "image,caption,author\n1.jpg,a a a,Machine", ["A a a"], (0, 0)),
    ],
)
def test_uploaded_gold(tmp_path, preset, table, captions, gold):
    (tmp_path / "gold.csv").write_text(table)
    (check,) = read_gold(tmp_path / "gold.csv", make_task(preset))
    assert (check.captions, check.gold) == (captions, gold)


def test_gold_off_the_scale_is_refused_by_its_row(tmp_path):
    (tmp_path / "gold.csv").write_text("image,caption,low,high\n1.jpg,a dog,4,7")
    with pytest.raises(TableError, match="row 2: 4 to 7 is no range"):
        read_gold(tmp_path / "gold.csv", make_task())


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: make_task("likert"), "Choose from: overall"),
        (lambda: make_task("pairwise", mark_words=True), "for rating on a scale"),
        (lambda: make_task(scale="0-100"), "2 to 10 points"),
        (lambda: make_task(criteria=["a: x", "a: y"]), "different name"),
        (lambda: Settings(raters_per_item=0), "from 1 to 1000"),
        (lambda: design_study(make_task("pairwise"), Settings(), {"1": TWINS["1.jpg"][:1]}), "two systems"),
        (lambda: design_study(make_task("pairwise"), Settings(), {"1": TWINS["1.jpg"][:2]}), "identical"),
        (lambda: design_study(make_task("human-or-machine"), Settings(), TWINS), "human references"),
        (lambda: design_study(make_task("write-english"), Settings(), TWINS), "photos alone"),
    ],
)
def test_a_study_that_cannot_work_is_refused(make, cause):
    with pytest.raises(StudyError, match=cause):
        make()


@pytest.mark.parametrize(
    ("rules", "caption", "broken"),
    [
        ("japanese", "茶色い犬が芝生の上でボールを追いかけている。", []),
        ("japanese", "犬が芝生を走っている", [0]),  # 10 characters, in 30 bytes
        ("japanese", "茶色い犬が芝生の上を走っています。", [1]),
        ("japanese", "茶色い犬はこれから散歩に行くのだろう。", [2]),
        ("japanese", "茶色い犬が走っている。空は青く晴れている。", [3]),
        ("japanese", "とてもかわいい犬が芝生の上を走っている。", [4]),
        ("japanese", "男性が台所でスープをかき混ぜてすくっている。", []),
        ("japanese", "目を覚ます前の猫が赤い布団の上で丸くなっている。", []),
        ("english", "A dog with a 3.5 kg bone walks past a U.S. flag.", []),
        ("english", "A dog runs.", [0]),
        ("english", "A brown dog runs. It has a ball in its mouth.", [1]),
        ("english", "There is a brown dog that runs on the grass.", [2]),
        ("english", "A brown dog is probably about to catch a ball.", [3]),
        ("english", "A brown dog runs on the grass toward Alice.", [4]),
    ],
)
def test_each_writing_rule_catches_its_own_violation(rules, caption, broken):
    assert [index for index, verdict in enumerate(check_caption(rules, caption)) if not verdict.kept] == broken


def test_stairs_third_and_fifth_rules_are_labelled_heuristic():
    assert [verdict.heuristic for verdict in check_caption("japanese", "")] == [False, False, True, False, True]
