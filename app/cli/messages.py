"""Progress and errors go to standard error; standard output is for results."""

import sys


def say(message: str) -> None:
    from core.progress import Bar
    from core.text import printable

    Bar.write(printable(message), file=sys.stderr)
