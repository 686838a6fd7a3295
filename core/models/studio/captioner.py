"""The `studio` captioner."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
from PIL import Image

from core.caption import Caption, Word
from core.checkpoints import Checkpoint
from core.controls import Decoding
from core.encoders import SMOLVLM_CELLS
from core.encoders.cache import CachedFeatures, as_cached
from core.encoders.photos import smolvlm_vision
from core.hub import SMOLVLM, hub_revision
from core.models.captioner import Captioner
from core.models.catalogue import ModelEntry
from core.models.constraints import written_opening
from core.models.order import Order
from core.models.studio.prompt import Prompt
from core.models.studio.request import Request
from core.models.studio.stepper import StudioStepper
from core.runtime import Network, Runner, open_network
from core.search import Stepper, all_beams, search
from core.search.contrast import Contrasted


def decoder_network(checkpoint: Checkpoint) -> Network:
    revision = f"{hub_revision(SMOLVLM)} {checkpoint.digest} {SMOLVLM_CELLS}"
    return Network("studio-decoder", "core.models.studio.decoder:adapted_decoder", revision, (str(checkpoint.folder),))


def _open_decoder(network: Network, device: str) -> Runner:
    if not device.startswith("cuda"):
        return open_network(network, device)
    from core.models.studio.padded import PaddedDecoder

    return PaddedDecoder(network.build(), device)


class StudioCaptioner(Captioner):
    def __init__(self, name: str, entry: ModelEntry, checkpoint: Checkpoint, device: str) -> None:
        self._prompt = Prompt()
        super().__init__(name, entry, self._prompt, device)
        self.styles, self.templates = checkpoint.settings["styles"], checkpoint.settings["templates"]
        self._lookahead = checkpoint.weights["lookahead.weight"]
        self._vision = smolvlm_vision(device)
        self._decoder = _open_decoder(decoder_network(checkpoint), device)

    def encode(self, photo: Image.Image, remember: bool = False) -> np.ndarray:
        return as_cached(self._vision(photo, remember))

    def encode_together(self, photos: Sequence[Image.Image]) -> Iterable[np.ndarray]:
        return as_cached(self._vision.together(photos))

    def encode_files(self, photos: Sequence[Path]) -> Iterable[np.ndarray]:
        return map(CachedFeatures(self._vision, photos).__getitem__, range(len(photos)))

    def write(self, orders: Sequence[Order], decoding: Decoding) -> Iterator[list[Caption]]:
        for leaders in search(self.stepper(orders), decoding, [self.rules(order.steering) for order in orders]):
            yield list(map(self.as_caption, leaders, orders, strict=True))

    def runners_up(self, order: Order, decoding: Decoding) -> list[Caption]:
        (beam,) = all_beams(self.stepper([order]), decoding, [self.rules(order.steering)])
        return [self.as_caption(hypothesis, order) for hypothesis in beam if hypothesis.finished]

    def follow(self, orders: Sequence[Order], sentences: Sequence[Sequence[str]]) -> list[Caption]:
        captions = []
        for order, (first, *rest) in zip(orders, sentences, strict=True):
            spelled = [self.vocabulary.spell(word) for word in (written_opening(first), *rest)]
            stepper, words = self.stepper([order]), []
            step = stepper.start()
            for text, tokens in zip((first, *rest), spelled, strict=True):
                log_prob, looks = 0.0, []
                for token in tokens:
                    log_prob += float(step.log_probs[0, token])
                    looks.append(step.attention)
                    step = stepper.advance(np.array([0]), np.array([token]))
                heat = np.sum(np.array(looks), axis=(0, 1))
                words.append(Word(text, math.exp(log_prob), heat / heat.sum()))
            captions.append(Caption(tuple(words), self.name))
        return captions

    def stepper(self, orders: Sequence[Order]) -> Stepper:
        features, ways = [order.features for order in orders], [order.steering for order in orders]
        requests = [Request(tuple(way.objects), way.tags, way.style) for way in ways]
        styled = [bool(request.style) for request in requests]
        features += list(compress(features, styled))
        requests += [request._replace(style=None) for request in compress(requests, styled)]
        return Contrasted(StudioStepper(self._decoder, self._prompt, self._lookahead, features, requests), styled)
