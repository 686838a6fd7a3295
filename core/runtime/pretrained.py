"""Read part of a pretrained model, leaving the rest on disk."""

import json
from typing import Any

import torch
from safetensors import safe_open

from core.hub import hub_file


def pretrained_config(repo: str) -> dict[str, Any]:
    return json.loads(hub_file(repo, "config.json").read_bytes())


def pretrained_weights(repo: str, prefix: str) -> dict[str, torch.Tensor]:
    """The float32 tensors whose names start with `prefix`, named without it."""
    with safe_open(hub_file(repo, "model.safetensors"), "pt") as file:
        names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118 (not a dict)
        return {name.removeprefix(prefix): file.get_tensor(name).float() for name in names}
