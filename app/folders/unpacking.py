"""Keep uploaded photos and zip files as one folder of photos."""

import shutil
import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from zipfile import BadZipFile, ZipFile, ZipInfo

from core import PhotoError
from core.images import MAX_BYTES, PHOTO_SUFFIXES
from core.paths import replacing
from core.progress import Track
from core.text import some

MAX_UPLOAD_BYTES = 4 * 1024**3
MAX_UNPACKED_BYTES = 4 * MAX_UPLOAD_BYTES
MAX_ZIPPED_PHOTOS = 200_000


def unpack(uploads: Sequence[Path], folder: Path, track: Track) -> None:
    """What is there already, or is no photo, is left out. Among several uploads, each zip file gets a folder."""
    wanted = [path for path in uploads if path.suffix.lower() in (".zip", *PHOTO_SUFFIXES)]
    _refuse_repeats([path.name for path in wanted], "Put their folders in one zip file")
    for path in wanted:
        if path.suffix.lower() == ".zip":
            _unzip(path, folder / path.name if wanted[1:] else folder, track)
        elif not (folder / path.name).exists():
            with replacing(folder / path.name) as draft:
                shutil.copyfile(path, draft)


def _unzip(path: Path, folder: Path, track: Track) -> None:
    try:
        with ZipFile(path) as archive:
            members = [(name, member) for member in archive.infolist() if (name := _photo_name(member))]
            _check_sizes(path.name, [member for _, member in members])
            _refuse_repeats([name for name, _ in members], f"Rename one in {path.name}")
            pending = [(name, member) for name, member in members if not (folder / name).exists()]
            for name, member in track(iter(pending), len(pending), "Unpacking"):
                with replacing(folder / name) as draft, archive.open(member) as packed, draft.open("wb") as file:
                    shutil.copyfileobj(packed, file)
    except (BadZipFile, zlib.error, EOFError, RuntimeError) as error:  # the last is for passwords and unknown methods
        cause = "it has a password" if "password" in str(error) else error
        raise PhotoError(f"{path.name}: not a readable zip file ({cause})") from error


def _photo_name(member: ZipInfo) -> str | None:
    """Below the folder, whatever the archive says. Windows' rules split at both kinds of slash."""
    path = PureWindowsPath(member.filename)
    parts = [part.replace(":", "_") for part in path.parts[bool(path.anchor) :] if part != ".."]
    is_photo = not member.is_dir() and path.suffix.lower() in PHOTO_SUFFIXES
    return "/".join(parts) if is_photo and not any(part.startswith(".") for part in parts) else None


def _check_sizes(archive: str, members: Sequence[ZipInfo]) -> None:
    """By the sizes that it declares, past which `zipfile` never reads."""
    if len(members) > MAX_ZIPPED_PHOTOS or sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        limit = f"{MAX_ZIPPED_PHOTOS:,} photos and {MAX_UNPACKED_BYTES // 1024**3} GB unpacked"
        raise PhotoError(f"{archive}: over the limit of {limit}. Name a folder on the server instead")
    if large := [member.filename for member in members if member.file_size > MAX_BYTES]:
        raise PhotoError(f"{archive}: over the limit of {MAX_BYTES // 1024**2} MB for a photo: {some(large)}")


def _refuse_repeats(names: Sequence[str], remedy: str) -> None:
    if repeated := [name for name, times in Counter(map(str.casefold, names)).items() if times > 1]:
        raise PhotoError(f"Two photos are called {some(repeated)}. {remedy}")
