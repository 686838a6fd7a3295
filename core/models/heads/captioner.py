"""The captioner for the papers' heads. A paper that searches in a way of its own extends it."""

import math
import pkgutil
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.utils import parametrize

from core.caption import Caption, Word
from core.checkpoints import Checkpoint
from core.controls import Decoding, Steering
from core.encoders.cache import as_cached
from core.models.captioner import Captioner
from core.models.catalogue import ModelEntry
from core.models.heads.basis import OWN_EMBEDDINGS, basis_of
from core.models.heads.evidence import SHOWN, Evidence
from core.models.heads.head import Head, Memory, Size, Trace, at, padded
from core.models.heads.stepper import HeadStepper
from core.models.heads.store import stored_views
from core.models.heads.views import Viewer
from core.models.heads.words import LINE_BREAK, UNKNOWN, WordVocabulary
from core.models.order import Order
from core.search import Hypothesis, Stepper, search
from core.search.rules import Rules
from core.search.vocabulary import word_spans


class HeadCaptioner(Captioner):
    vocabulary: WordVocabulary

    def __init__(self, name: str, entry: ModelEntry, checkpoint: Checkpoint, device: str) -> None:
        basis = basis_of(checkpoint)
        super().__init__(name, entry, basis.vocabulary, device)
        self.head: Head = pkgutil.resolve_name(entry.definition).head(basis, Size(**checkpoint.settings["size"]))
        self.head.load_state_dict(head_weights(checkpoint))
        for layer in [*filter(parametrize.is_parametrized, self.head.modules())]:  # or each step would normalise it
            parametrize.remove_parametrizations(layer, "weight")
        self.head.to(device).eval().requires_grad_(False)
        self.templates, self.styles = basis.templates, self.head.styles
        self.viewer = Viewer(basis, self.head.views, device)
        self.batch_size = 32

    def encode(self, photo: Image.Image, remember: bool = False) -> np.ndarray:
        return self.viewer(*(as_cached(encoder(photo, remember)) for encoder in self.viewer.encoders))

    def encode_files(self, photos: Sequence[Path]) -> np.ndarray:
        return stored_views(self.viewer, photos)

    def check_wording(self, steering: Steering) -> None:
        self.rules(self._styled(steering))

    def write(self, orders: Sequence[Order], decoding: Decoding) -> Iterator[list[Caption]]:
        """A head is too quick for drafts to be of use, so there is only the result."""
        yield self.write_from(self.remember(orders), orders, decoding)

    def write_from(self, memory: Memory, orders: Sequence[Order], decoding: Decoding) -> list[Caption]:
        best = self.best(memory, decoding, [self.rules(self._styled(own.steering)) for own in orders])
        trace = self.head.explain(memory, padded([hypothesis.tokens for hypothesis in best], self.device)[0])
        return self.explained(best, orders, memory | trace)

    def best(self, memory: Memory, decoding: Decoding, rules: Sequence[Rules]) -> list[Hypothesis]:
        return best_hypotheses(self.head, memory, decoding, rules)

    def follow(self, orders: Sequence[Order], sentences: Sequence[Sequence[str]]) -> list[Caption]:
        spelled = [[self.vocabulary.encode(word) or [UNKNOWN] for word in words] for words in sentences]
        memory, tokens = self.remember(orders), padded([[*chain(*words)] for words in spelled], self.device)[0]
        trace, captions = self.head.explain(memory, tokens), []
        for row, evidence in enumerate(self._evidence(orders, trace)):
            log_probs = self.led_log_probs(at(trace, row), tokens[row])
            words = []
            for text, own, stop in zip(sentences[row], spelled[row], accumulate(map(len, spelled[row])), strict=True):
                probability = (
                    math.exp(sum(log_probs[stop - len(own) : stop])) if log_probs and UNKNOWN not in own else None
                )
                words.append(evidence.on_word(Word(text, probability, gap=self.vocabulary.gap), stop - len(own)))
            captions.append(Caption(tuple(words), self.name))
        return captions

    def led_log_probs(self, trace: Trace, tokens: Tensor) -> list[float] | None:
        return self.head.log_probs(trace).gather(1, tokens[:, None])[:, 0].tolist()

    def stepper(self, orders: Sequence[Order]) -> Stepper:
        return HeadStepper(self.head, self.remember(orders))

    def remember(self, orders: Sequence[Order]) -> Memory:
        memory = self.head.remember(np.stack([order.features for order in orders]))
        return self.head.steer(memory, [self._styled(order.steering) for order in orders])

    def explained(self, best: Sequence[Hypothesis], orders: Sequence[Order], trace: Trace) -> list[Caption]:
        captions = []
        for hypothesis, order, evidence in zip(best, orders, self._evidence(orders, trace), strict=True):
            caption = self.as_caption(hypothesis, order)
            words: list[Word] = []
            for word, (_, span) in zip(caption.words, word_spans(self.vocabulary, hypothesis.tokens), strict=True):
                breaks = words and hypothesis.tokens[span.start - 1] == self.vocabulary.line_break
                gap = LINE_BREAK if breaks else self.vocabulary.gap
                words.append(evidence.on_word(replace(word, gap=gap), span.start))
            captions.append(evidence.on_caption(replace(caption, words=tuple(words))))
        return captions

    def _evidence(self, orders: Sequence[Order], trace: Trace) -> Iterator[Evidence]:
        found = {name: trace[name].cpu().numpy() for name in SHOWN if name in trace}
        for row, order in enumerate(orders):
            own = {name: values[row] for name, values in found.items()}
            yield Evidence(own, order.features, self.head.places, self.vocabulary)

    def _styled(self, steering: Steering) -> Steering:
        """Unsteered, a head with styles takes its first."""
        return replace(steering, style=self.styles[0]) if self.styles and not steering.style else steering


def head_weights(checkpoint: Checkpoint) -> dict[str, Tensor]:
    return {name: torch.from_numpy(values) for name, values in checkpoint.weights.items() if name != OWN_EMBEDDINGS}


def best_hypotheses(head: Head, memory: Memory, decoding: Decoding, rules: Sequence[Rules]) -> list[Hypothesis]:
    return searched(HeadStepper(head, memory), decoding, rules)


def searched(stepper: Stepper, decoding: Decoding, rules: Sequence[Rules]) -> list[Hypothesis]:
    """The result, without the drafts."""
    return deque(search(stepper, decoding, rules), maxlen=1)[0]
