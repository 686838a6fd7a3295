"""Gold checks that a study's owner wrote."""

from pathlib import Path

from annotations.design import Item, shown_alike
from annotations.errors import StudyError
from annotations.schema import Role
from annotations.tasks import Kind, Task
from core.tables import Row, read_table

_ANSWER_COLUMNS = {Kind.SCALE: ("low", "high"), Kind.PAIRWISE: ("worse_caption",), Kind.HUMAN_OR_MACHINE: ("author",)}
_AUTHORS = {"human": 1, "machine": 0}


def read_gold(path: Path, task: Task) -> list[Item]:
    if task.kind not in _ANSWER_COLUMNS:
        raise StudyError("A written caption has no right answer, so this task takes no gold checks")
    rows = read_table(path, dict.fromkeys(("image", "caption", *_ANSWER_COLUMNS[task.kind]), ()))
    if not (checks := [_check(row, task) for row in rows]):
        raise StudyError(f"{path.name}: has no rows")
    return checks


def _check(row: Row, task: Task) -> Item:
    captions = [row["caption"]]
    if task.kind == Kind.PAIRWISE:
        captions.append(row["worse_caption"])
        low = high = 1.0
    elif task.kind == Kind.HUMAN_OR_MACHINE:
        if row["author"].lower() not in _AUTHORS:
            raise row.error(f"author is human or machine, not {row['author'][:40]!r}")
        low = high = _AUTHORS[row["author"].lower()]
    else:
        low, high, scale = row.numeric("low"), row.numeric("high"), task.criteria[0]
        if not scale.low <= low <= high <= scale.high:
            raise row.error(f"{low:g} to {high:g} is no range on the scale of {scale.low:g} to {scale.high:g}")
    return Item(row["image"], [*map(shown_alike, captions)], (), Role.GOLD, (low, high))
