"""Make a study or a review from a page, with progress and a way to cancel."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import gradio as gr

from annotations.database import Database
from annotations.errors import StudyError
from annotations.study import study_names
from app.studies.creating import Draft, Request
from app.web.loading import Models
from app.web.notices import PRIVATE, explained, notice
from core import load

type Values = dict[Any, Any]
"""What each of a form's fields holds."""


@dataclass
class Job:
    """One visitor's long work. Gradio cannot stop a running function, so it looks here between photos."""

    cancelled: bool = False

    def cancel(self) -> None:
        self.cancelled = True

    def track(self, steps: Iterator, total: int, description: str) -> Iterator:
        progress = gr.Progress()
        progress((0, total), description, unit="photos")
        for done, step in enumerate(steps, 1):
            if self.cancelled:
                raise StudyError("Cancelled. No study or review was changed")
            progress((done, total), description, unit="photos")
            yield step


class Maker:
    def __init__(self, database: Database, models: Models | None) -> None:
        self._database, self._models, self._job = database, models, gr.State(Job())
        self.made = gr.State("")
        """The name of what was made last."""

    def unused_name(self, stem: str) -> str:
        with self._database.reading() as connection:
            taken = study_names(connection)
        return numbered(stem, taken)

    def create(self, name: str, request: Request, job: Job) -> list[str]:
        draft = Draft(request)
        draft.create(self._database, name, self._models.captioner if self._models else cache(load), job.track)
        return [f"Made {name.strip()}. Send its link, on the Studies tab, to your raters.", *draft.preview()]

    def wire(self, button: Any, fields: set[Any], action: Callable[[Values, Job], tuple[str, list[str]]]) -> Any:
        """`action` returns the name of what it made, and what to tell the owner. The event returned follows it."""
        job, made = self._job, self.made
        cancel, outcome = gr.Button("Cancel", size="md", visible=False), gr.HTML(elem_classes="outcome")

        def run(values: Values) -> Values:
            values[job].cancelled = False
            name, lines = action(values, values[job])
            return {made: name.strip(), outcome: notice(lines)}

        cancel.click(Job.cancel, job, **PRIVATE)
        begun = button.click(
            lambda: (gr.update(visible=True), "", notice(["Working…"])), None, [cancel, made, outcome], **PRIVATE
        )
        options = PRIVATE | {"show_progress": "full", "show_progress_on": outcome}
        done = begun.then(explained(run, outcome), {job, *fields}, [made, outcome], **options)
        return done.then(lambda: gr.update(visible=False), None, cancel, **PRIVATE)


def numbered(stem: str, taken: Container[str]) -> str:
    return next(name for number in count(1) if (name := stem if number == 1 else f"{stem} {number}") not in taken)


def typed_folder(text: str) -> list[Path]:
    """One, or none. Windows copies a path with quotation marks."""
    return [Path(folder).expanduser()] if (folder := text.strip().strip('"')) else []
