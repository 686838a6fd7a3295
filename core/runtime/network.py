"""Name a torch module without importing torch."""

import hashlib
import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

if TYPE_CHECKING:
    from core.runtime.exportable import Exportable


@dataclass(frozen=True)
class Network:
    name: str
    builder: str
    """"module:callable", which returns an `Exportable`."""
    revision: str
    """Changes whenever the weights or the computation do. Compiled graphs and features are cached by it."""
    arguments: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return f"{self.name}-{hashlib.sha256(self.revision.encode()).hexdigest()[:16]}"

    def build(self) -> Exportable:
        module: Exportable = pkgutil.resolve_name(self.builder)(*self.arguments)
        return module.eval().requires_grad_(False)


class Runner(Protocol):
    def __call__(self, *inputs: Any) -> list[Any]:
        """Outputs stay on the device: pass them back in, index them, or fetch them with `numpy`."""

    def numpy(self, output: Any) -> np.ndarray: ...
