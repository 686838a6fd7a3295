"""The interface that every model has."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import batched
from pathlib import Path

import numpy as np
from PIL import Image

from core.caption import Caption, Word
from core.controls import Decoding, Steering, led_words
from core.errors import ControlError, PhotoError
from core.images import PhotoSource, load_photo
from core.images.ahead import load_ahead
from core.models import variety
from core.models.catalogue import ModelEntry
from core.models.constraints import RuleMaker
from core.models.order import Order
from core.search import Hypothesis
from core.search.vocabulary import Vocabulary, word_spans
from core.sight import look_at


class Captioner(ABC):
    """Safe to share between threads. The last few photos are remembered, so steering one again does not encode it."""

    styles: Sequence[str] = ()
    templates: Sequence[str] = ()
    """Common ones, commonest first."""

    def __init__(self, name: str, entry: ModelEntry, vocabulary: Vocabulary, device: str) -> None:
        self.name, self.entry, self.device = name, entry, device
        self.batch_size = 4 if device == "cpu" else 32
        self.vocabulary, self.rules = vocabulary, lru_cache(maxsize=64)(RuleMaker(vocabulary))

    @abstractmethod
    def encode(self, photo: Image.Image, remember: bool = False) -> np.ndarray:
        """All that `write` needs of an upright RGB photo."""

    @abstractmethod
    def write(self, orders: Sequence[Order], decoding: Decoding) -> Iterator[list[Caption]]:
        """Successive drafts for a batch. The last is the result."""

    def encode_together(self, photos: Sequence[Image.Image]) -> Iterable[np.ndarray]:
        return map(self.encode, photos)

    def encode_files(self, photos: Sequence[Path]) -> Iterable[np.ndarray]:
        """`encode`, for a dataset's photos, whose features may be in the cache."""
        return map(self.encode, map(load_photo, photos))

    def check(self, steering: Steering) -> None:
        """Refuse controls that the model cannot honour."""
        self._check_abilities(steering.abilities_needed())
        if steering.style and steering.style not in self.styles:
            choices = f"Choose from: {', '.join(self.styles)}" if self.styles else f"{self.name} was trained on none"
            raise ControlError(f"Unknown style {steering.style[:30]!r}. {choices}")
        self.check_wording(steering)

    def check_wording(self, steering: Steering) -> None:
        self.rules(steering)

    def caption(
        self, photo: PhotoSource, steering: Steering | None = None, decoding: Decoding | None = None
    ) -> Caption:
        return self.write_together([self.order(photo, steering)], decoding)[0]

    def caption_all(
        self, photos: Iterable[PhotoSource], steering: Steering | None = None, decoding: Decoding | None = None
    ) -> Iterator[Caption]:
        """A caption for each photo, in order. Photos are read as they are needed, so there can be any number."""
        self.check(steering or Steering())
        return self.write_in_batches(self.orders(map(_raising, load_ahead(photos)), steering or Steering()), decoding)

    def stream(
        self, photo: PhotoSource, steering: Steering | None = None, decoding: Decoding | None = None
    ) -> Iterator[Caption]:
        """The caption as it is written. A later draft may revise earlier words; the last is what `caption` returns."""
        for (draft,) in self.write([self.order(photo, steering)], decoding or Decoding()):
            yield replace(draft, truncated=False)
        if draft.truncated:
            yield draft

    def captions(
        self, photo: PhotoSource, count: int, steering: Steering | None = None, decoding: Decoding | None = None
    ) -> list[Caption]:
        """Different captions of one photo. All obey `steering`, and the first is what `caption` returns."""
        variety.check_count(count)
        if count > 1 and "objects" not in self.entry.abilities:
            raise ControlError(f"{self.name} writes one caption of a photo: different ones come from steering it")
        pixels = load_photo(photo)
        objects = look_at(pixels, self.device).labels() if count > 1 else []
        return variety.varied_captions(self, self.order(pixels, steering), count, objects, decoding or Decoding())

    def caption_each_object(
        self, photo: PhotoSource, steering: Steering | None = None, decoding: Decoding | None = None
    ) -> list[Caption]:
        """A caption guided by each kind of object that the detector finds and the model can name, if there is any."""
        self._check_abilities(["objects"])
        if steering and steering.objects:
            raise ControlError("A caption for each object picks its own guiding objects. Drop yours, or ask for one")
        pixels = load_photo(photo)
        ways = [{"objects": [label]} for label in look_at(pixels, self.device).labels()]
        return self.write_together([*variety.feasible(self, self.order(pixels, steering), ways)], decoding)

    def suggest_templates(self, photo: PhotoSource, count: int = 5) -> list[Caption]:
        """An example of each of the common templates that suit the photo best."""
        variety.check_count(count)
        return variety.suited_templates(self, self.order(photo), count)

    def attend(self, photo: PhotoSource, sentence: str) -> Caption:
        """Lead the model through a sentence: where it looks at each word, and how likely it finds it."""
        if "attention" not in self.entry.abilities:
            raise ControlError(f"{self.name} has no attention to show")
        return self.follow([self.order(photo)], [led_words(sentence)])[0]

    def follow(self, orders: Sequence[Order], sentences: Sequence[Sequence[str]]) -> list[Caption]:
        """`attend`, for a batch. A model with attention has to have it."""
        raise NotImplementedError

    def runners_up(self, order: Order, decoding: Decoding) -> list[Caption]:
        """The captions that finish in one search, where the model can give them."""
        return []

    def order(self, photo: PhotoSource, steering: Steering | None = None) -> Order:
        steering = steering or Steering()
        self.check(steering)
        pixels = load_photo(photo)
        return self._order(pixels, self.encode(pixels, remember=True), steering)

    def orders(self, photos: Iterable[Image.Image], steering: Steering) -> Iterator[Order]:
        """For any number of photos from `load_photo`. None is remembered, and a GPU encodes them in batches."""
        for batch in batched(photos, 1 if self.device == "cpu" else self.batch_size, strict=False):
            for photo, features in zip(batch, self.encode_together(batch), strict=True):
                yield self._order(photo, features, steering)

    def write_together(self, orders: Sequence[Order], decoding: Decoding | None = None) -> list[Caption]:
        for order in orders:
            self.check(order.steering)
        return deque(self.write(orders, decoding or Decoding()), maxlen=1)[0] if orders else []

    def write_in_batches(self, orders: Iterable[Order], decoding: Decoding | None = None) -> Iterator[Caption]:
        for batch in batched(orders, self.batch_size, strict=False):
            yield from self.write_together(batch, decoding)

    def as_caption(self, hypothesis: Hypothesis, order: Order) -> Caption:
        words: list[Word] = []
        for index, (text, span) in enumerate(word_spans(self.vocabulary, hypothesis.tokens)):
            heat = np.sum(hypothesis.attention[span], axis=0) if hypothesis.attention else None
            probability = math.exp(sum(hypothesis.token_log_probs[span]))
            shown = text if words else text[0].upper() + text[1:]
            tag = order.steering.tags[index] if order.steering.tags else None
            words.append(Word(shown, probability, None if heat is None else heat / heat.sum(), tag=tag))
        return Caption(tuple(words), self.name, not hypothesis.finished, order.steering, order.unseen)

    def _order(self, photo: Image.Image, features: np.ndarray, steering: Steering) -> Order:
        unseen = look_at(photo, self.device).unseen(steering.objects) if steering.objects else ()
        if steering.only_if_seen:
            steering = replace(steering, objects=[phrase for phrase in steering.objects if phrase not in unseen])
        return Order(features, steering, unseen)

    def _check_abilities(self, needed: Sequence[str]) -> None:
        if missing := [ability for ability in needed if ability not in self.entry.abilities]:
            raise ControlError(f"{self.name} cannot be steered by {' or '.join(missing)}")


def _raising(photo: Image.Image | PhotoError) -> Image.Image:
    if isinstance(photo, PhotoError):
        raise photo
    return photo
