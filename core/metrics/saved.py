"""Learned metrics by name: "judge" is the shipped one, and "judge:NAME" is one that the user trained."""

from pathlib import Path

from core.paths import SHIPPED_CHECKPOINTS, WEIGHTS_FILE, data_folder, named_folder

JUDGE, CRITIQUE = "judge", "critique"


def metric_folder(metric: str) -> Path:
    kind, named, name = metric.partition(":")
    return named_folder(data_folder() / "metrics" / kind, name, kind) if named else SHIPPED_CHECKPOINTS / kind


def learned_metrics(kind: str) -> list[str]:
    trained = (data_folder() / "metrics" / kind).glob(f"*/{WEIGHTS_FILE}")
    return [kind, *sorted(f"{kind}:{path.parent.name}" for path in trained)]
