"""Each `train` command is tested on its own. Here they are recorded, and not run."""

from itertools import pairwise
from pathlib import Path

import pytest

from app import retraining
from core import StudioError
from core.paths import SHIPPED_CHECKPOINTS
from tests.app.commands import command
from tests.core.test_datasets import flickr, write

TEXTS = ("flickrstyle", "senticap", "poems", "paragraphs", "japanese_human", "japanese_translated")


@pytest.fixture
def data(tmp_path):
    for name in ("flickr8k", "coco"):
        flickr(tmp_path / "data" / name, {"1.jpg": "a dog"})
    return write(tmp_path / "data", {f"text/{name}.jsonl.gz": "" for name in TEXTS} | {"coco_unpaired.txt.gz": ""})


def test_a_stopped_run_goes_on_and_makes_all_that_ships_from_its_own_weights(data, tmp_path, monkeypatch):
    output, ran = tmp_path / "new", []

    def run(words, _):
        ran.append(words[1])
        if words[0] == "train":
            given = dict(pairwise(words))
            assert Path(given.get("--after", output)).is_relative_to(output)
            assert "--after" not in given or Path(given["--after"], "README.md").exists()
            weights = Path(given["--output"], "weights.safetensors")
            assert not weights.exists()
            write(weights.parent, {weights.name: ""})
            if len(ran) == 5:
                raise KeyboardInterrupt
            write(weights.parent, {"README.md": ""})
            Path(given.get("--basis", output)).mkdir(exist_ok=True)
        return b"{}"

    monkeypatch.setattr(retraining, "_run", run)
    with pytest.raises(KeyboardInterrupt):
        retraining.retrain_all(data, output, [], None, print)
    for _ in range(2):
        retraining.retrain_all(data, output, [], None, print)
    assert (len(ran), ran[4]) == (len(set(ran)) + 1, ran[5])
    assert {path.name for path in output.iterdir()} == {path.name for path in SHIPPED_CHECKPOINTS.iterdir()}


def test_missing_data_is_named_before_anything_is_trained(data, tmp_path):
    (data / "text" / "poems.jsonl.gz").unlink()
    result = command("retrain", "--data", data, "--output", tmp_path / "new")
    assert (result.returncode, "holds no poems.jsonl.gz" in result.stderr) == (1, True)
    assert not (tmp_path / "new").exists()


def test_a_step_sees_only_the_new_checkpoints(tmp_path, capfd):
    with pytest.raises(StudioError, match="`leaderboard` failed"):
        retraining._run(["leaderboard"], tmp_path)
    assert str(tmp_path / "leaderboard.json") in capfd.readouterr().err
