"""Keep text from being run as a formula when a CSV file is opened, in a way that can be undone."""

import json
import re
from typing import Any

_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def neutralised(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def csv_cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return neutralised(value) if isinstance(value, str) else value


def restored(text: str) -> str:
    return text.removeprefix("'") if _FORMULA.match(text) else text
