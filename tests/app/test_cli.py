import json
import shutil
import socket
import subprocess
import sys

import pytest

from tests.app.commands import ROOT, command


def imported_by(*arguments):
    lines = command(*arguments, PYTHONPROFILEIMPORTTIME="1").stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_score_prints_json_and_names_what_it_left_out(tmp_path):
    (tmp_path / "results.json").write_text('[{"image_id": 7, "caption": "A dog runs."}]')
    (tmp_path / "references.csv").write_text("image,caption\n7,a dog runs\n8,a cat\n")
    options = ("--references", "references.csv", "--metric", "ROUGE-L", "--per-caption", "--format", "json")
    result = command("score", "results.json", *options, cwd=tmp_path)
    assert json.loads(result.stdout)["captions"] == [{"image_id": 7, "rouge-l": pytest.approx(1)}]
    assert "no caption: 8" in result.stderr


def test_help_loads_no_heavy_library():
    modules = imported_by("--help")
    assert "core" in modules
    assert not modules & {"torch", "numpy", "gradio", "onnxruntime", "transformers", "PIL"}


@pytest.mark.usefixtures("studio")
def test_captioning_on_a_cpu_needs_no_torch(examples):
    modules = imported_by("caption", examples["cat"], "--device", "cpu")
    assert "onnxruntime" in modules
    assert not modules & {"torch", "gradio", "transformers", "matplotlib"}


def test_models():
    first = json.loads(command("models", "--format", "jsonl").stdout.splitlines()[0])
    assert (first["name"], first["abilities"]) == ("studio", ["attention", "objects", "template", "style"])
    assert first["styles"] == ["humorous", "romantic", "positive", "negative"]
    assert first["paper"] in command("models").stdout


def test_bad_files_are_named_and_the_rest_finish_in_any_locale(tmp_path, examples, studio):
    (tmp_path / "a cut.jpg").write_bytes(examples["cat"].read_bytes()[:5000])
    (tmp_path / "b text.png").write_text("hello")
    shutil.copy(examples["coffee"], tmp_path / "café 写真.JPG")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = command("caption", ".", "--format", "jsonl", "--device", "cpu", cwd=tmp_path, **ascii_only)
    row = json.loads(result.stdout)
    assert (row["image"], row["caption"]) == ("./café 写真.JPG", studio.caption(examples["coffee"]).text)
    assert result.returncode == 1
    assert "a cut.jpg: damaged image" in result.stderr
    assert "b text.png: not a JPEG" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["caption", "x.jpg", "--model", "nope"], "Unknown model 'nope'. Choose from: studio"),
        (["caption", "x.jpg", "--beams", "0"], "beams must be from 1"),
        (["caption", "x.jpg", "--template", "DET NN"], "Unknown tag 'NN'. Choose from: DET"),
        (["caption", "x.jpg", "--style", "gothic"], "Choose from: humorous"),
        (["caption", "x.jpg", "-n", "0"], "from 1 to 20"),
        (["caption", "x.jpg", "--only-if-seen"], "needs an --object"),
        (["caption", "x.jpg", "--format", "xml"], "jsonl"),
        (["caption", "x.jpg", "--output", "docs"], "docs is not a regular file"),
        (["train", "nope", "--data", "."], "grounding, tagger, judge, critique"),
        (["train", "studio", "--data", ".", "--output", "checkpoints/studio"], "already holds trained weights"),
    ],
)
def test_a_mistake_names_its_cause(arguments, cause):
    result = command(*arguments)
    assert (result.returncode != 0, result.stdout) == (True, "")
    assert cause in result.stderr


def test_steering_and_several_captions(examples):
    controls = [
        "--object",
        "giraffe",
        "--object",
        "spoon",
        "--style",
        "Positive",
        "--ban",
        "coffee",
        "--opening",
        "the",
    ]
    shape = ["--shape-of", "A big dog with a ball and a stick."]
    result = command("caption", examples["coffee"], *controls, *shape, "-n", 2, "--format", "jsonl")
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert len({row["caption"] for row in rows}) == 2
    for row in rows:
        words = row["caption"].split()
        assert (words[0], len(words), "coffee" in words, row["unseen"]) == ("The", 9, False, ["giraffe"])
        assert "giraffe" in row["caption"]
        assert row["steering"]["style"] == "positive"
    assert "The photo does not seem to hold 'giraffe'" in result.stderr


def test_a_model_that_cannot_be_downloaded(tmp_path, examples):
    result = command("caption", examples["cat"], HF_HUB_CACHE=str(tmp_path), HF_HUB_OFFLINE="1")
    assert result.returncode == 1
    assert "Could not download" in result.stderr


def test_a_port_in_use():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = command("serve", "--port", taken.getsockname()[1])
    assert result.returncode == 1
    assert "Choose another with --port" in result.stderr


@pytest.mark.usefixtures("studio")
def test_the_wheel_works_outside_the_checkout(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "install", "--no-deps", "--target", tmp_path / "site", ROOT], check=True)
    assert (tmp_path / "site/app/web/static/viewer.js").exists()
    installed = {"cwd": tmp_path, "PYTHONPATH": str(tmp_path / "site")}
    assert "cat" in command("caption", "site/app/examples/cat.jpg", **installed).stdout

    (tmp_path / "cat.csv").write_text("image,caption\ncat.jpg,a cat")
    files = sorted((tmp_path / "site").rglob("*"))
    scoring = ("score", "cat.csv", "--references", "cat.csv", "--metric", "cider", "--metric", "judge")
    assert command(*scoring, **installed, PYTHONDONTWRITEBYTECODE="1").returncode == 0
    assert sorted((tmp_path / "site").rglob("*")) == files  # so a read-only install would do

    (tmp_path / "site/checkpoints/studio/weights.safetensors").unlink()  # shows whose weights those were
    assert command("caption", "site/app/examples/cat.jpg", **installed).returncode == 1
