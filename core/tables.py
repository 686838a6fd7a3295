"""Tables as people save them: CSV, TSV, Excel, JSON and JSON Lines. Every cell is read as text."""

import csv
import gzip
import io
import json
import math
import re
import zlib
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from bs4 import UnicodeDammit
from python_calamine import CalamineError, CalamineWorkbook

from core.errors import TableError

MAX_BYTES = 1024**3
MAX_CELL_CHARACTERS = 10_000
_ENCODINGS = ["utf-8", "cp1252", "cp932"]  # the last two are Excel's, in the West and in Japan
_SEPARATORS = ",\t;|"
_ROWS_ABOVE_A_HEADER = 50
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]")

Columns = Mapping[str, Sequence[str]]
"""Each column's name, and the other headings that it goes by, best first."""
_Numbered = Iterable[tuple[int, Sequence[Any]]]


@dataclass(slots=True)
class Row:
    file: str
    number: int
    """As an editor or a spreadsheet counts them."""
    cells: dict[str, str]
    integers: tuple[str, ...] = ()
    """The columns that JSON gave as whole numbers."""

    def __getitem__(self, column: str) -> str:
        """A cell that has to be filled."""
        if not (text := self.get(column)):
            raise self.error(f"{column} is empty")
        return text

    def get(self, column: str) -> str:
        return self.cells.get(column, "")

    def numeric(self, column: str) -> float:
        text = self[column].replace("\N{MINUS SIGN}", "-")
        if _THOUSANDS.fullmatch(text):
            raise self.error(f"{column} {text!r} could be a decimal or thousands. Write it with a point, or no comma")
        if not _NUMBER.fullmatch(text) or not math.isfinite(value := float(text.replace(",", "."))):
            raise self.error(f"{column} {text[:40]!r} is not a number")
        return value

    def error(self, cause: str) -> TableError:
        return TableError(f"{self.file}, row {self.number}: {cause}")


def read_table(
    path: Path, required: Columns, optional: Columns | None = None, lists: Container[str] = ()
) -> Iterator[Row]:
    """The rows that are not empty. Headings match in any letter case, and may lie below a title.

    JSON may give a list in the columns `lists`, and commas then join it.
    """
    layout = _Layout(path.name, required, optional or {}, lists)
    if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
        return layout.rows(_sheet(path, layout))
    text = _decoded(path)
    if path.suffix.lower() in (".json", ".jsonl") or re.match(r'\s*(\[\s*)?\{\s*"', text):
        return layout.records(_json_records(text, path.name))
    separator = max(_SEPARATORS, key=lambda mark: layout.fit(_delimited(text[: 2**16], mark, path.name, strict=False)))
    return layout.rows(_delimited(text, separator, path.name, strict=True))


def read_text(path: Path) -> str:
    """Every kind of line ending becomes a line feed."""
    return re.sub(r"\r\n?", "\n", _decoded(path))


def cell_fault(text: str) -> str | None:
    """Why a database or a UTF-8 file should not be given it."""
    if len(text) > MAX_CELL_CHARACTERS:
        return f"is over the limit of {MAX_CELL_CHARACTERS:,} characters"
    return "holds a character that is not text" if _NOT_TEXT.search(text) else None


def _decoded(path: Path) -> str:
    return UnicodeDammit(_read_bytes(path), user_encodings=_ENCODINGS).unicode_markup or ""


def _read_bytes(path: Path) -> bytes:
    try:
        is_gzipped = path.suffix.lower() == ".gz"
        with gzip.open(path) if is_gzipped else path.open("rb") as file:
            # Seeking measures a packed file without holding it.
            if (file.seek(MAX_BYTES + 1) if is_gzipped else path.stat().st_size) > MAX_BYTES:
                raise TableError(f"{path.name}: over the limit of {MAX_BYTES // 1024**2} MB")
            return gzip.decompress(path.read_bytes()) if is_gzipped else file.read()
    except (OSError, EOFError, zlib.error) as error:
        raise TableError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


