import csv
import io
import json

import pytest

from annotations.answers import Answer
from annotations.errors import StudyError
from annotations.exporting import export
from annotations.importing import import_ratings
from annotations.rating_files import read_ratings
from annotations.study import reading, study_names
from core.errors import TableError
from tests.studies import make_study, report, rows, sit

HEADER = "image,caption,system,rater,score\n"
TABLE = f"""{HEADER}1.jpg,NA,base,007,4
1.jpg,NA,ours,007,5
1.jpg,NA,ours,007,5
2.jpg,"=HYPERLINK(""x"")",base,@bob,-1.5
2.jpg,'=quoted,ours,,3
2.jpg,,ours,@bob,1
"""


@pytest.fixture
def bring(database, tmp_path):
    def import_text(text, name="study", file="ratings.csv"):
        (tmp_path / file).write_text(text, encoding="utf-8", newline="")
        return import_ratings(database, name, read_ratings(tmp_path / file))

    return import_text


def exported(database, form, name="study", **options):
    with reading(database, name) as study:
        export(study, file := io.StringIO(newline=""), form, **options)
    return file.getvalue()


def five_columns(found):
    return [(row["image"], row["caption"], row["system"], row["rater"] or "", float(row["score"])) for row in found]


def test_every_row_is_kept_as_typed_and_a_second_import_adds_nothing(database, bring):
    assert (bring(TABLE), bring(TABLE)) == (6, 0)
    assert bring(HEADER + "".join(reversed(TABLE.splitlines(keepends=True)[1:]))) == 0
    assert five_columns(rows(database)) == five_columns(csv.DictReader(io.StringIO(TABLE)))
    assert bring(TABLE + "3.jpg,new,base,007,2\n") == 1


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_an_export_imports_again_exactly(database, bring, form):
    bring(TABLE)
    assert bring(exported(database, form), file=f"export.{form}") == 0
    bring(exported(database, form, names=True), "copy", f"export.{form}")
    assert five_columns(rows(database, "copy")) == five_columns(rows(database))


def test_csv_text_cannot_run_as_a_formula_and_numbers_stay_exact(database, bring):
    bring(TABLE)
    row = list(csv.DictReader(io.StringIO(exported(database, "csv", names=True))))[3]
    assert (row["caption"], row["rater"], row["score"]) == ('\'=HYPERLINK("x")', "'@bob", "-1.5")
    assert json.loads(exported(database, "jsonl").splitlines()[3])["caption"] == '=HYPERLINK("x")'


def test_raters_go_under_pseudonyms_unless_asked(database, bring):
    bring(TABLE)
    assert "bob" not in exported(database, "csv") + exported(database, "jsonl")
    assert len({row["rater"] for row in rows(database, names=False)} - {None}) == 2


def test_an_import_is_all_or_nothing(database, bring):
    with pytest.raises(TableError, match=r"ratings\.csv, row 8: score 'good' is not a number"):
        bring(TABLE + "3.jpg,new,base,ann,good\n")
    with database.reading() as connection:
        assert study_names(connection) == []
    bring(TABLE)
    with pytest.raises(StudyError, match="Row 3: 007 gives 2, but already gave this caption 4"):
        bring(f"{HEADER}9.jpg,new,newcomer,zoe,1\n1.jpg,NA,base,007,2\n")
    found = report(database)
    assert (found.ratings, len(found.raters), len(found.criteria["overall"].systems)) == (6, 2, 2)


def test_ratings_are_not_mixed_into_a_study_that_collects_its_own(database, bring):
    make_study(database)
    with pytest.raises(StudyError, match="collects its own"):
        bring(TABLE)


def test_flickr8ks_two_files_become_two_criteria(database, bring, tmp_path):
    experts = "a.jpg\ta.jpg#0\t3\t4\t4\r\na.jpg\tb.jpg#1\t1\t1\t2\r\n"
    with pytest.raises(StudyError, match=r"Put Flickr8k\.token\.txt with it"):
        bring(experts, file="ExpertAnnotations.txt")
    (tmp_path / "Flickr8k.token.txt").write_text('a.jpg#0\tA dog .\nb.jpg#1\t" Stop " says a sign .\n')
    crowd = "a.jpg\ta.jpg#0\t1\t3\t0\na.jpg\tb.jpg#1\t0.25\t1\t3\n"
    assert [bring(text, file="judgments.txt") for text in (experts, crowd, crowd)] == [6, 7, 0]
    means = {
        (criterion, name): own.mean
        for criterion, result in report(database).criteria.items()
        for name, own in result.systems.items()
    }
    assert means == pytest.approx(
        {
            ("expert", "own caption"): 11 / 3,
            ("expert", "another photo's caption"): 4 / 3,
            ("crowd", "own caption"): 1,
            ("crowd", "another photo's caption"): 0.25,
        }
    )
    assert rows(database)[3]["caption"] == '" Stop " says a sign .'


def test_written_captions_export_in_cocos_format(database):
    sitting, view = sit(database, make_study(database, "write-japanese", photos=1, systems=0), "ann")
    sitting.answer(view["item"]["id"], Answer(written="茶色い犬が芝生の上でボールを追いかけている。"))
    content = json.loads(exported(database, "coco"))
    assert content["images"] == [{"id": 1, "file_name": "0.jpg"}]
    assert [(row["image_id"], row["caption"][:4]) for row in content["annotations"]] == [(1, "茶色い犬")]
    make_study(database, name="rated")
    with pytest.raises(StudyError, match="for written captions"):
        exported(database, "coco", "rated")
