"""Make a dataset of the captions that people wrote in a study."""

import json
import re
import shutil
from pathlib import Path

from annotations.database import Database
from annotations.errors import StudyError
from annotations.judged import authored_captions
from annotations.photos import photo_file
from annotations.study import reading
from core.text import some


def study_dataset(database: Database, name: str, parent: Path) -> Path:
    """Returns its folder, which is new within `parent`."""
    with reading(database, name) as study:
        authored = authored_captions(study)
    if not authored:
        raise StudyError(f"{study.name} has no captions that people wrote")
    if lacking := [photo.name for photo in authored if photo.digest is None]:
        raise StudyError(f"{study.name} has no copy of {some(lacking)}. Import it with its photos")
    (folder := parent / f"study-{re.sub(r'\W', '-', study.name)}").mkdir()
    with (folder / "captions.jsonl").open("w", encoding="utf-8") as table:
        for photo, own in authored.items():
            copy = Path(shutil.copy(photo_file(photo.digest or ""), folder))
            table.writelines(json.dumps({"image": copy.name, "caption": caption}) + "\n" for caption in own.human)
    return folder
