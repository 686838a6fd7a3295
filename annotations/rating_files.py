"""Read ratings that were collected elsewhere: a table, or Flickr8k's own judgment files."""

import re
from collections.abc import Iterator
from pathlib import Path
from sys import intern
from typing import NamedTuple

from annotations.errors import StudyError
from annotations.spreadsheet import restored
from annotations.study import MAX_NAME_CHARACTERS
from core.tables import Row, read_table, read_text

DEFAULT_CRITERION = "overall"
FLICKR8K_CAPTIONS = "Flickr8k.token.txt"
_REQUIRED = {
    "image": ("photo", "file_name", "image_id"),
    "caption": (),
    "system": ("model",),
    "rater": ("annotator", "rater_id"),
    "score": ("rating",),
}
_OPTIONAL = dict.fromkeys(("criterion", "seconds", "comment", "other_caption", "shown_caption"), ())
_FLICKR8K_LINE = re.compile(r"\s*(\S+\.jpg)\s+((\S+)#\d+)\s+([\d.]+)\s+(\d+)\s+(\d+)\s*")
_MOST_VOTES = 1000
_LARGEST_SCORE = 1e9


class Rating(NamedTuple):
    image: str
    caption: str
    system: str
    rater: str | None
    """None where the file does not tell raters apart."""
    criterion: str
    score: float
    seconds: float | None = None
    comment: str | None = None
    row: int = 0


def read_ratings(path: Path, captions: Path | None = None) -> list[Rating]:
    """Flickr8k's judgments name their captions by number, so they need `captions`, or that file beside them."""
    if path.suffix.lower() == ".txt" and _FLICKR8K_LINE.match(text := read_text(path)):
        ratings = list(_flickr8k_ratings(path.name, text, captions or path.with_name(FLICKR8K_CAPTIONS)))
    else:
        ratings = [_rating(row, path.suffix.lower() == ".csv") for row in read_table(path, _REQUIRED, _OPTIONAL)]
    if not ratings:
        raise StudyError(f"{path.name}: has no ratings")
    return ratings


def _rating(row: Row, is_csv: bool) -> Rating:
    if row.get("other_caption"):
        raise row.error("this is a preference between two captions, and only scores can be imported")
    if is_csv and "shown_caption" in row.cells:  # our own export
        row.cells.update({name: restored(text) for name, text in row.cells.items()})
    system, rater, criterion = row["system"], row.get("rater"), row.get("criterion") or DEFAULT_CRITERION
    if max(len(system), len(rater), len(criterion), len(row["image"]) // 3) > MAX_NAME_CHARACTERS:
        raise row.error(
            f"a name is over the limit of {MAX_NAME_CHARACTERS} characters, or three times that for an image"
        )
    if abs(score := row.numeric("score")) > _LARGEST_SCORE:
        raise row.error(f"score {score:g} is over the limit of {_LARGEST_SCORE:,.0f}")
    seconds = row.numeric("seconds") if row.get("seconds") else None
    names = intern(row["image"]), intern(row.get("caption")), intern(system), intern(rater) or None, intern(criterion)
    return Rating(*names, score, seconds, row.get("comment") or None, row.number)


def _flickr8k_ratings(file: str, text: str, caption_file: Path) -> Iterator[Rating]:
    """Neither file tells its raters apart: the experts' three scores are sorted, and the crowd's votes are counted."""
    if not caption_file.is_file():
        raise StudyError(f"{file} names its captions by number. Put {FLICKR8K_CAPTIONS} with it")
    captions = dict(re.findall(r"^(\S+)[ \t]+(.*\S)", read_text(caption_file), re.MULTILINE))
    lines = [(Row(file, number, {}), line) for number, line in enumerate(text.splitlines(), 1) if line.strip()]
    parsed = [(row, _FLICKR8K_LINE.fullmatch(line)) for row, line in lines]
    # The crowd's third column is a share of yes votes. No expert gives less than 1.
    by_crowd = any(match and (match[4].startswith("0") or "0" in (match[5], match[6])) for _, match in parsed)
    for row, match in parsed:
        if not match:
            raise row.error("expected a photo, a caption's number and three figures")
        image, caption_id, captioned, *figures = match.groups()
        if caption_id not in captions:
            raise row.error(f"{caption_id} is not in {caption_file.name}")
        if by_crowd and not 0 < int(figures[1]) + int(figures[2]) <= _MOST_VOTES:
            raise row.error(f"expected 1 to {_MOST_VOTES} votes")
        if not by_crowd and not set(figures) <= set("1234"):
            raise row.error("expected three scores from 1 to 4")
        system = "own caption" if captioned == image else "another photo's caption"
        for score in [1] * int(figures[1]) + [0] * int(figures[2]) if by_crowd else map(int, figures):
            criterion = "crowd" if by_crowd else "expert"
            yield Rating(image, captions[caption_id], system, None, criterion, score, row=row.number)
