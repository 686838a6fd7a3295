"""All that a rater can do, and all that they are told. Nothing returned here names a system or another rater."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Row

from annotations import pool
from annotations.answers import Answer, store_answer, stored_answer
from annotations.database import Database
from annotations.errors import AccessError, StudyError
from annotations.links import Link, follow_link
from annotations.photos import photo_file
from annotations.raters import new_rater
from annotations.schema import State, assignments, items, photos, raters
from annotations.study import Study, checked_name
from annotations.tasks import Kind
from annotations.writing_rules import RULES, Verdict, check_caption

type View = dict[str, Any]
"""Ready for JSON."""

_HAND = 2  # the item on screen, and the next, whose photo loads meanwhile


@dataclass(frozen=True)
class Sitting:
    database: Database
    token: str
    """Of the link."""
    secret: str
    """Of the browser."""

    def welcome(self) -> View:
        """The task, and who the rater is if they have joined."""
        with self._opened(write=False) as (study, link):
            task, rater = study.task, study.find(raters, secret=self.secret)
            questions = [
                {"question": criterion.question, "choices": [choice._asdict() for choice in task.choices(criterion)]}
                for criterion in task.criteria
            ]
            return {
                "kind": task.kind,
                "instructions": task.instructions,
                "questions": questions,
                "mark_words": task.mark_words,
                "language": "ja" if task.rules == "japanese" else "en",
                "rules": [{"rule": rule.text, "heuristic": rule.heuristic} for rule in RULES.get(task.rules, ())],
                "consent": link.crowd and link.crowd.consent,
                "name": rater and rater.name,
            }

    def join(self, name: str, consents: bool = False) -> View:
        """A name belongs to the first browser that gave it, so that typing it shows nobody its answers."""
        name = checked_name(name, "A rater")
        with self._opened(write=True) as (study, link):
            if link.crowd and not consents:
                raise StudyError("You need to agree to the terms before you take part")
            if not study.find(raters, secret=self.secret):
                if name.casefold() in map(str.casefold, study.run(study.select(raters.c.name)).scalars()):
                    raise StudyError(
                        f"“{name}” has already started in another browser. Go on there, or ask the study's owner "
                        "for your personal link. If that is someone else, choose another name"
                    )
                consented_at = time.time() if link.crowd else None
                study.add(raters, **new_rater(name), secret=self.secret, link_id=link.id, consented_at=consented_at)
            return self._next(study, link)

    def current(self) -> View:
        with self._opened(write=True) as (study, link):
            return self._next(study, link)

    def answer(self, assignment_id: int, answer: Answer) -> View:
        """Store the answer, and return what comes next. It is on disk when this returns."""
        with self._opened(write=True) as (study, link):
            rater = self._rater(study)
            assignment = self._own(study, rater, assignment_id)
            if assignment.state == State.QUEUED or rater.excluded:
                raise AccessError("That item is not open to you. Reload the page")
            store_answer(study, assignment, answer)
            return self._next(study, link)

    def previous(self, before: int | None) -> View:
        """The last item that the rater answered or skipped, or the one before the given one, with their answer."""
        with self._opened(write=False) as (study, link):
            rater = self._rater(study)
            past = study.select(assignments).filter_by(rater_id=rater.id)
            past = past.where(assignments.c.state.in_((State.ANSWERED, State.SKIPPED)))
            past = past if before is None else past.where(assignments.c.id < before)
            if rater.excluded or not (assignment := study.run(past.order_by(assignments.c.id.desc()).limit(1)).first()):
                raise StudyError("There is no earlier item")
            item = _item(study, assignment) | {"answer": asdict(stored_answer(study, assignment))}
            return _progress(study, link, rater) | {"item": item}

    def photo(self, assignment_id: int, digest: str) -> Path:
        with self._opened(write=False) as (study, _):
            if _shown(study, self._own(study, self._rater(study), assignment_id)).digest != digest:
                raise AccessError("That is not the item's photo")
            return photo_file(digest)

    def check(self, caption: str) -> list[Verdict]:
        with self._opened(write=False) as (study, _):
            return check_caption(study.task.rules, caption) if study.task.kind == Kind.WRITING else []

    @contextmanager
    def _opened(self, write: bool) -> Iterator[tuple[Study, Link]]:
        with self.database.writing() if write else self.database.reading() as connection:
            yield follow_link(connection, self.token, lock=write)

    def _rater(self, study: Study) -> Row[Any]:
        if rater := study.find(raters, secret=self.secret):
            return rater
        raise AccessError("This browser has not joined the study. Reload the page")

    def _own(self, study: Study, rater: Row[Any], assignment_id: int) -> Row[Any]:
        assignment = study.find(assignments, id=assignment_id)
        if assignment is None or assignment.rater_id != rater.id:
            raise AccessError("That item is not one of yours")
        return assignment

    def _next(self, study: Study, link: Link) -> View:
        rater = self._rater(study)
        left = 0 if rater.excluded else link.crowd.quota - rater.answered if link.crowd else _HAND
        if left <= 0:
            pool.release_held(study, rater.id)
        if hand := pool.deal(study, rater, min(left, _HAND)):
            current, *upcoming = (_item(study, assignment) for assignment in hand)
            return _progress(study, link, rater) | {"item": current, "preload": [item["photo"] for item in upcoming]}
        # A participant is paid for a part of the quota too, where the items ran out.
        earned = link.crowd and rater.answered and not rater.excluded
        code = link.crowd.completion_code if link.crowd and earned else None
        return _progress(study, link, rater) | {"item": None, "code": code}


def _progress(study: Study, link: Link, rater: Row[Any]) -> View:
    most = study.item_count + study.gold_count
    return {"done": rater.answered, "most": min(most, link.crowd.quota) if link.crowd else most}


def _shown(study: Study, assignment: Row[Any]) -> Row[Any]:
    query = study.select(items.c.caption, items.c.other_caption, photos.c.digest).join(photos)
    return study.run(query.where(items.c.id == assignment.item_id)).one()


def _item(study: Study, assignment: Row[Any]) -> View:
    shown = _shown(study, assignment)
    captions = [caption for caption in (shown.caption, shown.other_caption) if caption is not None]
    return {
        "id": assignment.id,
        "photo": f"photo/{assignment.id}/{shown.digest}",
        "captions": captions[::-1] if assignment.swapped else captions,
    }
