"""Load models behind the page, and show how that is going."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from html import escape

import gradio as gr
from PIL import Image

from core import Steering, StudioError, load
from core.models.captioner import Captioner
from core.models.registry import find_checkpoint
from core.progress import work_in_progress
from core.sight import Sight, look_at


class Lazy[Model]:
    """Loads on the first call, while other callers wait. After a failure, the next call tries again."""

    def __init__(self, loader: Callable[[], Model]) -> None:
        self._loader, self._lock = loader, threading.Lock()
        self._model: Model | None = None

    def __call__(self) -> Model:
        with self._lock:
            if self._model is None:
                self._model = self._loader()
            return self._model


class Models:
    def __init__(self, name: str, device: str) -> None:
        self.styles: list[str] = find_checkpoint(name).settings["styles"]  # a mistyped name fails here, not in the page
        self.name, self._device = name, device
        self.captioner: Lazy[Captioner] = Lazy(lambda: load(name, device))
        self.settled = threading.Event()
        self.problem = ""

    def sight(self, photo: Image.Image) -> Sight:
        return look_at(photo, self._device)

    def judged(self, judge: str, photo: Image.Image, captions: list[str]) -> dict[str, float]:
        from core.judge.judge import Judge
        from core.metrics.trial import Trial

        trial = Trial(captions, [()] * len(captions), [photo] * len(captions), device=self._device)
        return dict(zip(captions, Judge.named(judge)(trial).tolist(), strict=True)) if captions else {}

    def load_in_background(self) -> None:
        threading.Thread(target=self._warm, daemon=True).start()

    def _warm(self) -> None:
        blank = Image.new("RGB", (8, 8))
        try:
            self.captioner().caption(blank)
            self.sight(blank).ground("a")
            self.sight(blank).labels()
            self.captioner().check(Steering(["dog"], "DET ADJ NOUN VERB"))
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
