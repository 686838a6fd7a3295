"""Readers of styled captions."""

import json
import pickle

import pytest

from core import StudioError
from core.datasets.styled import StyledCaption, read_styled


@pytest.mark.parametrize("protocol", [0, 2, 4])
def test_flickrstyle_as_it_is_published(tmp_path, protocol):
    for folder, file in (("humor", "funny_train.txt"), ("romantic", "romantic_train.txt")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "train.p").write_bytes(pickle.dumps(["1_a.jpg", "2_b.jpg"], protocol))
        (tmp_path / folder / file).write_bytes(f"a dog in a café .\r\n\r\na {folder} cat\r\n".encode("cp1252"))
    rows = read_styled(tmp_path)
    assert rows[0] == StyledCaption("humorous", "a dog in a café .", "1_a.jpg")
    assert rows[3:] == [StyledCaption("romantic", "a romantic cat", "2_b.jpg")]
    (tmp_path / "humor" / "funny_train.txt").write_text("only one")
    with pytest.raises(StudioError, match="1 captions for the 2 photos"):
        read_styled(tmp_path)


def test_senticap_as_it_is_published_and_as_lines(tmp_path):
    marks = {"tokens": ["a", "lonely", "road"], "word_sentiment": [0.0, 1, 1]}
    image = {
        "filename": "COCO_1.jpg",
        "split": "train",
        "sentences": [marks | {"sentiment": 0, "raw": "A lonely road."}],
    }
    (tmp_path / "senticap_dataset.json").write_text(json.dumps({"images": [image]}))
    line = marks | {"Style": "Negative", "caption": "A lonely road.", "image": "val/COCO_1.jpg"}
    (tmp_path / "lines.jsonl").write_text(json.dumps(line))
    expected = [StyledCaption("negative", "A lonely road.", "COCO_1.jpg", ("lonely", "road"))]
    assert read_styled(tmp_path) == read_styled(tmp_path / "lines.jsonl") == expected


def test_a_users_own_table_or_text(tmp_path):
    (tmp_path / "mine.csv").write_text("My styles\n\nCaption;STYLE\nArr, a  parrot;Pirate\n;\n")
    (tmp_path / "Pirate.TXT").write_text("\nArr, a parrot\n", "utf-16")
    assert (
        read_styled(tmp_path / "mine.csv")
        == read_styled(tmp_path / "Pirate.TXT")
        == [StyledCaption("pirate", "Arr, a parrot")]
    )
    with pytest.raises(StudioError, match="holds neither"):
        read_styled(tmp_path)
