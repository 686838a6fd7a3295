"""Trained weights on disk: safetensors, with matrices in 8 bits and settings in the header."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from core.errors import StudioError
from core.paths import WEIGHTS_FILE, replacing

FORMAT = 1
_SCALE = ":scale"


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    model: str
    settings: dict[str, Any]
    weights: dict[str, np.ndarray]
    digest: str


def save_checkpoint(folder: Path, model: str, settings: Mapping[str, Any], weights: Mapping[str, np.ndarray]) -> None:
    tensors = {}
    for name, values in weights.items():
        if values.ndim < 2:
            tensors[name] = values
            continue
        # One scale for each slice along the shortest axis keeps the scales few.
        across = tuple(axis for axis in range(values.ndim) if axis != np.argmin(values.shape))
        scale = np.abs(values).max(axis=across, keepdims=True).clip(min=1e-12) / 127
        tensors[name] = np.ascontiguousarray(np.round(values / scale), dtype=np.int8)
        tensors[name + _SCALE] = scale.astype(np.float32)
    header = {"format": str(FORMAT), "model": model, "settings": json.dumps(settings), "sha256": _digest(tensors)}
    with replacing(folder / WEIGHTS_FILE) as draft:
        draft.write_bytes(save(tensors, header))


def load_checkpoint(folder: Path, model: str | None = None) -> Checkpoint:
    """`model`, if given, is what the weights must be for."""
    path = folder / WEIGHTS_FILE
    try:
        with safe_open(path, "numpy") as file:
            header = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        if int(header["format"]) > FORMAT:
            raise StudioError(f"{path} was written by a newer Caption Studio; upgrade to open it")
        if header["sha256"] != _digest(tensors):
            raise StudioError(f"{path} is damaged: its weights do not match their checksum")
        found, settings = header["model"], json.loads(header["settings"])
    except (OSError, SafetensorError, KeyError, ValueError, TypeError) as error:
        raise StudioError(f"{path} is not a readable Caption Studio checkpoint ({error})") from error
    if model not in (None, found):
        raise StudioError(f"{path} holds weights for {found}, not {model}")
    weights = {
        name: values * tensors[name + _SCALE] if name + _SCALE in tensors else values
        for name, values in tensors.items()
        if not name.endswith(_SCALE)
    }
    digest = hashlib.sha256((header["sha256"] + header["settings"]).encode()).hexdigest()
    return Checkpoint(folder, found, settings, weights, digest)


def _digest(tensors: Mapping[str, np.ndarray]) -> str:
    return hashlib.sha256(b"".join(name.encode() + tensors[name].tobytes() for name in sorted(tensors))).hexdigest()
