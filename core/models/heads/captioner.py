"""The captioner for every paper's head."""

import pkgutil
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.nn.utils.rnn import pad_sequence

from core.caption import Caption
from core.checkpoints import Checkpoint
from core.controls import Decoding
from core.encoders.cache import as_cached
from core.models.captioner import Captioner
from core.models.catalogue import ModelEntry
from core.models.heads.basis import basis_of
from core.models.heads.evidence import Evidence
from core.models.heads.head import CONCEPT_CHANCES, CONCEPTS, Head, Size
from core.models.heads.stepper import HeadStepper
from core.models.heads.store import stored_views
from core.models.heads.views import Viewer
from core.models.order import Order
from core.search import search
from core.search.vocabulary import word_spans


class HeadCaptioner(Captioner):
    def __init__(self, name: str, entry: ModelEntry, checkpoint: Checkpoint, device: str) -> None:
        basis = basis_of(checkpoint)
        super().__init__(name, entry, basis.vocabulary, device)
        self.templates, self._vocabulary = basis.templates, basis.vocabulary
        self.head: Head = pkgutil.resolve_name(entry.definition).head(basis, Size(**checkpoint.settings["size"]))
        self.head.load_state_dict({name: torch.from_numpy(values) for name, values in checkpoint.weights.items()})
        self.head.to(device).eval().requires_grad_(False)
        self.viewer = Viewer(basis, self.head.views, device)
        self.batch_size = 32

    def encode(self, photo: Image.Image, remember: bool = False) -> np.ndarray:
        return self.viewer(*(as_cached(encoder(photo, remember)) for encoder in self.viewer.encoders))

    def encode_files(self, photos: Sequence[Path]) -> np.ndarray:
        return stored_views(self.viewer, photos)

    def write(self, orders: Sequence[Order], decoding: Decoding) -> Iterator[list[Caption]]:
        """A head is too quick for drafts to be of use, so there is only the result."""
        memory = self.head.remember(np.stack([order.features for order in orders]))
        rules = [self.rules(order.steering) for order in orders]
        (best,) = deque(search(HeadStepper(self.head, memory), decoding, rules), maxlen=1)
        tokens = pad_sequence([torch.tensor(hypothesis.tokens) for hypothesis in best], batch_first=True)
        shown = {name: memory[name] for name in (CONCEPTS, CONCEPT_CHANCES) if name in memory}
        shown |= self.head.explain(memory, tokens.to(self.device))
        found = {name: values.cpu().numpy() for name, values in shown.items()}
        captions = []
        for row, (hypothesis, order) in enumerate(zip(best, orders, strict=True)):
            own = {name: values[row] for name, values in found.items()}
            evidence = Evidence(own, order.features, self.head.places, self._vocabulary)
            caption = self.as_caption(hypothesis, order)
            spans = (span for _, span in word_spans(self._vocabulary, hypothesis.tokens))
            words = tuple(evidence.on_word(word, span.start) for word, span in zip(caption.words, spans, strict=True))
            captions.append(evidence.on_caption(replace(caption, words=words)))
        yield captions
