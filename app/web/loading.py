"""Load models behind the page, and show how that is going."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import suppress
from html import escape

import gradio as gr
from cachetools import cached
from PIL import Image

from core import ControlError, Steering, StudioError, load
from core.models.captioner import Captioner
from core.models.catalogue import catalogue
from core.models.registry import describe, find_model, list_models
from core.progress import work_in_progress
from core.sight import Sight, look_at

_BLANK = Image.new("RGB", (8, 8))


class Models:
    def __init__(self, name: str, device: str, prompt: str | None = None) -> None:
        """`name` is the model that the page opens on, and `prompt` is for it alone."""
        self.entry = describe(name)  # a mistyped name fails here, not in the page
        self.name, self.device, self._prompt = name, device, prompt
        self._loaded_once = cached({}, condition=threading.Condition())(self._load)
        self.settled = threading.Event()
        self.problem = ""

    def offered(self, own_too: bool = True) -> list[str]:
        entries = list_models() if own_too else catalogue().values()
        return list(dict.fromkeys([self.name, *(entry.name for entry in entries)]))

    def captioner(self, name: str | None = None) -> Captioner:
        """Loads on the first call, while other callers wait. After a failure, the next call tries again."""
        name = name or self.name
        return self._loaded_once(name, None if name in catalogue() else find_model(name).weights_id)

    def _load(self, name: str, weights: str | None) -> Captioner:
        captioner = load(name, self.device, self._prompt if name == self.name else None)
        captioner.encode(_BLANK)  # starts its encoders, or the first photo's time would count that
        return captioner

    def sight(self, photo: Image.Image) -> Sight:
        return look_at(photo, self.device)

    def judged(self, judge: str, photo: Image.Image, captions: list[str]) -> dict[str, float]:
        from core.judge.judge import Judge
        from core.metrics.trial import Trial

        trial = Trial(captions, [()] * len(captions), [photo] * len(captions), device=self.device)
        return dict(zip(captions, Judge.named(judge)(trial).tolist(), strict=True)) if captions else {}

    def load_in_background(self) -> None:
        threading.Thread(target=self._warm_or_note, daemon=True).start()

    def warm(self) -> None:
        """What the Caption tab needs."""
        self.captioner().caption(_BLANK)
        self.sight(_BLANK).ground("a")
        self.sight(_BLANK).labels()
        with suppress(ControlError):
            self.captioner().check(Steering(["dog"], "DET ADJ NOUN VERB"))

    def _warm_or_note(self) -> None:
        try:
            self.warm()
        except StudioError as error:
            self.problem = str(error)
        finally:
            self.settled.set()


def loading_banner(page: gr.Blocks, models: Models) -> None:
    banner = gr.HTML(elem_id="loading")

    async def follow() -> AsyncIterator[str]:
        while not models.settled.is_set():
            description, share = (work_in_progress() or [("Loading the models", None)])[-1]
            amount, percent = ("", "") if share is None else (f'value="{share:.3f}"', f" {share:.0%}")
            yield f'<label role="status">{escape(description)}{percent} <progress {amount}></progress></label>'
            await asyncio.sleep(0.4)
        yield models.problem and f'<p role="alert">{escape(models.problem)}</p>'

    page.load(follow, outputs=banner, show_progress="hidden", concurrency_limit=None, api_visibility="private")
