"""Read a dataset's text files, naming the file when that fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tarfile import TarError

from core.errors import DatasetError


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DatasetError(f"{path}: {error.strerror or error}") from error
    except KeyError as error:
        raise DatasetError(f"{path}: {error} is missing") from error
    except (ValueError, TypeError, AttributeError, SyntaxError, EOFError, TarError, ZeroDivisionError) as error:
        raise DatasetError(f"{path}: not in the expected format ({error})") from error


def first_folder(folder: Path, *names: str) -> Path:
    """The first of these within `folder` that exists, or else `folder`."""
    return next((folder / name for name in names if (folder / name).is_dir()), folder)


def one_line(caption: str) -> str:
    return " ".join(caption.split())


def tidy_lines(text: str) -> str:
    return "\n".join(filter(None, map(one_line, text.splitlines())))


def read_lines(path: Path) -> list[str]:
    """The non-empty lines of a UTF-8 file."""
    with reading(path), path.open(encoding="utf-8-sig") as file:
        return [line for line in map(str.strip, file) if line]
