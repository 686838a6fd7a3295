import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import StudioError, tables
from core.datasets import read_dataset
from core.datasets.texts import read_corpus, read_texts
from tests.core.test_datasets import flickr, write

BIRDS = ["this bird is red", "a café sparrow"]
LINES = st.lists(st.text("abé犬,", min_size=1), min_size=1, max_size=3)


@pytest.mark.parametrize(
    ("given_as", "files"),
    [
        ("a.TXT", {"a.TXT": "\ufeffthis bird  is red\r\n\r\na café sparrow"}),
        ("text_c10", {"text_c10/001.Cardinal/1.txt": BIRDS[0], "text_c10/002.Sparrow/1.txt": BIRDS[1]}),
        ("tgif-v1.0.tsv", {"tgif-v1.0.tsv": "".join(f"https://example.org/a.gif\t{own}\n" for own in BIRDS)}),
        ("a.csv", {"a.csv": "My birds\n\nId;Sentence\n1;this bird is red\n;\n2;a café sparrow\n"}),
        ("unim_poem.json", {"unim_poem.json": [{"id": 0, "poem": "this bird\nis red"}, {"id": 1, "poem": BIRDS[1]}]}),
    ],
)
def test_a_corpus_as_it_is_published_or_saved(tmp_path, given_as, files):
    assert read_corpus([write(tmp_path, files) / given_as]) == BIRDS


def test_a_dataset_gives_its_training_captions_with_their_photos(tmp_path):
    assert read_texts(flickr(tmp_path, {"1.jpg": "A dog"})) == [("A dog", "1.jpg")]


@given(st.lists(LINES.map("\n".join), min_size=1, max_size=4), st.sampled_from(["\n", "\r\n"]))
def test_poems_keep_their_lines_plain_or_gzipped(tmp_path_factory, poems, ending):
    folder = tmp_path_factory.mktemp("poems")
    (folder / "a.txt").write_bytes("\n \n\n".join(poems).replace("\n", ending).encode())
    (folder / "a.jsonl.gz").write_bytes(gzip.compress("\n".join(json.dumps({"Poem": own}) for own in poems).encode()))
    assert read_corpus([folder / "a.txt", folder / "a.jsonl.gz"], in_lines=True) == poems * 2


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b" \n", "holds no text"),
        ("a.csv", b"id,words\n1,a", "no column called text"),
        ("a.txt.gz", b"plain", "Not a gzipped file"),
        ("a.txt.gz", gzip.compress(b"cut short")[:-9], "ended before"),
        ("a.txt.gz", gzip.compress(b"a" * 101), "over the limit"),
    ],
    ids=range(5),
)
def test_a_bad_corpus_is_named(tmp_path, name, content, cause, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 100)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(StudioError, match=f"{name}.*{cause}"):
        read_texts(tmp_path / name)


def test_multim_poem_with_the_photos_that_could_be_had(tmp_path):
    rows = [{"id": own, "poem": "one\n two \n", "image_url": f"https://example.org/x/p{own}.jpg?a"} for own in range(3)]
    with pytest.raises(StudioError, match="none of the photos"):
        read_dataset(write(tmp_path, {"multim_poem.json": rows, "other.jpg": ""}), "train")
    samples = read_dataset(write(tmp_path, {"images/0.jpg": "", "p2.jpg": ""}), "train")
    assert [(own.photo.name, own.captions) for own in samples] == [("0.jpg", ("one\ntwo",)), ("p2.jpg", ("one\ntwo",))]