class _Layout:
    def __init__(self, file: str, required: Columns, optional: Columns, lists: Container[str]) -> None:
        self._file, self._required, self._lists = file, required, lists
        self._headings = {name: [name, *others] for name, others in {**required, **optional}.items()}
        self._places = lru_cache(maxsize=64)(self._find_places)

    def fit(self, lines: _Numbered) -> int:
        """The most required columns that one of the first rows names."""
        return max((self._named(cells) for _, cells in islice(lines, _ROWS_ABOVE_A_HEADER)), default=0)

    def is_whole(self, lines: _Numbered) -> bool:
        return self.fit(lines) == len(self._required)

    def rows(self, lines: _Numbered) -> Iterator[Row]:
        lines, above = iter(lines), []
        for number, header in islice(lines, _ROWS_ABOVE_A_HEADER):
            above.append((number, header))
            if self._named(header) == len(self._required):
                break
        number, header = max(above, key=lambda line: self._named(line[1]), default=(1, ()))
        places = self._places(tuple(header))
        self._require(places, f"row {number}")
        width = max(place for place, cell in enumerate(header) if cell != "") + 1
        for number, cells in lines:
            if cells != header and (filled := [place for place, cell in enumerate(cells) if str(cell).strip()]):
                row = self._row(number, cells, places)
                if filled[-1] >= width:
                    raise row.error("has more cells than the header. Quote text that holds the separator")
                yield row

    def records(self, records: Iterable[tuple[int, Any]]) -> Iterator[Row]:
        for number, record in records:
            if not isinstance(record, dict):
                raise Row(self._file, number, {}).error("not a JSON object")
            places = self._places(tuple(record))
            self._require(places, f"row {number}")
            yield self._row(number, list(record.values()), places)

    def _named(self, cells: Sequence[Any]) -> int:
        found = set(map(_heading, cells))
        return sum(not found.isdisjoint(self._headings[name]) for name in self._required)

    def _find_places(self, header: tuple[Any, ...]) -> dict[str, int]:
        found, places = list(map(_heading, header)), {}
        for name, headings in self._headings.items():
            if heading := next((heading for heading in headings if heading in found), None):
                if found.count(heading) > 1:
                    raise TableError(f"{self._file}: two columns are called {heading}. Keep one")
                places[name] = found.index(heading)
        return places

    def _require(self, places: Mapping[str, int], where: str) -> None:
        if missing := [name for name in self._required if name not in places]:
            needed = ", ".join(self._required)
            raise TableError(f"{self._file}, {where}: no column called {' or '.join(missing)}. It needs: {needed}")

    def _row(self, number: int, cells: Sequence[Any], places: Mapping[str, int]) -> Row:
        row = Row(self._file, number, {})
        for name, place in places.items():
            cell = cells[place] if place < len(cells) else None
            if isinstance(cell, list | dict):
                if name not in self._lists:
                    raise row.error(f"{name} holds several values. Give each a row")
                cell = ", ".join(map(str, cell))
            if type(cell) is int:
                row.integers += (name,)
            text = row.cells[name] = _text(cell)
            if fault := cell_fault(text):
                raise row.error(f"{name} {fault}")
        return row


def _heading(cell: Any) -> str:
    return re.sub(r"[\s-]+", "_", str(cell).strip().lower())


def _text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))  # a spreadsheet's 7 is 7.0
    return "" if cell is None else str(cell).strip()


def _delimited(text: str, separator: str, file: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        cause = f"{error}. Put a cell that holds a quotation mark in quotes, and double the mark"
        if "field limit" in str(error):
            cause = f"a cell is over the limit of {MAX_CELL_CHARACTERS:,} characters, or its quotes are never closed"
        raise Row(file, start, {}).error(cause) from error


def _sheet(path: Path, layout: _Layout) -> _Numbered:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(_read_bytes(path)))
        sheets = {
            name: list(
                enumerate(book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False), 1)
            )
            for name in book.sheet_names
        }
    except CalamineError as error:
        raise TableError(f"{path.name}: not a readable spreadsheet ({error})") from error
    if len(whole := [name for name, lines in sheets.items() if layout.is_whole(lines)]) > 1:
        raise TableError(f"{path.name}: the sheets {' and '.join(whole)} each hold such a table. Save one at a time")
    return max(sheets.values(), key=layout.fit, default=[])


def _json_records(text: str, file: str) -> Iterator[tuple[int, Any]]:
    is_list = text.lstrip().startswith("[")
    for number, line in enumerate([text] if is_list else io.StringIO(text, newline=None), 1):
        try:
            if is_list:
                yield from enumerate(json.loads(line), 1)
            elif line.strip():
                yield number, json.loads(line)
        except json.JSONDecodeError as error:
            raise Row(file, error.lineno if is_list else number, {}).error(f"not JSON ({error.msg})") from error
        except (ValueError, RecursionError) as error:
            raise Row(file, number, {}).error(f"not JSON ({error})") from error
