"""A run's captions in order from the worst, and what a person made of each. The run's own files are never changed."""

import os
from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, case, func, select

from annotations.database import Database
from annotations.errors import StudyError
from annotations.schema import review_rows, reviews
from annotations.study import ROWS_AT_ONCE, checked_name
from core.tables import cell_fault

_rows = review_rows.c
_SHOWN = ("place", "photo", "caption", "score", "flags", "reviewed", "status")
STATUS = case(
    (_rows.reviewed.is_(None), "unchecked"),
    (_rows.reviewed == "", "dropped"),
    (_rows.reviewed == _rows.caption, "kept"),
    else_="corrected",
).label("status")


class Judged(NamedTuple):
    image: str
    """As the run spells it."""
    image_id: int | str
    photo: str
    """Its path within the folder."""
    file: Path
    caption: str
    score: float
    flags: str = ""


def review_names(database: Database) -> list[str]:
    """Newest first."""
    with database.reading() as connection:
        return list(connection.scalars(select(reviews.c.name).order_by(reviews.c.id.desc())))


def unused_name(database: Database, name: str) -> str:
    if (name := checked_name(name, "A review")) in review_names(database):
        raise StudyError(f"There is already a review called {name!r}. Choose another name")
    return name


def create_review(database: Database, name: str, judge: str, captions: Sequence[Judged]) -> None:
    review = {"name": unused_name(database, name), "judge": judge, "size": len(captions)}
    worst_first = sorted(enumerate(captions), key=lambda line: line[1].score)
    with database.writing() as connection:
        review_id = connection.scalar(reviews.insert().values(review).returning(reviews.c.id))
        rows = (
            own._asdict() | {"review_id": review_id, "place": place, "line": line, "file": os.fsencode(own.file)}
            for place, (line, own) in enumerate(worst_first)
        )
        for chunk in batched(rows, ROWS_AT_ONCE, strict=False):
            connection.execute(review_rows.insert(), chunk)


class Review(NamedTuple):
    database: Database
    name: str

    def view(self, place: int | None = None) -> dict[str, Any]:
        """Ready for JSON. With no place, it is the worst caption that is still unchecked."""
        with self.database.reading() as connection:
            review = self._found(connection)
            own = _rows.review_id == review.id
            if place is None:
                place = connection.scalar(select(func.min(_rows.place)).where(own, _rows.reviewed.is_(None))) or 0
            row = self._row(connection, review, min(place, review.size - 1))
            checked = connection.scalar(select(func.count(_rows.reviewed)).where(own))
        shown = {name: getattr(row, name) for name in _SHOWN}
        return shown | {"size": review.size, "checked": checked, "judge": review.judge}

    def file(self, place: int) -> Path:
        with self.database.reading() as connection:
            return Path(os.fsdecode(self._row(connection, self._found(connection), place).file))

    def settle(self, place: int, caption: str) -> None:
        """An empty caption drops the row from exports."""
        if fault := cell_fault(caption):
            raise StudyError(f"The caption {fault}")
        with self.database.writing() as connection:
            row = self._row(connection, self._found(connection), place)
            chosen = review_rows.update().filter_by(review_id=row.review_id, place=place)
            connection.execute(chosen.values(reviewed=caption.strip()))

    def rows(self) -> Iterator[Row[Any]]:
        """In the run's order."""
        with self.database.reading() as connection:
            query = select(review_rows, STATUS).filter_by(review_id=self._found(connection).id).order_by(_rows.line)
            yield from connection.execute(query.execution_options(yield_per=ROWS_AT_ONCE))

    def delete(self) -> None:
        with self.database.writing() as connection:
            review_id = self._found(connection).id
            connection.execute(review_rows.delete().filter_by(review_id=review_id))
            connection.execute(reviews.delete().filter_by(id=review_id))

    def _found(self, connection: Connection) -> Row[Any]:
        if review := connection.execute(select(reviews).filter_by(name=checked_name(self.name, "A review"))).first():
            return review
        raise StudyError(f"No review is called {self.name!r}")

    def _row(self, connection: Connection, review: Row[Any], place: int) -> Row[Any]:
        query = select(review_rows, STATUS).filter_by(review_id=review.id, place=place)
        if row := connection.execute(query).first():
            return row
        raise StudyError(f"{self.name} has no caption number {place + 1}")
