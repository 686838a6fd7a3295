"""What a study has to teach a metric. Gold checks and excluded raters' work are left out."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from annotations.errors import StudyError
from annotations.photos import Photo
from annotations.report.data import load_data
from annotations.schema import State, assignments, credits, items, photos
from annotations.study import Study


class Shown(NamedTuple):
    photo: Photo
    caption: str
    other_caption: str | None


class Ratings(NamedTuple):
    shown: list[Shown]
    """The items that have a rating."""
    item: np.ndarray
    """For each rating, its place in `shown`."""
    value: np.ndarray
    """From 0, the scale's bottom, to 1."""
    wrong_words: list[tuple[int, list[int]]]


class Authored(NamedTuple):
    human: list[str]
    machine: list[str]


def study_ratings(study: Study, criterion: str | None = None) -> Ratings:
    """On the named criterion, or else the first."""
    names = [own.name for own in study.task.criteria]
    if not names or criterion not in (None, *names):
        raise StudyError(
            f"{study.name} has no ratings of {criterion or 'captions'}. It has: {', '.join(names) or 'none'}"
        )
    number, data = names.index(criterion) if criterion else 0, load_data(study)
    scale, scores = study.task.criteria[number], data.counted(data.scores[number])
    rated, places = np.unique(scores.item, return_inverse=True)
    place_of = {item: place for place, item in enumerate(rated.tolist())}
    query = study.select(items.c.id, items.c.caption, items.c.other_caption, photos.c.name, photos.c.digest)
    shown = [
        Shown(Photo(row.name, row.digest), row.caption, row.other_caption)
        for row in study.run(query.join(photos).order_by(items.c.id))
        if row.id in place_of
    ]
    marked = study.select(assignments).where(assignments.c.wrong_words.is_not(None))
    wrong = [(place_of[row.item_id], row.wrong_words) for row in study.run(marked) if data.counted_answers[row.id]]
    return Ratings(shown, places, (scores.value - scale.low) / (scale.high - scale.low or 1), wrong)


def authored_captions(study: Study) -> dict[Photo, Authored]:
    """By who really wrote them, for the photos that have a person's caption."""
    found: dict[Photo, Authored] = defaultdict(lambda: Authored([], []))
    given = study.select(credits.c.caption, credits.c.by_human, photos.c.name, photos.c.digest).join(items).join(photos)
    for row in study.run(given.where(credits.c.by_human.is_not(None)).order_by(credits.c.item_id, credits.c.system)):
        own = found[Photo(row.name, row.digest)]
        (own.human if row.by_human else own.machine).append(row.caption)
    counted = load_data(study).counted_answers
    written = (
        study.select(assignments.c.id, assignments.c.written, photos.c.name, photos.c.digest).join(items).join(photos)
    )
    for row in study.run(written.where(assignments.c.state == State.ANSWERED).order_by(assignments.c.id)):
        if row.written and counted[row.id]:
            found[Photo(row.name, row.digest)].human.append(row.written)
    return {photo: own for photo, own in found.items() if own.human}
