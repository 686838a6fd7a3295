"""A rater's answer to one item: checking it, storing it and reading it back."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row

from annotations import pool
from annotations.errors import StudyError
from annotations.schema import State, items, raters, scores
from annotations.study import Study
from annotations.tasks import Kind
from annotations.writing_rules import check_caption

MAX_TEXT_CHARACTERS = 2000
_LONGEST_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Answer:
    values: Sequence[float] = ()
    """One for each criterion, for the captions in the order that the rater saw."""
    written: str = ""
    wrong_words: Sequence[int] = ()
    comment: str = ""
    seconds: float = 0
    skip: bool = False


def store_answer(study: Study, assignment: Row[Any], answer: Answer) -> None:
    """It replaces any earlier answer to the assignment, so a repeated request changes nothing."""
    _check(study, assignment, answer)
    given = Answer(comment=answer.comment) if answer.skip else answer
    pool.move(
        study,
        assignment,
        State.SKIPPED if answer.skip else State.ANSWERED,
        answered_at=time.time(),
        seconds=assignment.seconds or min(answer.seconds, _LONGEST_SECONDS),
        comment=given.comment.strip() or None,
        written=" ".join(given.written.split()) or None,
        wrong_words=sorted(set(given.wrong_words)) or None,
    )
    was_answered = assignment.state == State.ANSWERED
    if was_answered:
        study.delete(scores.c.assignment_id, assignment.id)
    values = enumerate(_turned(study, assignment, given.values))
    study.insert(scores, ({"assignment_id": assignment.id, "criterion": i, "value": value} for i, value in values))
    if gained := (not answer.skip) - was_answered:
        study.update(raters, assignment.rater_id, answered=raters.c.answered + gained)


def stored_answer(study: Study, assignment: Row[Any]) -> Answer:
    own = study.select(scores.c.value).filter_by(assignment_id=assignment.id).order_by(scores.c.criterion)
    values = _turned(study, assignment, study.run(own).scalars().all())
    skipped = assignment.state == State.SKIPPED
    return Answer(
        values, assignment.written or "", assignment.wrong_words or (), assignment.comment or "", skip=skipped
    )


def _turned(study: Study, assignment: Row[Any], values: Sequence[float]) -> list[float]:
    """Between the order shown and the order stored."""
    return [1 - value if assignment.swapped and study.task.kind == Kind.PAIRWISE else value for value in values]


def _check(study: Study, assignment: Row[Any], answer: Answer) -> None:
    task = study.task
    for text in (answer.comment, answer.written):
        if len(text) > MAX_TEXT_CHARACTERS or "\0" in text:
            raise StudyError(f"The limit is {MAX_TEXT_CHARACTERS} characters of plain text")
    if not answer.seconds >= 0:
        raise StudyError("The time taken must be a number of seconds")
    if answer.skip:
        return
    allowed = [[choice.value for choice in task.choices(criterion)] for criterion in task.criteria]
    if len(answer.values) != len(allowed) or not all(map(list.__contains__, allowed, answer.values, strict=True)):
        raise StudyError("Choose one of the answers to each question")
    if task.kind == Kind.WRITING:
        verdicts = check_caption(task.rules, answer.written)
        if broken := [verdict.rule for verdict in verdicts if not verdict.kept and not verdict.heuristic]:
            raise StudyError(f"The caption breaks a rule: {'; '.join(broken)}")
    elif answer.written:
        raise StudyError("This study takes no written captions")
    if answer.wrong_words:
        words = len(study.get(items, assignment.item_id).caption.split()) if task.mark_words else 0
        if not set(answer.wrong_words) <= set(range(words)):
            raise StudyError("Those words cannot be marked")
