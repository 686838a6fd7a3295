from pathlib import Path
from typing import Annotated

from typer import Argument

from app.cli.messages import say
from app.cli.options import DatabaseUrl

File = Annotated[Path, Argument(metavar="FILE.zip")]


def backup(file: File, db: DatabaseUrl = None) -> None:
    """Save every study, its photos and every review in one file. Raters can go on meanwhile."""
    from annotations.backup import back_up
    from annotations.database import Database
    from core import StudioError
    from core.text import some

    if missing := back_up(Database(db), file):
        raise StudioError(f"{file} holds every rating, but the data folder lacks these photos: {some(missing)}")
    say(f"Saved {file}")


def restore(file: File, db: DatabaseUrl = None) -> None:
    """Put a backup into an empty database, and its photos into the data folder."""
    from annotations import backup
    from annotations.database import Database

    backup.restore(file, Database(db))
    say(f"Restored {file}")
