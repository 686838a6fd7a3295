"""Open SQLite or PostgreSQL, bring its schema up to date, and hand out transactions."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url

from annotations.errors import StorageError
from core.paths import data_folder

_WAIT_SECONDS = 600  # for another process's write, which may be an import of millions of rows
_MIGRATION_LOCK = 0x5707D10
_ROWS_BY_COLUMNS_MATCHED = (10**6, 10**6, 1000, 10)
_migrating = threading.Lock()  # Alembic keeps its context in a global


class Database:
    """Safe to share between threads, and to open from several processes."""

    def __init__(self, url: str | None = None) -> None:
        self._url = _parse(url) if url else _default_url()
        self._is_sqlite = self._url.get_backend_name() == "sqlite"
        self._engine = _sqlite_engine(self._url) if self._is_sqlite else _postgresql_engine(self._url)
        # Threads queue here, in turn. SQLite itself would have them sleep and try again.
        self._one_writer: AbstractContextManager[object] = threading.Lock() if self._is_sqlite else nullcontext()
        with _migrating, FileLock(f"{self._url.database}.lock") if self._is_sqlite else nullcontext():
            self._migrate()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Every query sees the same moment."""
        with self._transaction() as connection:
            snapshot = "BEGIN" if self._is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            connection.exec_driver_sql(snapshot)
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """All of it is on disk when the block ends, or none of it."""
        with self._one_writer, self._transaction() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                yield connection
        except exc.DBAPIError as error:
            place = self._url.database if self._is_sqlite else self._url.set(query={}).render_as_string()
            raise StorageError(f"The database {place} failed: {' '.join(str(error.orig).split())}") from error

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", "annotations:migrations")
        known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
        with self.reading() as connection:
            found = MigrationContext.configure(connection).get_current_revision()
        if found not in (None, *known):
            raise StorageError("The database was written by a newer Caption Studio; upgrade to open it")
        if found != known[0]:
            with self.writing() as connection:
                if not self._is_sqlite:
                    connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
                if self._is_sqlite:
                    _plan_for_large_studies(connection)


def _plan_for_large_studies(connection: Connection) -> None:
    """Left to guess, SQLite takes a study for ten rows, and scans it where an index would serve.

    So it gets fixed statistics (sqlite.org/lang_analyze.html): a key's first column, the study, narrows nothing.
    """
    indexes = connection.exec_driver_sql(
        "SELECT t.name, i.name, count(*) FROM sqlite_master t, pragma_index_list(t.name) i, pragma_index_info(i.name) "
        "WHERE t.type = 'table' GROUP BY t.name, i.name"
    ).all()
    connection.exec_driver_sql("ANALYZE sqlite_master")  # makes the table of statistics, and below reloads it
    connection.exec_driver_sql("DELETE FROM sqlite_stat1")
    for table, index, columns in indexes:
        rows_matched = [*_ROWS_BY_COLUMNS_MATCHED[:columns], 1]
        statistic = (table, index, " ".join(map(str, rows_matched)))
        connection.exec_driver_sql("INSERT INTO sqlite_stat1 VALUES (?, ?, ?)", statistic)
    connection.exec_driver_sql("ANALYZE sqlite_master")


def _default_url() -> URL:
    data_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    return URL.create("sqlite", database=str(data_folder() / "studies.db"))


def _parse(text: str) -> URL:
    try:
        url = make_url(text)
    except exc.ArgumentError, ValueError:
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite", database=str(Path(str(url.database)).expanduser().absolute()))
    raise StorageError("The database's URL must look like sqlite:///ratings.db or postgresql://user@host/name")


def _sqlite_engine(url: URL) -> Engine:
    # The driver's own transactions begin too late to be safe, so they are off.
    options = {"timeout": _WAIT_SECONDS, "isolation_level": None}
    engine = create_engine(url, connect_args=options, max_overflow=-1)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgresql_engine(url: URL) -> Engine:
    return create_engine(url, connect_args={"connect_timeout": 10}, pool_pre_ping=True, pool_timeout=_WAIT_SECONDS)
