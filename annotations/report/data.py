"""A study's answers as arrays, which is what keeps a report on a million ratings quick."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, cast

import numpy as np
from sqlalchemy import Select, func

from annotations.schema import Role, State, assignments, credits, items, raters, scores
from annotations.study import Study
from core.statistics.crossed import UNKNOWN_RATER


class Scores(NamedTuple):
    assignment: np.ndarray
    item: np.ndarray
    rater: np.ndarray
    value: np.ndarray

    def where(self, chosen: np.ndarray) -> Scores:
        return Scores(*(column[chosen] for column in self))


class Credits(NamedTuple):
    """A row for each system behind an item's caption, or each two systems that it sets against each other."""

    item: np.ndarray
    system: np.ndarray
    rival: np.ndarray


@dataclass(frozen=True)
class StudyData:
    systems: list[str]
    credits: Credits
    raters: list[Any]
    photo_of_item: np.ndarray
    rated_items: np.ndarray
    """A mask, as are the next two."""
    tied_items: np.ndarray
    counted_answers: np.ndarray
    gold_ranges: np.ndarray
    """[items, 2], and NaN for an item that is not gold."""
    answers: Scores
    """A row for each answered assignment. Its value is the seconds taken, or NaN."""
    scores: list[Scores]
    """By criterion."""

    def counted(self, rows: Scores) -> Scores:
        """Without gold checks and excluded raters."""
        return rows.where(self.counted_answers[rows.assignment])


def load_data(study: Study) -> StudyData:
    answered = study.select(assignments.c.id, assignments.c.item_id).where(assignments.c.state == State.ANSWERED)
    answered = answered.add_columns(func.coalesce(assignments.c.rater_id, UNKNOWN_RATER))
    *numbers, seconds = _columns(study, answered.add_columns(func.coalesce(assignments.c.seconds, 0)))
    answer_ids, item_ids, rater_ids = (column.astype(int) for column in numbers)
    answers = Scores(answer_ids, item_ids, rater_ids, np.where(seconds > 0, seconds, np.nan))
    place = np.zeros(study.next_id(assignments), int)
    place[answer_ids] = np.arange(len(answer_ids))
    owners, criteria, values = _columns(study, study.select(scores.c.assignment_id, scores.c.criterion, scores.c.value))
    given = answers.where(place[owners.astype(int)])._replace(value=values)

    kinds = study.select(items.c.photo_id, items.c.role == Role.RATED, items.c.role == Role.TIE).order_by(items.c.id)
    photo_of_item, rated, tied = _columns(study, kinds).astype(int)
    gold_ranges = np.full((len(rated), 2), np.nan)
    gold = study.select(items.c.id, items.c.gold_low, items.c.gold_high).where(items.c.role == Role.GOLD)
    gold_ids, *ends = _columns(study, gold)
    gold_ranges[gold_ids.astype(int)] = np.transpose(ends)

    people = list(study.run(study.select(raters).order_by(raters.c.id)))
    excluded = np.array([*(rater.excluded for rater in people), False])  # the last is the unknown rater's
    counted = np.zeros(len(place), bool)
    counted[answer_ids] = (rated[item_ids] == 1) & ~excluded[rater_ids]
    by_criterion = [given.where(criteria == number) for number in range(len(study.task.criteria))]
    return StudyData(
        *_credits(study), people, photo_of_item, rated == 1, tied == 1, counted, gold_ranges, answers, by_criterion
    )


def matches(keys: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Indices into each array, for every pair of equal row numbers: a join."""
    order = np.argsort(others, kind="stable")
    sizes = np.bincount(others, minlength=keys.max(initial=0) + 1)
    starts, counts = (np.cumsum(sizes) - sizes)[keys], sizes[keys]
    within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.repeat(np.arange(len(keys)), counts), order[np.repeat(starts, counts) + within]


def _credits(study: Study) -> tuple[list[str], Credits]:
    rows = study.run(study.select(credits.c.item_id, credits.c.side, credits.c.system)).cursor.fetchall()
    numbers = {name: number for number, name in enumerate(sorted({system for _, _, system in rows}))}
    item, side, system = np.array([(item, side, numbers[name]) for item, side, name in rows], int).reshape(-1, 3).T
    if not side.any():
        return list(numbers), Credits(item, system, system)
    first, second = matches(item[side == 0], item[side == 1])
    return list(numbers), Credits(item[side == 0][first], system[side == 0][first], system[side == 1][second])


def _columns(study: Study, query: Select[Any]) -> np.ndarray:
    """Straight from the driver, since wrapping each row would take longer than reading it."""
    with study.run(query) as result:
        values = np.fromiter(chain.from_iterable(cast(Iterable[Any], result.cursor)), np.float64)
    return values.reshape(-1, len(query.selected_columns)).T
