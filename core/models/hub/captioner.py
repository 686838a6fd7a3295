"""The captioner for `hf:` models. They search with transformers' `generate`, which all of them have."""

from collections.abc import Iterator, Sequence
from threading import Lock
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModelForImageTextToText, AutoProcessor, AutoTokenizer, ProcessorMixin

from core.caption import Caption
from core.controls import Decoding
from core.errors import ControlError, StudioError
from core.models.captioner import Captioner
from core.models.hub.vocabulary import HubVocabulary
from core.models.order import Order
from core.models.sources import HubSource
from core.search import Hypothesis

CHAT_PROMPT = "Write a short caption for this photo."
MAX_PROMPT_CHARACTERS = 2000
_one_at_a_time = Lock()  # `generate` samples from torch's global seed


class HubCaptioner(Captioner):
    def __init__(self, source: HubSource, prompt: str | None, device: str) -> None:
        self._prompt, name, place = (prompt or "").strip(), source.name, source.place
        if len(self._prompt) > MAX_PROMPT_CHARACTERS:
            raise ControlError(f"The prompt is over the limit of {MAX_PROMPT_CHARACTERS:,} characters")
        safely = {"revision": source.revision, "trust_remote_code": False}
        try:
            precision = "float32" if device == "cpu" else "auto"
            self._model = AutoModelForImageTextToText.from_pretrained(place, dtype=precision, **safely)
            self._processor = AutoProcessor.from_pretrained(place, **safely)
            if not isinstance(self._processor, ProcessorMixin):  # older models keep the two halves apart
                self._processor = AutoImageProcessor.from_pretrained(place, **safely)
            self._tokenizer = AutoTokenizer.from_pretrained(place, **safely)
        except Exception as error:  # each architecture fails in its own way
            raise StudioError(f"Could not load {name}: {_cause(error)}") from error
        super().__init__(name, source.entry, HubVocabulary(self._tokenizer), device)
        self._model.to(device)
        self.batch_size = 1
        if self._prompt and not self._reads_text():
            raise ControlError(f"{name} takes no prompt")

    def encode(self, photo: Image.Image, remember: bool = False) -> np.ndarray:
        return np.asarray(photo)

    def write(self, orders: Sequence[Order], decoding: Decoding) -> Iterator[list[Caption]]:
        yield [self.as_caption(self._generate(Image.fromarray(order.features), decoding), order) for order in orders]

    def _reads_text(self) -> bool:
        """Some processors take text only as the labels for training."""
        if not isinstance(self._processor, ProcessorMixin):
            return False
        return not {"input_ids", "decoder_input_ids"}.isdisjoint(self._inputs(Image.new("RGB", (64, 64))))

    def _inputs(self, photo: Image.Image) -> Any:
        text = self._prompt
        if getattr(self._processor, "chat_template", None):
            request = [{"type": "image"}, {"type": "text", "text": text or CHAT_PROMPT}]
            text = self._processor.apply_chat_template(
                [{"role": "user", "content": request}], add_generation_prompt=True
            )
        return self._processor(images=photo, return_tensors="pt", **{"text": text} if text else {})

    def _generate(self, photo: Image.Image, decoding: Decoding) -> Hypothesis:
        """Only the new tokens, so a prompt is never echoed."""
        try:
            with _one_at_a_time, torch.random.fork_rng(devices=[]):
                torch.manual_seed(decoding.seed)
                inputs = self._inputs(photo).to(self.device, self._model.dtype)
                written = self._model.generate(**inputs, **_search_settings(decoding))
        except Exception as error:
            raise StudioError(f"{self.name} could not caption the photo: {_cause(error)}") from error
        steps = torch.stack(written.logits)
        rows = written.beam_indices[0] if "beam_indices" in written else torch.zeros(len(steps), dtype=torch.long)
        rows = rows[rows >= 0]
        tokens = written.sequences[0, -len(rows) :]
        log_probs = steps[range(len(rows)), rows].log_softmax(dim=1)[range(len(rows)), tokens].tolist()
        markup = set(self._tokenizer.all_special_ids)
        kept = [(token, own) for token, own in zip(tokens.tolist(), log_probs, strict=True) if token not in markup]
        finished = len(tokens) < decoding.max_tokens or int(tokens[-1]) in markup
        return Hypothesis(tuple(token for token, _ in kept), tuple(own for _, own in kept), finished=finished)


def _search_settings(decoding: Decoding) -> dict[str, Any]:
    settings = {
        "max_new_tokens": decoding.max_tokens,
        "min_new_tokens": 1,
        "no_repeat_ngram_size": 3 * decoding.block_repeats,
        "do_sample": decoding.temperature > 0,
        "num_beams": 1 if decoding.temperature else decoding.beams,
        "return_dict_in_generate": True,
        "output_logits": True,
    }
    if decoding.temperature:
        return settings | {"temperature": float(decoding.temperature), "top_p": float(decoding.top_p), "top_k": 0}
    return settings | ({"length_penalty": decoding.length_penalty} if decoding.beams > 1 else {})


def _cause(error: Exception) -> str:
    """Its first line. The rest can list every architecture."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
