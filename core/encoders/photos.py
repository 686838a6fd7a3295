"""Encode photos."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from threading import Condition

import numpy as np
from cachetools import LRUCache, cached
from PIL import Image

from core.encoders import SIGLIP_SIDE, SMOLVLM_SIDE, VIEWS_SIDE
from core.hub import DETR, SIGLIP, SMOLVLM, hub_revision
from core.images import fingerprint, square_pixels
from core.runtime import Network, Runner, open_network

_PHOTOS_REMEMBERED = 32


class PhotoEncoder:
    def __init__(self, network: Network, side: int, device: str) -> None:
        self.network, self._side, self._device = network, side, device
        self._encode_once = cached(LRUCache(_PHOTOS_REMEMBERED), key=fingerprint, condition=Condition())(self._encode)

    @cached_property
    def _runner(self) -> Runner:
        return open_network(self.network, self._device)

    def __call__(self, photo: Image.Image, remember: bool = False) -> np.ndarray:
        """[cells, width] features, row by row. With `remember`, every caller shares one pass over a recent photo."""
        return self._encode_once(photo) if remember else self._encode(photo)

    def together(self, photos: Sequence[Image.Image]) -> np.ndarray:
        """A GPU takes them in one pass. A CPU's graph is for one photo."""
        pixels = np.empty((len(photos), 3, self._side, self._side), np.float32)

        def fill(row: int) -> None:
            pixels[row] = square_pixels(photos[row], self._side)

        with ThreadPoolExecutor() as workers:
            deque((workers.map if photos[1:] else map)(fill, range(len(photos))))
        (features,) = self._runner(pixels)
        return self._runner.numpy(features)

    def _encode(self, photo: Image.Image) -> np.ndarray:
        return self.together([photo])[0]


@cache
def smolvlm_vision(device: str) -> PhotoEncoder:
    revision = f"{hub_revision(SMOLVLM)} {SMOLVLM_SIDE}"
    return PhotoEncoder(Network("smolvlm-vision", "core.encoders.towers:SmolVlmVision", revision), SMOLVLM_SIDE, device)


@cache
def siglip_patches(device: str) -> PhotoEncoder:
    network = Network("siglip-patches", "core.encoders.towers:SiglipPatches", hub_revision(SIGLIP))
    return PhotoEncoder(network, SIGLIP_SIDE, device)


@cache
def detr_views(device: str) -> PhotoEncoder:
    network = Network("detr-views", "core.encoders.detr:DetrViews", f"{hub_revision(DETR)} {VIEWS_SIDE}")
    return PhotoEncoder(network, VIEWS_SIDE, device)
