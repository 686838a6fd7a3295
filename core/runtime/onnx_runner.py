"""The CPU path: a graph compiled once per machine, run without torch."""

import os
import pickle
import platform
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import psutil
from filelock import FileLock

from core.errors import StudioError
from core.paths import cache_folder
from core.progress import Bar
from core.runtime.network import Network

GRAPH_FORMAT = 2


class OnnxRunner:
    def __init__(self, network: Network) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = _usable_cores()
        options.log_severity_level = 3
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # it is done already
        options.enable_mem_pattern = False  # a plan is kept for every input shape seen
        # An idle network's spinning threads would take the cores from the next one.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        graph = _compiled_graph(network)
        try:
            self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise StudioError(f"{graph} could not be loaded; delete it and it will be rebuilt. {error}") from error
        self._input_names = [value.name for value in self._session.get_inputs()]

    def __call__(self, *inputs: Any) -> list[Any]:
        return list(self._session.run(None, dict(zip(self._input_names, inputs, strict=True))))

    def numpy(self, output: Any) -> np.ndarray:
        return output


def _usable_cores() -> int:
    """ONNX Runtime's default counts cores that the process may not use, or shares with its team."""
    cores = psutil.cpu_count(logical=False) or 1
    process = psutil.Process()
    allowed = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else cores
    return max(1, min(cores, allowed) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))


def _compiled_graph(network: Network) -> Path:
    # An optimised graph suits one runtime and one kind of processor, and computers may share a cache.
    extensions = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    target = "-".join([f"v{GRAPH_FORMAT}", onnxruntime.__version__, platform.machine(), *extensions[-1:]])
    graph = cache_folder() / "graphs" / target / f"{network.key}.onnx"
    if not graph.exists():
        graph.parent.mkdir(parents=True, exist_ok=True)
        description = f"Preparing {network.name} for this computer (first use only)"
        with Bar(desc=description, bar_format="{desc}", leave=False), FileLock(graph.with_suffix(".lock")):
            if not graph.exists():
                _compile_apart(network, graph)
    return graph


def _compile_apart(network: Network, graph: Path) -> None:
    """A child process takes torch and the float weights away with it when it ends."""
    result = subprocess.run(
        [sys.executable, "-P", "-m", "core.runtime.export", str(graph)],
        input=pickle.dumps(network),
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        check=False,
    )
    if result.returncode:
        lines = result.stderr.decode(errors="replace").strip().splitlines()
        cause = lines[-1] if lines else f"exit status {result.returncode}"
        raise StudioError(f"Could not prepare {network.name}: {cause}")
