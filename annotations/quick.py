"""Ratings given in passing, on the Caption tab. They gather in a study of their own."""

from dataclasses import asdict

from annotations.answers import Answer, store_answer
from annotations.database import Database
from annotations.design import Credit
from annotations.errors import StudyError
from annotations.photos import Photo
from annotations.raters import new_rater
from annotations.schema import Origin, Role, State, assignments, credits, items, photos, raters
from annotations.study import Settings, Study, ensure_study
from annotations.tasks import PRESETS

QUICK_STUDY = "Quick ratings"
QUICK_TASK = PRESETS["overall"]
_RATER = "owner"


def rate_quickly(database: Database, photo: Photo, credit: Credit, score: float) -> None:
    """Rating the same caption again replaces the score."""
    with database.writing() as connection:
        study = ensure_study(connection, QUICK_STUDY, Origin.QUICK, QUICK_TASK, Settings(1, 0))
        if study.origin != Origin.QUICK:
            raise StudyError(f"Another study has the name {QUICK_STUDY!r}")
        rater = study.find(raters, name=_RATER)
        keys = {
            "item_id": _item_id(study, _photo_id(study, photo), credit),
            "rater_id": rater.id if rater else study.add(raters, **new_rater(_RATER)),
            "repeat": 0,
        }
        assignment = study.find(assignments, **keys) or study.get(
            assignments, study.add(assignments, **keys, state=State.SHOWN, swapped=False)
        )
        store_answer(study, assignment, Answer([score]))


def _photo_id(study: Study, photo: Photo) -> int:
    if known := study.find(photos, digest=photo.digest):
        return known.id
    # Pasted photos are all called "image.png".
    name = f"{photo.digest:.12}/{photo.name}" if study.find(photos, name=photo.name) else photo.name
    return study.add(photos, **asdict(photo) | {"name": name})


def _item_id(study: Study, photo_id: int, credit: Credit) -> int:
    same = study.select(credits).join(items).where(items.c.photo_id == photo_id, credits.c.caption == credit.caption)
    for row in study.run(same).all():
        if (row.system, row.steering) == (credit.system, credit.steering):
            return row.item_id
    item_id = study.add(items, photo_id=photo_id, role=Role.RATED, caption=credit.caption)
    study.insert(credits, [{"item_id": item_id, "side": 0, **credit._asdict()}])
    study.revise(study.task, study.item_count + 1)
    return item_id
