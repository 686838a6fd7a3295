"""An encoded photo, and how to caption it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from core.controls import Steering


@dataclass(frozen=True, eq=False)
class Order:
    features: np.ndarray
    steering: Steering
    unseen: tuple[str, ...] = ()

    def steered(self, **controls: Any) -> Order:
        return replace(self, steering=replace(self.steering, **controls))
