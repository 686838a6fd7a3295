"""Learned metrics by name: "judge" is the shipped one, and "judge:NAME" is one that the user trained."""

import re
from pathlib import Path

from core.errors import MetricError
from core.paths import SHIPPED_CHECKPOINTS, WEIGHTS_FILE, data_folder

JUDGE, CRITIQUE = "judge", "critique"


def metric_folder(metric: str) -> Path:
    kind, named, name = metric.partition(":")
    if not named:
        return SHIPPED_CHECKPOINTS / kind
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", name):
        raise MetricError(f"A {kind}'s name is up to 60 letters, digits, hyphens and underscores, not {name[:70]!r}")
    return data_folder() / "metrics" / kind / name


def learned_metrics(kind: str) -> list[str]:
    trained = (data_folder() / "metrics" / kind).glob(f"*/{WEIGHTS_FILE}")
    return [kind, *sorted(f"{kind}:{path.parent.name}" for path in trained)]
