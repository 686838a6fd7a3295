"""Who rates, and whose ratings count."""

import secrets
from typing import Any

from sqlalchemy import Row

from annotations import pool
from annotations.errors import StudyError
from annotations.links import list_links
from annotations.schema import raters
from annotations.study import Study


def new_rater(name: str) -> dict[str, Any]:
    """The pseudonym is random, since a hash of a name could be matched to it."""
    return {"name": name, "pseudonym": f"rater-{secrets.token_hex(6)}", "excluded": False, "answered": 0, "turns": 0}


def find_rater(study: Study, name: str) -> Row[Any]:
    """By name or by pseudonym."""
    if rater := study.find(raters, name=name.strip()) or study.find(raters, pseudonym=name.strip()):
        return rater
    raise StudyError(f"{study.name} has no rater called {name[:80]!r}")


def set_excluded(study: Study, name: str, excluded: bool) -> None:
    """An excluded rater's ratings stay stored but do not count, and their items go to others."""
    rater = find_rater(study, name)
    if rater.excluded != excluded:
        study.update(raters, rater.id, excluded=excluded)
        pool.release_held(study, rater.id)
        pool.reopen_answered(study, rater.id, 1 if excluded else -1)


def personal_path(study: Study, name: str) -> str:
    """For a rater who has lost their browser's cookie, to go on as themselves."""
    rater = find_rater(study, name)
    working = [link for link in list_links(study) if not link.revoked]
    if not working or not rater.secret:
        raise StudyError(f"{study.name} has no working link for {rater.name}. Add one first")
    link = next((link for link in working if link.id == rater.link_id), working[-1])
    return f"{link.path}?resume={rater.secret}"
