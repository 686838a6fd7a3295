"""Store ratings from a file: all of them or none, and none of them twice."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

from annotations.database import Database
from annotations.errors import StudyError
from annotations.photos import Photo
from annotations.raters import new_rater
from annotations.rating_files import Rating
from annotations.schema import Origin, Role, State, assignments, credits, items, photos, raters, scores
from annotations.study import MAX_SYSTEMS, Settings, Study, ensure_study
from annotations.tasks import Criterion, Kind, Task

MAX_CRITERIA = 50


class _Key(NamedTuple):
    item_id: int
    rater_id: int | None
    criterion: int


def import_ratings(
    database: Database, name: str, ratings: Sequence[Rating], kept: Mapping[str, Photo] | None = None
) -> int:
    """Returns how many were new. `kept` holds photos by the ratings' names for them."""
    with database.writing() as connection:
        study = ensure_study(connection, name, Origin.IMPORTED, Task(Kind.SCALE), Settings(1, 0))
        if study.origin != Origin.IMPORTED:
            raise StudyError(f"{study.name} collects its own ratings. Import into a study with another name")
        item_ids = _item_ids(study, ratings, _photo_ids(study, ratings, kept or {}))
        rater_ids, criteria = _rater_ids(study, ratings), _criteria(study, ratings)
        study.revise(replace(study.task, criteria=tuple(criteria.values())), study.next_id(items))
        numbers = {name: number for number, name in enumerate(criteria)}
        keys = [_Key(item_ids[r[:3]], rater_ids.get(r.rater), numbers[r.criterion]) for r in ratings]
        return _add_new(study, keys, ratings)


def _photo_ids(study: Study, ratings: Sequence[Rating], kept: Mapping[str, Photo]) -> dict[str, int]:
    stored = study.run(study.select(photos)).all()
    for row in stored:
        if (photo := kept.get(row.name)) and row.digest is None:
            study.update(photos, row.id, digest=photo.digest, coco_id=photo.coco_id)
        elif photo and photo.digest != row.digest:
            raise StudyError(f"{study.name} already holds a different photo called {row.name!r}")
    ids = {row.name: row.id for row in stored}
    new = [name for name in dict.fromkeys(rating.image for rating in ratings) if name not in ids]
    ids |= {name: number for number, name in enumerate(new, len(ids))}
    study.insert(photos, ({**asdict(kept.get(name, Photo(name))), "id": ids[name], "name": name} for name in new))
    return ids


def _item_ids(study: Study, ratings: Sequence[Rating], photo_ids: Mapping[str, int]) -> dict[tuple[str, ...], int]:
    """An item is one system's caption. The same words under another system may have been rated apart."""
    stored = study.select(items.c.id, photos.c.name, items.c.caption, credits.c.system).join(photos).join(credits)
    ids: dict[tuple[str, ...], int] = {tuple(row[1:]): row.id for row in study.run(stored)}
    new = [names for names in dict.fromkeys(rating[:3] for rating in ratings) if names not in ids]
    ids |= {names: number for number, names in enumerate(new, len(ids))}
    if len(systems := {system for _, _, system in ids}) > MAX_SYSTEMS:
        raise StudyError(f"{len(systems)} systems are over the limit of {MAX_SYSTEMS}. Are the columns in order?")
    shown = ({"id": ids[key], "photo_id": photo_ids[key[0]], "role": Role.RATED, "caption": key[1]} for key in new)
    study.insert(items, shown)
    authors = ({"item_id": ids[key], "caption": key[1], "system": key[2], "side": 0} for key in new)
    study.insert(credits, authors)
    return ids


def _rater_ids(study: Study, ratings: Sequence[Rating]) -> dict[str | None, int]:
    """Pseudonyms count as names, so that a study's own export is known again."""
    stored = study.run(study.select(raters)).all()
    ids = {name: row.id for row in stored for name in (row.pseudonym, row.name)}
    new = [name for name in dict.fromkeys(rating.rater for rating in ratings) if name and name not in ids]
    ids |= {name: number for number, name in enumerate(new, len(stored))}
    study.insert(raters, ({"id": ids[name], **new_rater(name)} for name in new))
    return ids


def _criteria(study: Study, ratings: Sequence[Rating]) -> dict[str, Criterion]:
    """Each scale runs from the lowest score given on it to the highest."""
    given = defaultdict(set, {criterion.name: {criterion.low, criterion.high} for criterion in study.task.criteria})
    for rating in ratings:
        given[rating.criterion].add(rating.score)
    if len(given) > MAX_CRITERIA:
        raise StudyError(f"{len(given)} criteria are over the limit of {MAX_CRITERIA}. Are the columns in order?")
    return {name: Criterion(name, name, min(values), max(values)) for name, values in given.items()}


def _add_new(study: Study, keys: Sequence[_Key], ratings: Sequence[Rating]) -> int:
    """Each stored score answers for one row, so a file's repeated rows are all kept, once."""
    query = study.select(assignments.c.item_id, assignments.c.rater_id, scores.c.criterion, scores.c.value).join(scores)
    unmatched = Counter(map(tuple, study.run(query)))
    repeats = Counter(stored[:2] for stored in unmatched.elements())
    new = []
    for key, rating in zip(keys, ratings, strict=True):
        if unmatched and unmatched[*key, rating.score]:
            unmatched[*key, rating.score] -= 1
        else:
            new.append((key, rating, repeats[key[:2]]))
            repeats[key[:2]] += 1
    earlier = {stored[:3]: stored[3] for stored in +unmatched if stored[1] is not None}
    if clash := next(((rating, earlier[key]) for key, rating, _ in new if key in earlier), None):
        rating, score = clash
        raise StudyError(
            f"Row {rating.row}: {rating.rater} gives {rating.score:g}, but already gave this caption {score:g} in "
            f"{study.name}. Import a corrected file into a new study"
        )
    numbered = list(enumerate(new, study.next_id(assignments)))
    done = {"state": State.ANSWERED, "swapped": False}
    study.insert(
        assignments,
        (
            {"id": number, "item_id": key.item_id, "rater_id": key.rater_id, "repeat": repeat, **done}
            | {"seconds": rating.seconds, "comment": rating.comment}
            for number, (key, rating, repeat) in numbered
        ),
    )
    values = ({"assignment_id": n, "criterion": key.criterion, "value": r.score} for n, (key, r, _) in numbered)
    study.insert(scores, values)
    return len(new)
