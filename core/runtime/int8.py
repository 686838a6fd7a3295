"""Linear layers in 8 bits, with no calibration data.

A few channels of a transformer's activations are far larger than the rest and would use up an 8-bit range. Rotating
inputs and weights by the same block Hadamard matrix spreads them out and leaves the product unchanged (Ashkboos et al.,
QuaRot, 2024). Each row then gets a scale of its own, so a result never depends on its batch companions.
"""

import scipy.linalg
import torch
from torch import nn

BLOCK = 64
# Without VNNI, x86 adds two uint8 x int8 products in 16 bits; 2 x 255 x 64 is the most that fits.
WEIGHT_LIMIT = 64
DOMAIN = "caption_studio"
OPSET = 23

INT8_MATMUL = f"""
<domain: "{DOMAIN}", opset_import: ["": {OPSET}, "com.microsoft": 1]>
Int8MatMul (x, rotation, weight, weight_scale) => (y) {{
    in_blocks = Constant <value_ints = [-1, {BLOCK}]> ()
    last_axis = Constant <value_ints = [-1]> ()
    tiny = Constant <value_float = 1e-12> ()
    unit = Constant <value_float = {1 / 127}> ()
    middle = Constant <value = uint8 {{128}}> ()
    shape = Shape (x)
    blocks = Reshape (x, in_blocks)
    rotated_blocks = MatMul (blocks, rotation)
    rotated = Reshape (rotated_blocks, shape)
    magnitude = Abs (rotated)
    peak = ReduceMax (magnitude, last_axis)
    row_scale = Add (peak, tiny)
    scaled = Div (rotated, row_scale)
    quantised = QuantizeLinear (scaled, unit, middle)
    product = com.microsoft.MatMulIntegerToFloat (quantised, weight, unit, weight_scale, middle)
    y = Mul (product, row_scale)
}}
"""


class Int8Linear(nn.Module):
    """Stands in for a linear layer during export only: it emits `INT8_MATMUL`."""

    def __init__(self, linear: nn.Linear, rotation: torch.Tensor) -> None:
        super().__init__()
        rotated = (linear.weight.reshape(-1, BLOCK) @ rotation).reshape(linear.weight.shape)
        scale = rotated.abs().amax(dim=1).clamp(min=1e-12) / WEIGHT_LIMIT
        self.weight = nn.Buffer((rotated / scale[:, None]).round().to(torch.int8).T.contiguous())
        self.scale = nn.Buffer(scale)
        self.rotation = nn.Buffer(rotation)
        self.bias = linear.bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        product = torch.onnx.ops.symbolic(
            f"{DOMAIN}::Int8MatMul",
            (x, self.rotation, self.weight, self.scale),
            dtype=x.dtype,
            shape=(*x.shape[:-1], self.weight.shape[1]),
            version=1,
        )
        return product if self.bias is None else product + self.bias


def use_int8(module: nn.Module, parts: list[nn.Module]) -> None:
    """Replace the linear layers of `module` that lie within `parts`."""
    rotation = torch.tensor(scipy.linalg.hadamard(BLOCK), dtype=torch.float32) / BLOCK**0.5
    chosen = {id(layer) for part in parts for layer in part.modules() if isinstance(layer, nn.Linear)}
    for name in [name for name, layer in module.named_modules() if id(layer) in chosen]:
        module.set_submodule(name, Int8Linear(module.get_submodule(name), rotation))  # type: ignore[arg-type]
