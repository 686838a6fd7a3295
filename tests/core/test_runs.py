"""Folder runs, with a stand-in model that names a photo's colour."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from core import Caption, Decoding, Steering, StudioError, Word
from core.models.captioner import Captioner
from core.models.heads.words import WordVocabulary
from core.models.registry import describe
from core.runs import run as runs
from core.runs.plan import Run
from core.runs.run import Tally, caption_files


class ColourNamer(Captioner):
    def __init__(self):
        super().__init__("studio", describe("studio"), WordVocabulary(["a", "cup", "dog", "walrus"]), "cpu")
        self.batch_size, self.seen, self.stop_after = 2, 0, None

    def encode(self, photo, remember=False):
        if self.seen == self.stop_after:
            raise KeyboardInterrupt
        self.seen += 1
        return photo.getpixel((0, 0))[0]

    def write(self, orders, decoding):
        def caption(order):
            texts = ["café", str(order.features), *order.steering.objects]
            words = tuple(Word(text, 1, np.ones((2, 2))) for text in texts)
            return Caption(words, self.name, decoding.max_tokens == 1, order.steering, order.unseen)

        yield list(map(caption, orders))


class RedSeer:
    """Finds a cup and a dog in every photo but the first."""

    def __init__(self, photo, device):
        self.things = ["cup", "dog"] if photo.getpixel((0, 0))[0] else []

    def labels(self):
        return self.things

    def unseen(self, phrases):
        return tuple(phrase for phrase in phrases if phrase not in self.things)


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for index in range(5):
        photo(f"in/{index}.png", index)
    namer = ColourNamer()
    monkeypatch.setattr(runs, "load", lambda *_: namer)
    monkeypatch.setattr("core.models.captioner.look_at", RedSeer)
    return namer


def photo(name, red):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (8, 8), (red, 0, 0)).save(name)


def go(run):
    return caption_files(run, report=lambda error: pytest.fail(str(error)))


def to_file(format_name):
    return Run(["in"], format=format_name, output=Path("out/captions"))


def test_each_format_on_standard_output(capsysbinary):
    def printed(paths, **options):
        go(Run(paths, **options))
        return capsysbinary.readouterr().out.decode()

    assert printed(["in/1.png"]) == "café 1\n"
    assert printed(["in/1.png", "./in/2.png"]) == "in/1.png\tcafé 1\n./in/2.png\tcafé 2\n"
    row = json.loads(printed(["in/1.png"], format="jsonl"))
    assert row == {"image": "in/1.png", "model": "studio", "caption": "café 1", "truncated": False}
    assert json.loads(printed(["in"], format="coco")) == [{"image_id": n, "caption": f"café {n}"} for n in range(5)]


def test_equal_names_in_two_folders_stay_apart(capsys):
    photo("in/more/1.png", 9)
    photo("in/more/COCO_val2014_000000000042.png", 8)
    go(Run(["in"], format="coco", figures=Path("figures")))
    ids = [row["image_id"] for row in json.loads(capsys.readouterr().out)]
    assert ids == [0, "in/1.png", 2, 3, 4, "in/more/1.png", 42]
    assert Path("figures/1.png.attention.png").read_bytes() != Path("figures/more/1.png.attention.png").read_bytes()


@pytest.mark.parametrize("format_name", ["text", "jsonl", "coco"])
def test_a_rerun_continues_and_keeps_corrections(model, format_name):
    photo("in/odd\tname\n.png", 7)
    run = to_file(format_name)
    go(replace(run, output=Path("whole")))
    model.seen, model.stop_after = 0, 3
    with pytest.raises(KeyboardInterrupt):
        go(run)
    run.output.write_bytes(run.output.read_bytes().replace("café 1".encode(), b"corrected").rstrip())
    model.seen, model.stop_after = 0, None
    assert (go(run), model.seen) == (Tally(captioned=4, kept=2), 4)
    assert run.output.read_bytes() == Path("whole").read_bytes().replace("café 1".encode(), b"corrected")
    assert go(replace(run, paths=[str(Path("in").absolute())])) == Tally(kept=6)


def test_half_a_line_left_by_a_crash_is_written_again():
    go(run := to_file("jsonl"))
    whole = run.output.read_bytes()
    run.output.write_bytes(whole[:-20])
    assert (go(run), run.output.read_bytes()) == (Tally(captioned=1, kept=4), whole)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"decoding": Decoding(beams=1)}, "beams was .*, now 1"),
        ({"format": "text"}, "format was jsonl"),
        ({"steering": Steering(opening="a")}, "steering was {}, now .*opening"),
    ],
)
def test_settings_are_never_mixed(change, cause):
    go(run := to_file("jsonl"))
    before = run.output.read_bytes()
    with pytest.raises(StudioError, match=cause):
        go(replace(run, **change))
    assert run.output.read_bytes() == before
    assert go(replace(run, overwrite=True, **change)) == Tally(captioned=5)
    assert len(run.output.read_bytes().splitlines()) == 5


def test_numbers_from_another_folder_do_not_count_as_done():
    go(run := to_file("coco"))
    photo("other/1.png", 9)
    with pytest.raises(StudioError, match="folders was"):
        go(replace(run, paths=["other"]))


def test_a_file_from_elsewhere_is_left_alone():
    Path("thesis.txt").write_text("years of work")
    with pytest.raises(StudioError, match="not from an earlier run"):
        go(Run(["in"], output=Path("thesis.txt")))
    assert Path("thesis.txt").read_text() == "years of work"


def test_sidecars_keep_edits_and_settings():
    Path("in/1.txt").write_bytes(b"mine\r\n")
    run = Run(["in"], format="sidecar")
    assert go(run) == Tally(captioned=4, kept=1)
    assert (Path("in/1.txt").read_bytes(), Path("in/2.txt").read_bytes()) == (b"mine\r\n", "café 2\n".encode())
    with pytest.raises(StudioError, match="other settings"):
        go(replace(run, decoding=Decoding(beams=1)))
    go(replace(run, overwrite=True))
    assert Path("in/1.txt").read_bytes() == "café 1\n".encode()


def test_a_sidecar_clash_is_reported_before_anything_is_written():
    photo("in/4.jpg", 0)
    with pytest.raises(StudioError, match=r"in/4.jpg and in/4.png"):
        go(Run(["in"], format="sidecar"))
    assert {path.suffix for path in Path("in").iterdir()} == {".png", ".jpg"}


@pytest.mark.parametrize("format_name", ["text", "jsonl", "coco", "sidecar"])
def test_every_format_flags_a_cut_caption(format_name):
    output = None if format_name == "sidecar" else Path("in/1.txt")
    go(Run(["in/1.png"], decoding=Decoding(max_tokens=1), format=format_name, output=output))
    written = Path("in/1.txt").read_bytes()
    assert b"[truncated]" in written or b'"truncated": true' in written


def test_figures_can_be_added_later_and_are_not_captioned():
    go(run := to_file("jsonl"))
    before = run.output.read_bytes()
    for _ in range(2):
        assert go(replace(run, figures=Path("in/figures"))) == Tally(kept=5)
    assert (len(list(Path("in/figures").iterdir())), run.output.read_bytes()) == (5, before)


def test_a_folder_without_photos_says_what_was_looked_for():
    Path("empty").mkdir()
    with pytest.raises(StudioError, match=r"No photos in empty.*\.heic"):
        go(Run(["empty"]))


@pytest.mark.parametrize("format_name", ["text", "jsonl", "coco", "sidecar"])
def test_every_format_flags_an_object_that_is_not_seen(format_name):
    output = None if format_name == "sidecar" else Path("in/0.txt")
    tally = go(Run(["in"], format=format_name, output=output, steering=Steering(["cup"])))
    written = Path("in/0.txt").read_text(encoding="utf-8")
    assert written.count("[not seen: cup]") + written.count('"unseen": ["cup"]') == 1
    assert tally.unseen == {"cup": 1}


def test_an_object_can_be_used_only_where_it_is_seen(capsys):
    go(Run(["in/0.png", "in/1.png"], format="jsonl", steering=Steering(["cup"], only_if_seen=True)))
    rows = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(row["caption"], row["unseen"]) for row in rows] == [("café 0", ["cup"]), ("café 1 cup", [])]


@pytest.mark.parametrize("format_name", ["text", "jsonl", "coco"])
def test_several_captions_of_a_photo_are_kept_together(format_name):
    run = replace(to_file(format_name), paths=["in/0.png", "in/1.png"], each_object=True, figures=Path("figures"))
    assert go(run) == Tally(captioned=2)
    assert go(replace(run, paths=["in/1.png", "in/2.png"])) == Tally(captioned=1, kept=1)
    written = run.output.read_text(encoding="utf-8")
    assert re.findall(r"café [\w ]+", written) == ["café 0", "café 1 cup", "café 1 dog", "café 2 cup", "café 2 dog"]
    assert format_name != "coco" or len(json.loads(written)) == 5
    assert len(list(Path("figures").glob("1.png*"))) == 2
