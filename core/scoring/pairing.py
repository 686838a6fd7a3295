"""Line systems' captions up with references. No photo is dropped without a word."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from core.datasets import Sample
from core.datasets.caption_files import FileCaption, check_captions, read_captions, read_systems
from core.datasets.coco import read_objects
from core.errors import DatasetError
from core.images.naming import NameIndex, PhotoIndex
from core.text import some


@dataclass(frozen=True)
class Pairing:
    image_ids: list[int | str]
    """As the first system gives them."""
    images: list[str]
    """Their files, as the references give them."""
    references: list[list[str]]
    systems: dict[str, list[str]]
    unscored: list[int | str]
    """Photos that have references and no caption."""
    photos: list[Path] | None = None
    labelled: list[Sample] | None = None

    def with_photos(self, folder: Path, index: PhotoIndex | None = None) -> Pairing:
        """`index` is the folder's, where that has been made already."""
        index = index or PhotoIndex([folder])
        found = index.match(self.images)
        if missing := [image for image in self.images if image not in found]:
            raise DatasetError(f"{folder}: has no photo for {some(missing)}")
        return replace(self, photos=[index.files[found[image]] for image in self.images])

    def with_objects(self, instances: Path) -> Pairing:
        samples = {sample.photo.name: sample for sample in read_objects(instances)}
        found = NameIndex(samples).match(self.images)
        if missing := [image for image in self.images if image not in found]:
            raise DatasetError(f"{instances.name}: does not list {some(missing)}")
        pairs = zip(self.images, self.references, strict=True)
        return replace(self, labelled=[replace(samples[found[image]], captions=tuple(own)) for image, own in pairs])


def pair_files(results: Sequence[Path], references: Path | None) -> Pairing:
    """Without references, the first results name the photos."""
    by_photo: dict[str, list[FileCaption]] = defaultdict(list)
    for row in read_captions(references or results[0]):
        if row.caption or not references:
            by_photo[str(row.image_id)].append(row)
    systems: dict[str, dict[str, FileCaption]] = {}
    for path in results:
        for name, rows in read_systems(path).items():
            unique_name = name if name not in systems else f"{name} ({len(systems) + 1})"
            systems[unique_name] = _by_photo(rows, by_photo, path, references or results[0])
    (first_name, first), *others = systems.items()
    for name, own in others:
        if unshared := sorted(first.keys() ^ own.keys()):
            raise DatasetError(
                f"{first_name} and {name} must caption the same photos, but only one has {some(unshared)}"
            )
    return Pairing(
        [row.image_id for row in first.values()],
        [by_photo[photo][0].image for photo in first],
        [[row.caption for row in by_photo[photo] if references] for photo in first],
        {name: [own[photo].caption for photo in first] for name, own in systems.items()},
        [rows[0].image_id for photo, rows in by_photo.items() if photo not in first],
    )


def pair_lists(
    captions: Sequence[str], references: Sequence[Sequence[str]] | None, photos: Sequence[Path] | None
) -> Pairing:
    """Row by row. A caption's id is its place."""
    if not captions:
        raise DatasetError("There are no captions to score")
    for kind, given in (("lists of references", references), ("images", photos)):
        if given and len(given) != len(captions):
            raise DatasetError(f"There are {len(captions)} captions but {len(given)} {kind}. Give one for each")
    own = [[*filter(str.strip, texts)] for texts in references or [()] * len(captions)]
    check_captions(chain(captions, *own), "The captions")
    places = range(len(captions))
    return Pairing([*places], [*map(str, places)], own, {"captions": [*captions]}, [], [*photos] if photos else None)


def _by_photo(
    rows: Sequence[FileCaption], known: Mapping[str, Sequence[FileCaption]], path: Path, references: Path
) -> dict[str, FileCaption]:
    """By the references' id. A result that has none of those ids is looked for by its file's name."""
    by_name = {}
    if strangers := [row.image for row in rows if str(row.image_id) not in known]:
        ids = {own[0].image: photo for photo, own in known.items()}
        by_name = {image: ids[name] for image, name in NameIndex(ids).match(strangers).items()}
        if extra := [image for image in strangers if image not in by_name]:
            raise DatasetError(f"{path.name}: {references.name} has nothing for {some(extra)}")
    photos = [str(row.image_id) if str(row.image_id) in known else by_name[row.image] for row in rows]
    if repeated := [photo for photo, times in Counter(photos).items() if times > 1]:
        raise DatasetError(f"{path.name}: has several captions for {some(repeated)}. Keep one for each")
    return dict(zip(photos, rows, strict=True))
