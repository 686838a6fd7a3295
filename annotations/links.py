"""The links that raters come by."""

import secrets
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection, Row, select

from annotations.errors import AccessError, StudyError
from annotations.schema import Origin, links, studies
from annotations.study import Study


@dataclass(frozen=True)
class Crowd:
    """The terms for paid participants."""

    consent: str
    quota: int
    completion_code: str

    def __post_init__(self) -> None:
        if not self.consent.strip() or not self.completion_code.strip() or self.quota < 1:
            raise StudyError("A crowd's link needs a consent text, a quota of at least 1 item and a completion code")


@dataclass(frozen=True)
class Link:
    id: int
    token: str
    revoked: bool
    crowd: Crowd | None

    @property
    def path(self) -> str:
        return f"/rate/{self.token}/"


def add_link(study: Study, crowd: Crowd | None = None) -> Link:
    if study.origin != Origin.COLLECTED:
        raise StudyError(f"{study.name} holds {study.origin} ratings, and has no items to hand out")
    terms = crowd and asdict(crowd)
    return _link(study.get(links, study.add(links, token=secrets.token_hex(16), revoked=False, crowd=terms)))


def list_links(study: Study) -> list[Link]:
    return [_link(row) for row in study.run(study.select(links).order_by(links.c.id))]


def revoke_link(study: Study, address: str) -> None:
    """`address` is the link, or just its token. Ratings that came by it stay."""
    link = next((link for link in list_links(study) if link.token in address), None)
    if link is None:
        raise StudyError(f"That is not one of {study.name}'s links")
    study.update(links, link.id, revoked=True)


def follow_link(connection: Connection, token: str, lock: bool) -> tuple[Study, Link]:
    query = select(studies, links.c.id.label("link_id"), links.c.crowd).join(links)
    query = query.where(links.c.token == token, ~links.c.revoked)
    row = connection.execute(query.with_for_update() if lock else query).first() if token.isalnum() else None
    if row is None:
        raise AccessError("This link does not work. It may have been withdrawn; ask whoever sent it")
    return Study(connection, row), Link(row.link_id, token, False, row.crowd and Crowd(**row.crowd))


def _link(row: Row[Any]) -> Link:
    return Link(row.id, row.token, row.revoked, row.crowd and Crowd(**row.crowd))
