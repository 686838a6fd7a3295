"""Several processes under `accelerate launch`, and several servers on one database."""

import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from core.checkpoints import load_checkpoint
from core.runs.plan import Run
from core.runs.run import caption_files
from tests.app.commands import ROOT
from tests.app.servers import Server, free_port
from tests.studies import make_study, rows

BOTH_COMMANDS = """
import sys, torch
from pathlib import Path
from app.cli import cli
from core.checkpoints import save_checkpoint
from core.team import launched_team
from core.training.job import TrainingJob
from core.training.loop import fit
from core.training.objective import Objective, Schedule

class Line(Objective):
    def __init__(self):
        super().__init__()
        self.line, self.unused = torch.nn.Linear(1, 1).double(), torch.nn.Linear(1, 1)

    def forward(self, batch):
        x = torch.tensor(batch, dtype=torch.float64)[:, None]  # which no processor rounds to bfloat16
        return {"error": (self.line(x) - x**2).square().mean()}

torch.manual_seed(0)
folder = Path(sys.argv[1], str(launched_team().rank))
job = TrainingJob("line", (), folder, device="cpu")
fit(line := Line(), [n / 10 for n in range(11)], Schedule("line", 9, 5, 0.1), job)
save_checkpoint(folder, "line", {}, {"line": torch.cat([line.line.weight[0], line.line.bias]).detach().numpy()})
if sys.argv[2:]:
    import core.runs.run
    (captioner := core.load("show-tell", "cpu")).batch_size = 1  # so that both get photos
    core.runs.run.load = lambda *_: captioner
    cli(sys.argv[2:], standalone_mode=False)
"""


def test_two_processes_learn_and_caption_as_one_does(tmp_path, examples, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    shutil.copytree(examples["cat"].parent, "in", ignore=shutil.ignore_patterns("a*", "p*"))
    (tmp_path / "in" / "bad.jpg").write_text("not a photo")
    (tmp_path / "both.py").write_text(BOTH_COMMANDS)
    launch = (
        f"-m accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_port {free_port()} both.py two"
    )
    caption = "caption in --model show-tell --device cpu --format coco --output two.json"
    result = subprocess.run([sys.executable, *launch.split(), *caption.split()], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert (result.stderr.count("bad.jpg: not a JPEG"), result.stderr.count("3 captioned")) == (1, 1)

    caption_files(Run(["in"], "show-tell", format="coco", output=tmp_path / "one.json", device="cpu"), print)
    assert (tmp_path / "two.json").read_text() == (tmp_path / "one.json").read_text()

    monkeypatch.setattr(sys, "argv", ["both.py", "one"])
    exec(BOTH_COMMANDS, {})
    alone, *members = (load_checkpoint(tmp_path / own).weights["line"] for own in ("one/0", "two/0", "two/1"))
    assert members[0].tolist() == members[1].tolist() == pytest.approx(alone, abs=1e-4)


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_two_servers_never_give_an_item_to_more_raters_than_asked(database, database_url, tmp_path):
    token = make_study(database, photos=15, raters_per_item=3)

    def rate(number):
        """Each request goes to the other server."""
        with httpx.Client(headers={"Cookie": f"rater={number:032}"}, timeout=60, verify=False) as client:
            path, body, turn = "join", {"name": f"rater {number}"}, number
            while (
                item := client.post(f"{urls[turn % 2]}rate/{token}/{path}", json=body).raise_for_status().json()["item"]
            ):
                path, body, turn = f"answers/{item['id']}", {"values": [3]}, turn + 1

    options = "--no-models", "--db", database_url
    with Server(tmp_path, *options) as first, Server(tmp_path, *options) as second, ThreadPoolExecutor(12) as threads:
        urls = first.url, second.url
        [*threads.map(rate, range(12))]
    given = rows(database)
    assert len({(row["item"], row["rater"]) for row in given}) == len(given) == 90
    assert set(Counter(row["item"] for row in given).values()) == {3}
