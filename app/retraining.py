"""Make `checkpoints` again. The shipped cards hold the commands, so they stand nowhere else."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

from core import StudioError
from core.datasets.selection import training_samples
from core.grammar import TAGGER_MODEL
from core.grounding import GROUNDING_MODEL
from core.metrics.cider import Cider
from core.metrics.saved import CRITIQUE, JUDGE
from core.models.catalogue import catalogue
from core.paths import CHECKPOINTS_VARIABLE, SHIPPED_CHECKPOINTS, WEIGHTS_FILE, replacing
from core.scoring.leaderboard import LEADERBOARD_FILE
from core.scoring.measures import STORED_FREQUENCIES
from core.training.job import PATH_OPTIONS

_CARD = "README.md"


def training_commands(data: Path, output: Path) -> dict[str, list[str]]:
    """By model, each after those that it needs."""
    commands = {}
    for model in (TAGGER_MODEL, GROUNDING_MODEL, *catalogue(), JUDGE, CRITIQUE):
        card = (SHIPPED_CHECKPOINTS / model / _CARD).read_text(encoding="utf-8")
        words = shlex.split(re.findall(r"^caption-studio train .*", card, re.MULTILINE)[0])
        placed = [_placed(option, word, data, output) for option, word in pairwise(words)]
        commands[model] = [*placed, "--output", str(output / model)]
    return commands


def retrain_all(
    data: Path, output: Path, options: Sequence[str], epochs: int | None, say: Callable[[str], None]
) -> None:
    data, output = data.resolve(), output.resolve()
    commands = training_commands(data, output)
    for number, (model, command) in enumerate(commands.items(), 1):
        folder = output / model
        if not (folder / _CARD).exists():
            say(f"{model} ({number} of {len(commands)})")
            (folder / WEIGHTS_FILE).unlink(missing_ok=True)  # stopped while it was scored; its last state is there
            _run([*command, *options, *(["--epochs", str(epochs)] if epochs else [])], output)

    frequencies = output / STORED_FREQUENCIES.relative_to(SHIPPED_CHECKPOINTS)
    if not frequencies.exists():
        samples = training_samples([_find(data, "coco"), _find(data, "flickr8k")], None, 0)
        with replacing(frequencies) as draft:
            shutil.copy(STORED_FREQUENCIES.with_name(_CARD), draft.parent)
            Cider.of_references([sample.captions for sample in samples]).save(draft)
    if not (output / LEADERBOARD_FILE).exists():
        board = _run(["leaderboard", "--data", str(_find(data, "flickr8k")), "--format", "json", *options], output)
        with replacing(output / LEADERBOARD_FILE) as draft:
            draft.write_bytes(board)


def _placed(option: str, word: str, data: Path, output: Path) -> str:
    if option.removeprefix("--") in PATH_OPTIONS:
        return str(_find(data, word))
    return str(output / word) if option in ("--basis", "--after") else word


def _find(data: Path, name: str) -> Path:
    if not (found := [*data.glob(name), *data.glob(f"*/{name}")]):
        raise StudioError(f"{data}: holds no {name}, which a card names. It may also lie one folder down")
    return found[0]


def _run(command: Sequence[str], output: Path) -> bytes:
    """In a process that knows only the new checkpoints, so that nothing leans on a shipped one."""
    environment = os.environ | {CHECKPOINTS_VARIABLE: str(output), "PYTHONPATH": os.pathsep.join(sys.path)}
    result = subprocess.run([sys.executable, "-P", "-m", "app", *command], env=environment, stdout=subprocess.PIPE)
    if result.returncode:
        raise StudioError(f"`{' '.join(command[:2])}` failed. The same command goes on from there")
    return result.stdout
