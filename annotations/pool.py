"""Who gets which item. Each has a seat for every rater that it needs, and the emptiest items go first.

Every step is a few index lookups, however large the study. All of it runs under the study's write lock.
"""

import random
import time
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, exists

from annotations.schema import Role, State, assignments, items, raters
from annotations.study import Study

SEATED = (State.QUEUED, State.SHOWN, State.ANSWERED)
_own = assignments.alias("own")


def deal(study: Study, rater: Row[Any], wanted: int) -> list[Row[Any]]:
    """The rater's current assignment and the next, as far as they are wanted and there are items."""
    hand = _held(study, rater.id)
    turn = rater.turns
    while len(hand) < wanted:
        item_id = _open_item(study, rater.id)
        if item_id is not None and _gold_is_due(study, rater.id, turn):
            item_id = _gold_item(study, rater.id, otherwise=item_id)
        if item_id is None and not hand:
            item_id = _abandoned_item(study, rater.id)
        if item_id is None:
            break
        hand.append(_assign(study, rater.id, item_id))
        turn += 1
    if turn != rater.turns:
        study.update(raters, rater.id, turns=turn)
    if hand:
        study.update(
            assignments, hand[0].id, state=State.SHOWN, held_until=time.time() + 60 * study.settings.hold_minutes
        )
    return hand


def move(study: Study, assignment: Row[Any], state: State, **values: Any) -> None:
    """End a hold. The item's seat is taken or given back to match."""
    study.update(assignments, assignment.id, state=state, held_until=None, **values)
    if freed := (assignment.state in SEATED) - (state in SEATED):
        _free_seats(study, assignment.item_id, freed)


def release_held(study: Study, rater_id: int) -> None:
    for assignment in _held(study, rater_id):
        _release(study, assignment)


def reopen_answered(study: Study, rater_id: int, seats: int) -> None:
    answered = study.select(assignments.c.item_id).filter_by(rater_id=rater_id, state=State.ANSWERED)
    _free_seats(study, items.c.id.in_(answered), seats)


def _held(study: Study, rater_id: int) -> list[Row[Any]]:
    own = study.select(assignments).filter_by(rater_id=rater_id)
    held = study.run(own.where(assignments.c.state.in_((State.QUEUED, State.SHOWN))))
    return sorted(held, key=lambda row: row.state != State.SHOWN)


def _new_to(study: Study, rater_id: int, item_id: ColumnElement[int]) -> ColumnElement[bool]:
    met = (_own.c.study_id == study.id, _own.c.item_id == item_id, _own.c.rater_id == rater_id)
    return ~exists().where(*met, _own.c.state != State.LAPSED)


def _unmet_items(study: Study, rater_id: int, role: Role) -> Select[Any]:
    query = study.select(items.c.id, items.c.open_seats).where(items.c.role == role)
    query = query.where(_new_to(study, rater_id, items.c.id))
    return query.order_by(items.c.open_seats.desc(), items.c.position.desc()).limit(1)


def _open_item(study: Study, rater_id: int) -> int | None:
    unmet = _unmet_items(study, rater_id, Role.RATED)
    if (emptiest := study.run(unmet.where(items.c.open_seats > 0)).first()) is None:
        return None
    anywhere = unmet.where(items.c.open_seats == emptiest.open_seats, items.c.position <= random.random())
    return (study.run(anywhere).first() or emptiest).id


def _gold_is_due(study: Study, rater_id: int, turn: int) -> bool:
    """Once in each run of `gold_every` turns, at a place that the rater cannot foresee."""
    if not study.gold_count:
        return False
    run, place = divmod(turn, study.settings.gold_every)
    return place == random.Random(f"{study.settings.seed} {rater_id} {run}").randrange(study.settings.gold_every)


def _gold_item(study: Study, rater_id: int, otherwise: int) -> int:
    found = study.run(_unmet_items(study, rater_id, Role.GOLD)).first()
    return found.id if found else otherwise


def _abandoned_item(study: Study, rater_id: int) -> int | None:
    """One that someone has left too long, or else has not been shown yet. Holds lapse only here, when it helps."""
    overdue = study.select(assignments).join(items).where(assignments.c.held_until < time.time())
    overdue = overdue.where(items.c.open_seats >= 0, _new_to(study, rater_id, assignments.c.item_id))
    if (assignment := study.run(overdue.order_by(assignments.c.held_until.desc()).limit(1)).first()) is None:
        return None
    _release(study, assignment)
    return assignment.item_id


def _release(study: Study, assignment: Row[Any]) -> None:
    move(study, assignment, State.LAPSED)
    if assignment.state == State.QUEUED:
        study.delete(assignments.c.id, assignment.id)


def _assign(study: Study, rater_id: int, item_id: int) -> Row[Any]:
    _free_seats(study, item_id, -1)
    queued = {"state": State.QUEUED, "held_until": 0}
    if lapsed := study.find(assignments, item_id=item_id, rater_id=rater_id, repeat=0):
        study.update(assignments, lapsed.id, **queued)
        return lapsed
    sides = {"swapped": random.random() < 0.5}
    return study.get(
        assignments, study.add(assignments, item_id=item_id, rater_id=rater_id, repeat=0, **queued, **sides)
    )


def _free_seats(study: Study, which: int | ColumnElement[bool], seats: int) -> None:
    study.update(items, which, open_seats=items.c.open_seats + seats)  # gold's null stays null
