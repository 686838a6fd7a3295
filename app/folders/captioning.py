"""Caption a folder or uploads into the data folder, and review the result. Stopped part way, it continues."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from annotations.database import Database
from annotations.reviews import Review, unused_name
from app.folders.reviewing import PROBLEMS_SHOWN, review_captions
from app.folders.unpacking import unpack
from core import PhotoError, Steering, StudioError
from core.datasets.caption_files import read_captions
from core.images import file_digest
from core.images.naming import PhotoIndex
from core.judge.judge import Judge
from core.models.registry import find_model
from core.paths import data_folder
from core.progress import Track
from core.runs.plan import Run
from core.runs.run import caption_files
from core.text import some

if TYPE_CHECKING:
    from core.models.captioner import Captioner


@dataclass(frozen=True)
class FolderJob:
    name: str
    uploads: Sequence[Path]
    folder: Path | None
    steering: Steering
    judge: str

    def run(self, database: Database, captioner: Captioner, track: Track) -> list[str]:
        """Returns what to tell the user."""
        name = unused_name(database, self.name)
        captioner.check(self.steering)
        Judge.named(self.judge)
        if self.folder and not self.folder.is_dir():
            raise PhotoError(f"{self.folder}: no such folder")
        try:
            with FileLock(f"{_work_folder(name)}.lock", timeout=0):
                return self._run(name, database, captioner, track)
        except Timeout:
            raise StudioError(f"{name} is being captioned now. It will be listed when it is done") from None

    def _run(self, name: str, database: Database, captioner: Captioner, track: Track) -> list[str]:
        # Other photos or settings under the same name are another run, and must not continue this one.
        weights = find_model(captioner.name).weights_id
        sources = self.folder.resolve() if self.folder else sorted(map(file_digest, self.uploads))
        work = _work_folder(name) / _digest(repr((sources, weights, self.steering)))
        photos, results = self.folder or work / "photos", work / "captions.jsonl"
        if not self.folder:
            unpack(self.uploads, photos, track)
            if not photos.exists():
                raise PhotoError(f"No photos in {some(path.name for path in self.uploads)}")
        problems: list[PhotoError] = []
        run = Run([str(photos)], captioner.name, format="jsonl", output=results, device=captioner.device)
        tally = caption_files(replace(run, steering=self.steering), problems.append, track, captioner)
        notes = [str(problem).removeprefix(f"{photos}{os.sep}") for problem in problems[:PROBLEMS_SHOWN]]
        if not results.exists():
            raise PhotoError(f"No photo could be read. {' '.join(notes)}")
        # Exports name a photo within its folder, not by where the server happens to keep it.
        named = [(row, Path(row.image).relative_to(photos).as_posix()) for row in read_captions(results)]
        rows = [row._replace(image=image, image_id=image) for row, image in named]
        made = review_captions(database, name, rows, PhotoIndex([photos]), self.judge, captioner.device, track)
        return [*made, *([f"Left out, as they could not be read: {tally.failed:,}.", *notes] if problems else [])]


def delete_review(database: Database, name: str) -> None:
    """With the photos that were uploaded for it."""
    Review(database, name).delete()
    if (work := _work_folder(name.strip())).exists():
        shutil.rmtree(work)


def _work_folder(name: str) -> Path:
    return data_folder() / "runs" / _digest(name)


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]
