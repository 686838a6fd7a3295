"""Errors whose messages are written for a study's owner, or for a rater."""

from core.errors import StudioError


class StudyError(StudioError):
    """A request that a study cannot meet."""


class AccessError(StudyError):
    """A link that is not valid, or an item that is not this rater's."""


class StorageError(StudioError):
    """The database could not be opened, read or written. Nothing was changed."""
