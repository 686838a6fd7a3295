"""Errors whose messages are written for the user."""


class StudioError(Exception):
    """A failure with a known cause; interfaces show its message and no traceback."""


class WriteError(StudioError, OSError):
    """A file that could not be written. What it held before is still there."""


class PhotoError(StudioError):
    """A file that cannot be used as a photo."""


class DatasetError(StudioError):
    """A dataset that is missing or malformed."""


class TableError(StudioError):
    """A table that cannot be read, or a row that cannot be used."""


class MetricError(StudioError):
    """A metric that is unknown, or that cannot run here."""


class ControlError(StudioError):
    """Controls that are unknown, or that cannot all be met."""
