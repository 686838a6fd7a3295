"""The `studio` captioner."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from core.caption import Caption, Word
from core.checkpoints import Checkpoint
from core.controls import Decoding
from core.encoders.photos import smolvlm_vision
from core.hub import SMOLVLM, hub_revision
from core.models.captioner import Captioner
from core.models.registry import ModelEntry
from core.models.studio.prompt import Prompt
from core.models.studio.stepper import StudioStepper
from core.runtime import Network, open_network
from core.search import Hypothesis, search


def decoder_network(checkpoint: Checkpoint) -> Network:
    revision = f"{hub_revision(SMOLVLM)} {checkpoint.digest}"
    return Network("studio-decoder", "core.models.studio.decoder:adapted_decoder", revision, (str(checkpoint.folder),))


class StudioCaptioner(Captioner):
    def __init__(self, name: str, entry: ModelEntry, checkpoint: Checkpoint, device: str) -> None:
        super().__init__(name, entry, device)
        self._prompt = Prompt()
        self._unwritable = np.array(self._prompt.unwritable_tokens())
        self._vision = smolvlm_vision(device)
        self._decoder = open_network(decoder_network(checkpoint), device)

    def encode(self, photo: Image.Image) -> np.ndarray:
        return self._vision(photo)

    def write(self, features: Sequence[np.ndarray], decoding: Decoding) -> Iterator[list[Caption]]:
        for leaders in search(StudioStepper(self._decoder, self._prompt, self._unwritable, features), decoding):
            yield [self._as_caption(leader) for leader in leaders]

    def _as_caption(self, hypothesis: Hypothesis) -> Caption:
        words: list[Word] = []
        for text, span in self._prompt.words(hypothesis.tokens):
            attention = np.sum(hypothesis.attention[span], axis=0)
            probability = math.exp(sum(hypothesis.token_log_probs[span]))
            shown = text if words else text[0].upper() + text[1:]
            words.append(Word(shown, probability, attention / attention.sum()))
        return Caption(tuple(words), self.name, truncated=not hypothesis.finished)
