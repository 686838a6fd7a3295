"""Choose where networks run."""

import ctypes
import platform
import re
import sys
from functools import cache

from core.errors import StudioError


@cache
def resolve_device(device: str) -> str:
    """Turn "auto" into the best device present, and refuse one that is absent."""
    if device == "auto":
        return next(iter(_gpus()), "cpu")
    if not re.fullmatch(r"cpu|mps|cuda(:\d+)?", device):
        raise StudioError(f"Unknown device {device!r}. Choose from: auto, cpu, cuda, cuda:N, mps")
    if device != "cpu" and device not in _gpus():
        raise StudioError(f"Device {device!r} is not available. Choose from: {', '.join(['cpu', *_gpus()])}")
    return device


def _gpus() -> list[str]:
    # Importing torch takes seconds, so ask it only where a GPU's driver exists.
    apple_silicon = sys.platform == "darwin" and platform.machine() == "arm64"
    if not (apple_silicon or _has_cuda_driver()):
        return []
    import torch

    if torch.cuda.is_available():
        return ["cuda", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    return ["mps"] if torch.backends.mps.is_available() else []


def _has_cuda_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
