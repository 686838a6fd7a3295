"""Time and memory of a whole command."""

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

COMMAND = str(Path(sys.executable).with_name("caption-studio"))


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    """At the peak."""
    output: bytes


def resident_megabytes(process: psutil.Process) -> float:
    with contextlib.suppress(psutil.NoSuchProcess):
        return sum(member.memory_info().rss for member in [process, *process.children(recursive=True)]) / 1e6
    return 0


def measure(*command: str) -> Measured:
    with tempfile.TemporaryFile() as output:
        started, peak = time.perf_counter(), 0.0
        process = psutil.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            peak = max(peak, resident_megabytes(process))
            time.sleep(0.02)
        if process.returncode:
            sys.exit(f"{' '.join(command[:2])} failed")
        output.seek(0)
        return Measured(time.perf_counter() - started, peak, output.read())
