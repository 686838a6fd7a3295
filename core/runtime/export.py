"""Compile a network to an ONNX graph. As a program, it reads a pickled `Network` and takes the graph's path."""

import errno
import os
import pickle
import shutil
import sys
from pathlib import Path

import onnx
import onnxruntime
import torch
from onnx_ir.passes.common import DeduplicateInitializersPass

from core.paths import scratch_folder, writing_to
from core.runtime.exportable import Exportable
from core.runtime.int8 import BLOCK, INT8_MATMUL, OPSET, use_int8


def export_graph(module: Exportable, path: Path) -> None:
    use_int8(module, module.eight_bit_parts())
    program = torch.onnx.export(
        module.eval(),
        module.example_inputs(),
        dynamic_shapes=module.dynamic_shapes(),
        opset_version=OPSET,
        optimize=False,  # ONNX Runtime does the same work much faster
        verbose=False,
    )
    assert program is not None
    # With one rotation matrix, layers that read the same input share its rotation and rounding.
    DeduplicateInitializersPass(size_limit=BLOCK**2)(program.model)
    graph = program.model_proto
    graph.functions.append(onnx.parser.parse_function(INT8_MATMUL))
    graph.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    with scratch_folder() as scratch, writing_to(path):
        onnx.save(graph, plain := scratch / "plain.onnx")
        for file in _optimised(plain, scratch / path.name):
            shutil.move(file, path.with_name(file.name))


def _optimised(plain: Path, graph: Path) -> list[Path]:
    """Its weights, then itself. Optimising is slower than loading, and weights kept apart are mapped, not read."""
    if shutil.disk_usage(plain).free < 1.1 * plain.stat().st_size:  # ONNX Runtime's own error does not say why
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    weights, options = graph.with_suffix(".weights"), onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(graph)
    options.add_session_config_entry("session.optimized_model_external_initializers_file_name", weights.name)
    onnxruntime.InferenceSession(plain, options, providers=["CPUExecutionProvider"])
    return [weights, graph]


if __name__ == "__main__":
    export_graph(pickle.load(sys.stdin.buffer).build(), Path(sys.argv[1]))
