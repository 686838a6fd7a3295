"""Keep text from being run as a formula when a CSV file is opened, in a way that can be undone."""

import re

_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def neutralised(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def restored(text: str) -> str:
    return text.removeprefix("'") if _FORMULA.match(text) else text
