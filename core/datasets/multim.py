"""MultiM-Poem (Liu et al., 2018), which gives the address of each poem's photo. Users download those themselves."""

from pathlib import Path
from urllib.parse import urlsplit

from core.datasets.files import tidy_lines
from core.datasets.sample import Sample, Split
from core.datasets.splits import held_out
from core.errors import DatasetError
from core.images.naming import PhotoIndex
from core.tables import read_table

POEMS = "multim_poem.json"


def read_multim(folder: Path, split: Split) -> list[Sample]:
    """A photo is named by its poem's id, or as in its address. Many addresses are dead, so some may be missing."""
    photos, samples = {file.stem: file for file in PhotoIndex([folder]).files.values()}, {}
    for row in read_table(folder / POEMS, {"id": (), "poem": (), "image_url": ()}):
        if photo := photos.get(row["id"]) or photos.get(Path(urlsplit(row.get("image_url")).path).stem):
            samples[row["id"]] = Sample(row["id"], photo, (tidy_lines(row["poem"]),))
    if not samples:
        raise DatasetError(f"{folder}: has none of the photos of {POEMS}. Name each by its poem's id, as in 17.jpg")
    return [samples[number] for number in held_out(samples, split)]
