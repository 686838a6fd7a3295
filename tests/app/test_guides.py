"""The guides' commands are run as they stand. Every other page's are checked against the options."""

import json
import re
import shlex

import pytest
from PIL import Image
from typer.main import get_command
from typer.testing import CliRunner

from annotations.database import Database
from app.cli import cli
from tests.app.commands import ROOT
from tests.studies import rate_all


def commands_in(page):
    """Without those that only sum up the options, in square brackets."""
    blocks = re.findall(r"^```\w*\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    lines = re.findall(r"caption-studio ([^>\n]*)", "".join(blocks).replace("\\\n", ""))
    return [shlex.split(re.sub(r" \$\w+", "", line), comments=True) for line in lines if "[" not in line]


def test_every_documented_command_has_its_options_right():
    found = [words for page in (ROOT / "README.md", *ROOT.glob("docs/**/*.md")) for words in commands_in(page)]
    assert len(found) > 40
    for words in found:
        command = get_command(cli)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context(command.name, words)


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Returns what each command printed. `serve` has tests of its own, and here stops short of listening."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CAPTION_STUDIO_HOME", str(tmp_path / "home"))
    monkeypatch.setattr("app.web.server.run_server", lambda *_: None)
    monkeypatch.setattr("app.web.preloading.preload", lambda _: None)
    (tmp_path / "photos").mkdir()

    def run(guide):
        printed = []
        for words in commands_in(ROOT / "docs" / "guides" / f"{guide}.md"):
            result = CliRunner().invoke(cli, words, catch_exceptions=False)
            assert result.exit_code == 0, result.output
            printed.append(result.stdout)
            if words[:2] == ["study", "create"]:
                for rater in ("ann", "bob"):
                    rate_all(
                        Database(),
                        result.stdout.split("/")[-2],
                        rater,
                        lambda item: [1 + 4 * ("bus" in item["captions"][0])],
                    )
        return printed

    return run


def test_the_students(follow, examples, tmp_path):
    Image.open(examples["cat"]).save("photo.jpg")
    follow("student")
    assert (tmp_path / "figures" / "photo.jpg.attention.png").exists()


def test_the_dataset_builders(follow, examples):
    Image.open(examples["cat"]).save("photos/cat.jpg")
    row = json.loads(follow("dataset-builder")[-1])
    assert (row["caption"][:10], row["status"]) == ("A photo of", "unchecked")


def test_the_researchers(follow, examples, tmp_path):
    for number in range(10):
        Image.open(examples["cat"]).rotate(number).save(f"photos/{number}.jpg")

    def captions(text):
        return [{"image_id": number, "caption": text} for number in range(10)]

    images = [{"id": number, "file_name": f"{number}.jpg"} for number in range(10)]
    files = {"ours": captions("a cat"), "baseline": captions("a bus")}
    for name, content in (files | {"references": {"images": images, "annotations": captions("the cat")}}).items():
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    scores, _, _, _, table, ratings, agreement = follow("researcher")
    assert ("cider" in scores.lower(), "tabular" in table, "after" in agreement) == (True, True, True)
    assert len(ratings.splitlines()) == 61
    assert {"spring.zip", "spring.pdf"} <= {path.name for path in tmp_path.iterdir()}
