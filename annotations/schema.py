"""The tables. A change here needs a migration in `migrations/versions`.

Each study numbers its own rows from 0, under its write lock. So an import needs no round trips for keys, and a report
uses the numbers as array indices. Times are seconds since 1970.
"""

from enum import StrEnum
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)


class Origin(StrEnum):
    COLLECTED = "collected"
    IMPORTED = "imported"
    QUICK = "quick"


class Role(StrEnum):
    RATED = "rated"
    GOLD = "gold"
    TIE = "tie"
    """Two systems' identical captions in a pairwise study. Never shown."""


class State(StrEnum):
    QUEUED = "queued"
    """Next in line, so that its photo can load. Another rater may still take it."""
    SHOWN = "shown"
    ANSWERED = "answered"
    SKIPPED = "skipped"
    LAPSED = "lapsed"
    """Shown, abandoned and given to someone else."""


metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(referred_table_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def _filled(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _key(name: str) -> Column[int]:
    return Column(name, Integer, primary_key=True, autoincrement=False)


def _refers(column: str, table: str) -> ForeignKeyConstraint:
    return ForeignKeyConstraint(["study_id", column], [f"{table}.study_id", f"{table}.id"])


def _of_a_study(name: str, *parts: Any) -> Table:
    study = Column("study_id", Integer, ForeignKey("studies.id"), primary_key=True)
    return Table(name, metadata, study, *parts, sqlite_with_rowid=False)


studies = Table(
    "studies",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    _filled("origin", Text),
    _filled("task", JSON),
    _filled("settings", JSON),
    _filled("item_count", Integer),
    _filled("gold_count", Integer),
    _filled("created_at", Double),
)

photos = _of_a_study(
    "photos",
    _key("id"),
    _filled("name", Text),
    Column("digest", Text, comment="Names the file in the photo folder. An imported study may have no photos."),
    Column("coco_id", BigInteger),
    UniqueConstraint("study_id", "name"),
)

items = _of_a_study(
    "items",
    _key("id"),
    _filled("photo_id", Integer),
    _filled("role", Text),
    Column("caption", Text, comment="As raters see it."),
    Column("other_caption", Text),
    Column("gold_low", Double),
    Column("gold_high", Double),
    Column("open_seats", Integer, comment="Raters wanted, less those who hold or have answered it."),
    Column("position", Double, comment="Its place, from 0 to 1, in a random order."),
    _refers("photo_id", "photos"),
    Index(None, "study_id", "role", "open_seats", "position"),
)

credits = _of_a_study(
    "credits",
    _key("item_id"),
    Column("system", Text, primary_key=True),
    Column("side", Integer, nullable=False, comment="0 for the item's caption, 1 for its other caption."),
    Column("caption", Text, nullable=False, comment="As the system wrote it."),
    Column("by_human", Boolean, comment="Null where an imported file does not say."),
    Column("steering", JSON(none_as_null=True)),
    _refers("item_id", "items"),
)

links = _of_a_study(
    "links",
    _key("id"),
    Column("token", Text, nullable=False, unique=True),
    _filled("revoked", Boolean),
    Column("crowd", JSON(none_as_null=True)),
)

raters = _of_a_study(
    "raters",
    _key("id"),
    _filled("name", Text),
    _filled("pseudonym", Text),
    _filled("excluded", Boolean),
    _filled("answered", Integer),
    _filled("turns", Integer),
    Column("secret", Text, comment="What the rater's browser holds."),
    Column("link_id", Integer),
    Column("consented_at", Double),
    _refers("link_id", "links"),
    UniqueConstraint("study_id", "name"),
    UniqueConstraint("study_id", "secret"),
)

assignments = _of_a_study(
    "assignments",
    _key("id"),
    _filled("item_id", Integer),
    Column("rater_id", Integer, comment="Null where an imported file does not say."),
    Column("repeat", Integer, nullable=False, comment="Above 0 only where a file has several rows of a rater's item."),
    _filled("state", Text),
    Column("swapped", Boolean, nullable=False, comment="The other caption was shown first."),
    Column("held_until", Double),
    Column("answered_at", Double),
    Column("seconds", Double),
    Column("comment", Text),
    Column("wrong_words", JSON(none_as_null=True)),
    Column("written", Text),
    _refers("item_id", "items"),
    _refers("rater_id", "raters"),
    UniqueConstraint("study_id", "item_id", "rater_id", "repeat"),
    Index(None, "study_id", "rater_id", "state", "id"),
    Index(None, "study_id", "held_until"),
)

scores = _of_a_study(
    "scores",
    _key("assignment_id"),
    _key("criterion"),
    _filled("value", Double),
    _refers("assignment_id", "assignments"),
)

reviews = Table(
    "reviews",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    _filled("judge", Text),
    _filled("size", Integer),
)

review_rows = Table(
    "review_rows",
    metadata,
    Column("review_id", Integer, ForeignKey("reviews.id"), primary_key=True),
    _key("place"),  # from the lowest score
    _filled("line", Integer),  # in the run
    _filled("image", Text),
    _filled("image_id", JSON),
    _filled("photo", Text),
    _filled("file", LargeBinary),  # a path need not be valid text
    _filled("caption", Text),
    _filled("score", Double),
    Column("reviewed", Text),  # null until someone has looked, and empty where they dropped the caption
    Column("flags", Text, nullable=False, server_default=""),  # as they follow a caption in plain text
)
