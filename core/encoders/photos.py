"""Encode photos."""

from functools import cache, cached_property

import numpy as np
from PIL import Image

from core.encoders import SIGLIP_SIDE, SMOLVLM_SIDE
from core.hub import SIGLIP, SMOLVLM, hub_revision
from core.images import square_pixels
from core.runtime import Network, Runner, open_network


class PhotoEncoder:
    def __init__(self, network: Network, side: int, device: str) -> None:
        self.network, self._side, self._device = network, side, device

    @cached_property
    def _runner(self) -> Runner:
        return open_network(self.network, self._device)

    def __call__(self, photo: Image.Image) -> np.ndarray:
        """[cells, width] features, row by row."""
        (features,) = self._runner(square_pixels(photo, self._side)[None])
        return self._runner.numpy(features)[0]


@cache
def smolvlm_vision(device: str) -> PhotoEncoder:
    revision = f"{hub_revision(SMOLVLM)} {SMOLVLM_SIDE}"
    return PhotoEncoder(Network("smolvlm-vision", "core.encoders.towers:SmolVlmVision", revision), SMOLVLM_SIDE, device)


@cache
def siglip_patches(device: str) -> PhotoEncoder:
    network = Network("siglip-patches", "core.encoders.towers:SiglipPatches", hub_revision(SIGLIP))
    return PhotoEncoder(network, SIGLIP_SIDE, device)
