"""One visitor's photo through several models. Nothing here knows Gradio."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from markdown_it import MarkdownIt

from app.web.downloads import preview_url
from app.web.loading import Models
from app.web.uploads import decoded
from app.web.widgets import Message
from core import StudioError
from core.controls import led_words
from core.models.registry import find_model

_SECONDS_TO_FIRST_MESSAGE = 0.4
_markdown = MarkdownIt("zero").enable(["table", "fence", "heading", "list", "backticks", "emphasis", "newline"])


class Bench:
    """Each request replaces `_chosen`. One that finds its own list replaced has been overtaken, and stops."""

    def __init__(self) -> None:
        self.photo: Path | None = None
        self._preview = self._sentence = ""
        self._chosen: list[str] = []
        self._results: dict[str, Message] = {}

    def view(self) -> Message:
        waiting = [self._results.get(name, {"name": name}) for name in self._chosen]
        return {"photo": self._preview, "sentence": self._sentence, "results": waiting}

    def open(self, path: Path) -> None:
        self._preview = preview_url(decoded(path))
        self.photo, self._results, self._chosen = path, {}, list(self._chosen)

    def lead(self, sentence: str) -> None:
        """Models with attention follow this sentence. With none, they write their own."""
        self._sentence = " ".join(led_words(sentence)) if sentence.strip() else ""
        self._results, self._chosen = {}, list(self._chosen)

    def compare(self, models: Models, names: Sequence[str]) -> Iterator[Message]:
        """A model that has captioned this photo is not run again."""
        chosen = self._chosen = list(names)
        photo, sentence, results = self.photo, self._sentence, self._results
        yield self.view()
        started, due = time.monotonic(), _SECONDS_TO_FIRST_MESSAGE
        for name in chosen:
            if photo and self._chosen is chosen and "caption" not in results.get(name, ()):
                results[name] = {"name": name} | _result(models, name, photo, sentence)
                if (elapsed := time.monotonic() - started) > due:
                    yield self.view()
                    due = 1.5 * elapsed  # a message holds every map so far, so a steady pace would cost ever more
        yield self.view()  # Gradio ends by repeating the last message, which must not be a stale one


def _result(models: Models, name: str, photo: Path, sentence: str) -> Message:
    try:
        captioner, pixels = models.captioner(name), decoded(photo)
        started = time.perf_counter()
        order = captioner.order(pixels)
        looked = time.perf_counter()
        is_led = sentence and "attention" in captioner.entry.abilities
        (caption,) = captioner.follow([order], [sentence.split()]) if is_led else captioner.write_together([order])
    except StudioError as error:
        return {"error": str(error)}
    times = {"looking": looked - started, "writing": time.perf_counter() - looked}
    about = {key: getattr(captioner.entry, key) for key in ("year", "summary", "shows")}
    return about | times | {"caption": caption.to_dict(), "card": _markdown.render(find_model(name).card)}
