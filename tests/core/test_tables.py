import csv
import io
import json

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from core import PhotoError
from core.caption import flags_of, split_flags
from core.datasets.caption_files import read_captions
from core.errors import TableError
from core.images.naming import PhotoIndex
from core.tables import read_table

COLUMNS = {"image": ("photo",), "caption": (), "score": ()}
ROWS = [("007", "NA", 4), ("b.jpg", "A café's sign, \"open\"; it's 20°", 3.5), ("c.jpg", "null", 1)]


def read(path):
    return [(row["image"], row["caption"], row.numeric("score")) for row in read_table(path, COLUMNS)]


def delimited(rows, separator=",", header=("image", "caption", "score")):
    csv.writer(file := io.StringIO(), delimiter=separator).writerows([header, *rows])
    return file.getvalue()


SAVED = {
    "clean": delimited(ROWS).encode(),
    "byte order mark": delimited(ROWS).encode("utf-8-sig"),
    "windows": delimited(ROWS).encode("cp1252"),
    "unicode text": delimited(ROWS, "\t").encode("utf-16"),
    "decimal comma": delimited(ROWS, ";").replace("3.5", "3,5").encode(),
    "old mac": delimited(ROWS).replace("\r\n", "\r").encode(),
    "title": ("Ratings, spring\n,,\n" + delimited(ROWS) + ",,\n\n").encode(),
    "sep line": ("sep=;\n" + delimited(ROWS, ";")).encode(),
    "headings": delimited(ROWS, header=(" Photo", "CAPTION ", "Score")).encode(),
    "index column": delimited([(n, *row) for n, row in enumerate(ROWS)], header=("", *COLUMNS)).encode(),
    "pasted together": (delimited(ROWS[:1]) + delimited(ROWS[1:])).encode(),
    "json lines": "\n\n".join(
        json.dumps(dict(zip(("Image", "caption", "score"), r, strict=True))) for r in ROWS
    ).encode(),
    "json": json.dumps([dict(zip(COLUMNS, row, strict=True)) for row in ROWS], indent=1).encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form):
    (tmp_path / "table.csv").write_bytes(SAVED[form])
    assert read(tmp_path / "table.csv") == ROWS


def test_japanese_excels_csv_is_read(tmp_path):
    rows = [("a.jpg", "茶色い犬が芝生の上を走っている", 4)]
    (tmp_path / "table.csv").write_bytes(delimited(rows).encode("cp932"))
    assert read(tmp_path / "table.csv") == rows


def test_a_workbook_gives_its_one_table_and_true_row_numbers(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Ratings")
    for row in [[], ["Spring study"], [None, *COLUMNS], *([None, *row] for row in ROWS), [None, 42, "x", 2.0]]:
        sheet.append(row)
    book.save(tmp_path / "table.XLSX")
    assert read(tmp_path / "table.XLSX") == [*ROWS, ("42", "x", 2)]
    assert [row.number for row in read_table(tmp_path / "table.XLSX", COLUMNS)] == [4, 5, 6, 7]
    book.copy_worksheet(sheet)
    book.save(tmp_path / "table.XLSX")
    with pytest.raises(TableError, match="Ratings and Ratings Copy each hold"):
        read(tmp_path / "table.XLSX")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    st.lists(
        st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")).map(str.strip).filter(bool),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from(",;\t"),
)
def test_any_text_survives_a_csv_file(tmp_path, captions, separator):
    rows = [("a.jpg", caption, 1) for caption in captions]
    (tmp_path / "table.csv").write_bytes(delimited(rows, separator).encode())
    assert read(tmp_path / "table.csv") == rows


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "", "no column called image or caption or score"),
        ("t.csv", "Title\nimage,text,score\n", "row 2: no column called caption"),
        ("t.csv", "image,caption,score,Score\n", "two columns are called score"),
        ("t.csv", 'image,caption,score\na,"two\nlines",1\nb,x,\n', "row 4: score is empty"),
        ("t.csv", "image,caption,score\na,one, two,3\n", "row 2: has more cells"),
        ("t.csv", 'image,caption,score\na,"unclosed,3\nb,x,4\n', "row 2: unexpected end"),
        ("t.csv", "image,caption,score\na,x,nan\n", "'nan' is not a number"),
        ("t.csv", "image;caption;score\na;x;1,234\n", "decimal or thousands"),
        ("t.csv", f"image,caption,score\na,{'x' * 10_001},1\n", "over the limit"),
        ("t.jsonl", '{"image": 1, "caption": "x", "score": 1}\n{"image"', "row 2: not JSON"),
        ("t.jsonl", '{"image": 1, "caption": ["x", "y"], "score": 1}', "several values"),
        ("t.jsonl", '{"image": 1, "caption": "\\ud800", "score": 1}', "not text"),
        ("t.xlsx", "image,caption,score", "not a readable spreadsheet"),
    ],
)
def test_a_bad_table_is_refused_with_its_row_and_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(TableError, match=cause):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("results.json", '[{"image_id": "a.jpg", "caption": "A dog"}]'),
        ("run.jsonl", '{"image": "a.jpg", "caption": "A dog", "truncated": false}'),
        (
            "coco.json",
            '{"images": [{"id": 7, "file_name": "a.jpg"}], "annotations": [{"image_id": 7, "caption": "A dog "}]}',
        ),
        ("Flickr8k.token.txt", "a.jpg#0\tA dog\r\n"),
        ("captions.txt", "image,caption\na.jpg,A dog\n"),
    ],
)
def test_files_of_captions(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert [(row.image, row.caption) for row in read_captions(tmp_path / name)] == [("a.jpg", "A dog")]


def test_names_find_their_photos_and_never_the_wrong_one(tmp_path):
    for name in ("COCO_val2014_000000000042.jpg", "Café.JPG", "train/1.jpg", "val/1.jpg", "val/2.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    index = PhotoIndex([tmp_path])
    wanted = {
        "42": "COCO_val2014_000000000042.jpg",
        "cafe\u0301.jpg": "Café.JPG",
        "C:\\data\\val\\1.jpg": "val/1.jpg",
        "2.jpg": "val/2.jpg",
    }
    assert index.match([*wanted, "train/2.jpg", "../elsewhere.jpg"]) == wanted
    with pytest.raises(PhotoError, match=r"could be train/1\.jpg or val/1\.jpg"):
        index.match(["1.jpg"])
    with pytest.raises(PhotoError, match="both match"):
        index.match(["spring/Café.JPG", "autumn/Café.JPG"])


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_any_line_ending_parts_captions_that_have_no_header(ending, tmp_path):
    (file := tmp_path / "tokens.txt").write_bytes(f"a.jpg#0\tA dog{ending}b.jpg#0\tA cat{ending}".encode())
    assert [row.caption for row in read_captions(file)] == ["A dog", "A cat"]


@given(st.text("ab [", max_size=12).map(str.strip), st.booleans(), st.sampled_from(["", "ball", "hat, fire escape"]))
def test_flags_come_off_a_line_as_they_went_on(caption, truncated, unseen):
    flags = flags_of(truncated, unseen, not caption)
    assert split_flags((caption + flags).strip()) == (caption, flags)
