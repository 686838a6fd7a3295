"""Copy the database and its photos into one zip file while studies go on, and put such a copy back."""

import zlib
from contextlib import closing
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from sqlalchemy import Connection, func, select

from annotations.database import Database
from annotations.errors import StorageError
from annotations.photos import photo_file
from annotations.schema import metadata, photos, reviews, studies
from annotations.study import ROWS_AT_ONCE
from core.paths import replacing, scratch_folder, writing_to

_DATABASE = "studies.db"
_NUMBERED_BY_THE_DATABASE = (studies, reviews)


def back_up(database: Database, file: Path) -> list[str]:
    """The copy is of one moment, and is SQLite whatever the original. Returns the names of photos that are missing."""
    if file.exists():
        raise StorageError(f"{file} exists. Choose another name, so that no backup is lost")
    with scratch_folder() as scratch, replacing(file) as draft:
        with _opened_in(scratch) as copy:
            with database.reading() as source, copy.writing() as target:
                _copy_rows(source, target)
            names = _photo_names(copy)
        draft.touch(0o600)  # it holds raters' names and links
        with ZipFile(draft, "w", strict_timestamps=False) as archive:
            archive.write(scratch / _DATABASE, _DATABASE, ZIP_DEFLATED, compresslevel=1)
            for digest in [digest for digest in names if photo_file(digest).exists()]:
                archive.write(photo_file(digest), _member(digest))
                del names[digest]
    return list(names.values())


def restore(file: Path, database: Database) -> None:
    """Into an empty database, of either kind."""
    try:
        with ZipFile(file) as archive, scratch_folder() as scratch:
            with writing_to(scratch):
                archive.extract(_DATABASE, scratch)
            with _opened_in(scratch) as copy, copy.reading() as source, database.writing() as target:
                if any(target.scalar(select(func.count()).select_from(own)) for own in _NUMBERED_BY_THE_DATABASE):
                    raise StorageError("The database is not empty. Restore into a new one, named by --db")
                _restore_photos(archive, copy)
                _copy_rows(source, target)
    except (BadZipFile, KeyError, zlib.error) as error:
        raise StorageError(f"{file} is not a whole Caption Studio backup ({error})") from error


def _opened_in(folder: Path) -> closing[Database]:
    return closing(Database(f"sqlite:///{folder / _DATABASE}"))


def _restore_photos(archive: ZipFile, copy: Database) -> None:
    members = set(archive.namelist())
    for digest in _photo_names(copy):
        if digest.isalnum() and _member(digest) in members and not photo_file(digest).exists():
            with replacing(photo_file(digest)) as draft:
                draft.write_bytes(archive.read(_member(digest)))


def _copy_rows(source: Connection, target: Connection) -> None:
    for table in metadata.sorted_tables:
        columns = table.columns.keys()
        for chunk in source.execute(select(table).execution_options(yield_per=ROWS_AT_ONCE)).partitions():
            target.execute(table.insert(), [dict(zip(columns, row, strict=True)) for row in chunk])
    if target.dialect.name == "postgresql":  # whose counters know nothing of rows that came with their numbers
        for table in _NUMBERED_BY_THE_DATABASE:
            target.execute(select(func.setval(func.pg_get_serial_sequence(table.name, "id"), func.max(table.c.id))))


def _photo_names(database: Database) -> dict[str, str]:
    """By digest."""
    with database.reading() as connection:
        found = connection.execute(select(photos.c.digest, photos.c.name).where(photos.c.digest.is_not(None)))
        return {photo.digest: photo.name for photo in found}


def _member(digest: str) -> str:
    return f"photos/{digest}.jpg"
