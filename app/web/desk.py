"""One visitor's photo, controls and sentence, and what can be done with them. Nothing here knows Gradio."""

import threading
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from PIL import Image

from annotations.database import Database
from annotations.design import Credit
from annotations.quick import rate_quickly
from app.studies.keeping import keep_photo
from app.web.downloads import figure_file, json_file, preview_url
from app.web.loading import Models
from app.web.steering import changed
from app.web.uploads import decoded, one_decode_at_a_time
from app.web.widgets import Message
from core import Caption, Decoding, Steering, StudioError
from core.grounding.grounder import as_caption
from core.models.catalogue import ModelEntry
from core.models.registry import describe
from core.sight import Detection

_MORE_CAPTIONS = 5
_one_change_at_a_time = threading.Lock()


@dataclass
class Photo:
    path: Path
    preview: str = ""
    detections: list[Detection] | None = None
    plain: Caption | None = None
    shapes: list[Caption] = field(default_factory=list)
    others: list[Caption] = field(default_factory=list)
    judged: dict[str, float] = field(default_factory=dict)
    """The scores of `others`, where a judge has ranked them."""

    def load(self) -> Image.Image:
        return decoded(self.path)


@dataclass
class Work:
    photo: Photo
    caption: Caption | None = None
    state: str = "writing"
    score: float | None = None


class Desk:
    """Each new sentence replaces `work`. An action that finds its own work replaced has been overtaken, and stops."""

    def __init__(self, model: ModelEntry) -> None:
        self.model = model
        self.work: Work | None = None
        self.steering = Steering()

    def view(self) -> Message:
        if (work := self.work) is None:
            return {}
        photo = work.photo
        return {
            "photo": photo.preview,
            "caption": work.caption and work.caption.to_dict(),
            "state": work.state,
            "abilities": self.model.abilities,
            "styles": self.model.styles,
            "shows": self.model.shows,
            "score": work.score,
            "steering": self.steering.to_dict(),
            "plain": photo.plain and photo.plain.text,
            "detections": photo.detections and [asdict(detection) for detection in photo.detections],
            "shapes": [caption.summary() for caption in photo.shapes],
            "others": [caption.summary() for caption in photo.others],
            "judged": photo.judged,
        }

    def open(self, path: Path) -> None:
        """Guiding objects belong to one photo. The other controls carry over."""
        photo = Photo(path)
        photo.preview = preview_url(photo.load())
        self.work, self.steering = Work(photo), replace(self.steering, objects=())

    def switch(self, model: str) -> None:
        """Controls and offers belong to one model."""
        self.model, self.steering = describe(model), Steering()
        if self.work:
            self.work = Work(replace(self.work.photo, plain=None, shapes=[], others=[], judged={}))

    def steer(self, models: Models, control: str, value: str) -> None:
        captioner = models.captioner(self.model.name)
        with _one_change_at_a_time:
            steering = changed(self.steering, control, value)
            captioner.check(steering)
            self.steering = steering

    def write(self, models: Models, decoding: Decoding) -> Iterator[Message]:
        work = self.work = Work(self._current().photo)
        steering = self.steering
        yield self.view()
        try:
            for draft in models.captioner(self.model.name).stream(work.photo.load(), steering, decoding):
                if self.work is not work:
                    yield self.view()  # Gradio ends by repeating the last message, which must not be the stale one
                    return
                work.caption = draft
                yield self.view()
        except StudioError:
            work.caption, work.state = None, "done"
            raise
        work.state = "grounding"
        if steering == Steering():
            work.photo.plain = work.caption
        yield self.view()

    def type(self, sentence: str) -> None:
        work, typed = self._current(), as_caption(sentence)
        # The model's own sentence, unchanged, keeps its attention.
        kept = work.caption if work.caption and work.caption.text == typed.text and work.state != "writing" else typed
        self.work = Work(work.photo, kept, "grounding")

    def finish(self, models: Models) -> Iterator[Message]:
        """What can wait until the sentence is on the page."""
        work = self.work
        if work is None or work.caption is None or work.state != "grounding":
            return
        photo = work.photo
        try:
            if photo.plain is None and work.caption.steering != Steering():
                photo.plain = models.captioner(self.model.name).caption(photo.load())
            work.caption = models.sight(photo.load()).ground(work.caption)
        finally:
            work.state = "done"
        yield self.view()
        if photo.detections is None and self._current().photo is photo:
            photo.detections = models.sight(photo.load()).detections
            yield self.view()

    def offer(self, models: Models, kind: str, decoding: Decoding, judge: str | None) -> None:
        photo, captioner = self._current().photo, models.captioner(self.model.name)
        if kind == "shapes":
            photo.shapes = captioner.suggest_templates(photo.load())
            return
        if kind == "objects":
            others = captioner.caption_each_object(photo.load(), replace(self.steering, objects=()), decoding)
        else:
            others = captioner.captions(photo.load(), _MORE_CAPTIONS, self.steering, decoding)
        judged = models.judged(judge, photo.load(), [caption.text for caption in others]) if judge else {}
        photo.others, photo.judged = sorted(others, key=lambda caption: -judged.get(caption.text, 0)), judged

    def choose(self, summary: Message) -> None:
        """Show a caption that was on offer, with the controls that made it."""
        photo = self._current().photo
        for caption in photo.others:
            if caption.summary() == summary:
                self.work, self.steering = Work(photo, caption, "grounding"), caption.steering

    def rate(self, database: Database, sentence: str, score: float) -> None:
        work = self._current()
        if (caption := work.caption) is None or caption.text != sentence or work.state == "writing":
            raise StudioError("The caption changed before the rating arrived, so it was not saved")
        with one_decode_at_a_time:
            photo = keep_photo(work.photo.path.name, work.photo.path)
        steering = caption.steering.to_dict() or None
        rate_quickly(database, photo, Credit(caption.model or "typed", sentence, not caption.model, steering), score)
        work.score = score

    def file(self, kind: str) -> Message:
        work = self._current()
        if work.caption is None:
            raise StudioError("There is no caption yet")
        if kind == "json":
            return json_file(work.photo.path, work.caption)
        return figure_file(
            work.photo.path, work.photo.load(), work.caption, "grounding" if kind == "grounding" else "attention"
        )

    def _current(self) -> Work:
        if self.work is None:
            raise StudioError("Choose a photo first")
        return self.work
