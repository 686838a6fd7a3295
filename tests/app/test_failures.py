"""A full disk, a hub that cannot be reached and a damaged checkpoint each give their cause, and lose nothing."""

import json
import resource
import shutil
from contextlib import closing, contextmanager

import numpy as np
import pytest

from annotations.answers import Answer
from annotations.database import Database
from annotations.errors import StorageError
from core import Caption, StudioError, Word
from core.checkpoints import load_checkpoint, save_checkpoint
from core.paths import SHIPPED_CHECKPOINTS
from core.runs.formats import CocoResults
from core.runs.outputs import FileOutput
from tests.app.commands import command
from tests.studies import make_study, rows, sit


@contextmanager
def room_for(size):
    """As on a full disk, a write stops part way."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_leaves_a_runs_file_valid_and_ready_to_continue(tmp_path):
    file, images, caption = tmp_path / "out.json", ["1.jpg", "2.jpg"], [Caption((Word("dog"),))]
    output = FileOutput(file, CocoResults(images), {}, overwrite=False)
    output.add("1.jpg", caption)
    with (
        pytest.raises(StudioError, match=r"Could not write .*out\.json: File too large"),
        room_for(file.stat().st_size + 9),
    ):
        output.add("2.jpg", caption)
    again = FileOutput(file, CocoResults(images), {}, overwrite=False)
    assert [*map(again.holds, images)] == [True, False]
    again.add("2.jpg", caption)
    assert [row["image_id"] for row in json.loads(file.read_text())] == [1, 2]


def test_a_full_disk_leaves_the_earlier_checkpoint(tmp_path):
    save_checkpoint(tmp_path, "model", {"run": 1}, {"bias": np.ones(2)})
    with pytest.raises(StudioError, match=r"Could not write .*weights\.safetensors"), room_for(1000):
        save_checkpoint(tmp_path, "model", {"run": 2}, {"bias": np.ones(2000)})
    assert (load_checkpoint(tmp_path).settings, len([*tmp_path.iterdir()])) == ({"run": 1}, 1)


def test_on_a_full_disk_a_rating_is_refused_and_can_be_sent_again(tmp_path):
    with closing(Database(f"sqlite:///{tmp_path / 'studies.db'}")) as database:
        sitting, view = sit(database, make_study(database), "ann")
        view = sitting.answer(view["item"]["id"], Answer([1]))
        with pytest.raises(StorageError, match=r"studies\.db failed: .*disk"), room_for(1000):
            sitting.answer(view["item"]["id"], Answer([2]))
        sitting.answer(view["item"]["id"], Answer([2]))
        assert [row["score"] for row in rows(database)] == [1, 2]


def test_a_model_that_cannot_be_downloaded_is_named_and_nothing_is_written(tmp_path, examples):
    nowhere = {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    result = command("caption", examples["cat"], "--output", tmp_path / "out.txt", **nowhere)
    assert (result.returncode, (tmp_path / "out.txt").exists()) == (1, False)
    assert "Could not download tokenizer.json of HuggingFaceTB/SmolVLM-256M-Instruct" in result.stderr


def test_a_damaged_checkpoint_is_named(tmp_path, examples):
    weights = shutil.copytree(SHIPPED_CHECKPOINTS / "studio", tmp_path / "mine") / "weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100] + bytes(100))
    result = command("caption", examples["cat"], "--model", weights.parent)
    assert (result.returncode, f"{weights} is damaged" in result.stderr) == (1, True)
