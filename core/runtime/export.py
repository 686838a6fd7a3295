"""Compile a network to an ONNX graph. As a program, it reads a pickled `Network` and takes the graph's path."""

import pickle
import sys
from pathlib import Path

import onnx
import onnxruntime
import torch
from onnx_ir.passes.common import DeduplicateInitializersPass

from core.paths import replacing, scratch_folder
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
    with scratch_folder() as scratch:
        onnx.save(graph, scratch / path.name)
        _save_optimised(scratch / path.name, path)


def _save_optimised(graph: Path, path: Path) -> None:
    """Optimising takes longer than loading. Weights in a file of their own are mapped, and read only where used."""
    weights = path.with_suffix(".weights")
    weights.unlink(missing_ok=True)  # another process may have it mapped
    with replacing(path) as draft:
        options = onnxruntime.SessionOptions()
        options.optimized_model_filepath = str(draft)
        options.add_session_config_entry("session.optimized_model_external_initializers_file_name", weights.name)
        onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


if __name__ == "__main__":
    export_graph(pickle.load(sys.stdin.buffer).build(), Path(sys.argv[1]))
