"""One study inside one transaction: the way that every other module reaches its rows."""

import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from difflib import get_close_matches
from itertools import batched
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, CursorResult, Row, Select, Table, func, select
from sqlalchemy.dialects import postgresql, sqlite

from annotations.database import Database
from annotations.errors import StudyError
from annotations.schema import Origin, studies
from annotations.tasks import Task

MAX_NAME_CHARACTERS = 200
MAX_SYSTEMS = 100
ROWS_AT_ONCE = 20_000
_CONTROL = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True)
class Settings:
    raters_per_item: int = 3
    gold_every: int = 10
    """One item in this many is a gold check. 0 is none."""
    hold_minutes: float = 10
    """An item left unanswered for this long may go to someone else."""
    seed: int = 0
    for_training: bool = False
    """Its captions were picked by a judge, so they are no fair sample of any system's."""

    def __post_init__(self) -> None:
        if not 1 <= self.raters_per_item <= 1000:
            raise StudyError(f"Raters per item must be from 1 to 1000, not {self.raters_per_item}")
        if self.gold_every != 0 and not 2 <= self.gold_every <= 1000:
            raise StudyError(f"One item in 2 to 1000 can be a gold check, or 0 for none, not {self.gold_every}")
        if not 0 < self.hold_minutes <= 10_000:
            raise StudyError(f"An item can be held for above 0 and up to 10000 minutes, not {self.hold_minutes}")


class Study:
    def __init__(self, connection: Connection, row: Row[Any]) -> None:
        self.connection = connection
        self.id: int = row.id
        self.name: str = row.name
        self.origin, self.task = Origin(row.origin), Task.from_json(row.task)
        self.settings = Settings(**row.settings)
        self.item_count: int = row.item_count
        self.gold_count: int = row.gold_count

    def select(self, *columns: Any) -> Select[Any]:
        """Limited to this study by the first column's table. Joins carry the limit to the others."""
        table = columns[0] if isinstance(columns[0], Table) else columns[0].table
        return select(*columns).select_from(table).where(table.c.study_id == self.id)

    def run(self, query: Select[Any]) -> CursorResult[Any]:
        return self.connection.execute(query)

    def find(self, table: Table, **values: Any) -> Row[Any] | None:
        return self.run(self.select(table).filter_by(**values).limit(1)).first()

    def get(self, table: Table, row_id: int) -> Row[Any]:
        return self.run(self.select(table).filter_by(id=row_id)).one()

    def count(self, table: Table, *conditions: ColumnElement[bool]) -> int:
        return self.run(self.select(table).where(*conditions).with_only_columns(func.count())).scalar_one()

    def next_id(self, table: Table) -> int:
        last = self.run(self.select(table.c.id).order_by(table.c.id.desc()).limit(1)).scalar()
        return 0 if last is None else last + 1

    def add(self, table: Table, **values: Any) -> int:
        row_id = self.next_id(table)
        self.insert(table, [{"id": row_id, **values}])
        return row_id

    def insert(self, table: Table, rows: Iterable[Mapping[str, Any]]) -> None:
        for chunk in batched(rows, ROWS_AT_ONCE, strict=False):
            self.connection.execute(table.insert(), [{"study_id": self.id, **row} for row in chunk])

    def update(self, table: Table, which: int | ColumnElement[bool], **values: Any) -> None:
        chosen = table.c.id == which if isinstance(which, int) else which
        self.connection.execute(table.update().where(table.c.study_id == self.id, chosen).values(values))

    def delete(self, column: Column[int], value: int) -> None:
        self.connection.execute(column.table.delete().where(column.table.c.study_id == self.id, column == value))

    def revise(self, task: Task, item_count: int, gold_count: int = 0) -> None:
        self.task, self.item_count, self.gold_count = task, item_count, gold_count
        values = {"task": task.to_json(), "item_count": item_count, "gold_count": gold_count}
        self.connection.execute(studies.update().where(studies.c.id == self.id).values(values))


@contextmanager
def reading(database: Database, name: str) -> Iterator[Study]:
    with database.reading() as connection:
        yield open_study(connection, name, lock=False)


@contextmanager
def writing(database: Database, name: str) -> Iterator[Study]:
    with database.writing() as connection:
        yield open_study(connection, name, lock=True)


def open_study(connection: Connection, name: str, lock: bool) -> Study:
    """A study has one writer at a time: on PostgreSQL by this lock, and on SQLite by the transaction itself."""
    query = select(studies).where(studies.c.name == name.strip())
    if row := connection.execute(query.with_for_update() if lock else query).first():
        return Study(connection, row)
    names = get_close_matches(name, study_names(connection), n=10, cutoff=0)
    raise StudyError(f"No study is called {name[:80]!r}. " + (f"Choose from: {', '.join(names)}" if names else ""))


def study_names(connection: Connection) -> list[str]:
    """Newest first."""
    return list(connection.scalars(select(studies.c.name).order_by(studies.c.id.desc())))


def ensure_study(connection: Connection, name: str, origin: Origin, task: Task, settings: Settings) -> Study:
    """The study of that name, locked. It is made, empty, if there is none."""
    dialect = sqlite if connection.dialect.name == "sqlite" else postgresql
    values: dict[str, Any] = {"name": checked_name(name, "A study"), "origin": origin, "task": task.to_json()}
    values |= {"settings": asdict(settings), "item_count": 0, "gold_count": 0, "created_at": time.time()}
    connection.execute(dialect.insert(studies).values(values).on_conflict_do_nothing())
    return open_study(connection, name, lock=True)


def checked_name(name: str, owner: str) -> str:
    if not 0 < len(name.strip()) <= MAX_NAME_CHARACTERS or _CONTROL.search(name.strip()):
        raise StudyError(f"{owner} needs a name of 1 to {MAX_NAME_CHARACTERS} characters, on one line")
    return name.strip()
