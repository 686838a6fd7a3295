"""Input past a limit is refused by a process that has too little memory to hold it."""

import gzip
import json
import struct
import subprocess
import sys
import zipfile
import zlib

import openpyxl
import pytest

from tests.app.commands import ROOT

pytest.importorskip("resource")

CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (700 * 2**20,) * 2)
from pathlib import Path
from annotations.rating_files import read_ratings
from app.folders.unpacking import unpack
from core import *
from core.datasets.caption_files import read_captions
from core.datasets.texts import read_corpus
from core.grounding.grounder import as_caption
from core.images import load_photo
from core.progress import untracked
for call in sys.argv[1:]:
    try:
        eval(call)
    except StudioError as error:
        print(json.dumps(str(error)), flush=True)
    else:
        print('"accepted"')
"""
REFUSALS = {
    "load_photo('sparse.jpg')": "limit of 200 MB",
    "load_photo('vast.png')": "limit of 125 megapixels",
    "load_photo('large.png')": "limit of 125 megapixels",
    "read_captions(Path('sparse.csv'))": "limit of 1024 MB",
    "read_captions(Path('sparse.json'))": "limit of 1024 MB",
    "read_ratings(Path('sparse.xlsx'), None)": "limit of 1024 MB",
    "read_corpus([Path('bomb.txt.gz')])": "limit of 1024 MB",
    "read_captions(Path('long.csv'))": "limit of 10,000 characters",
    "read_captions(Path('long.txt'))": "limit of 10,000 characters",
    "read_captions(Path('stray.xlsx'))": "100000000",
    "unpack([Path('bomb.zip')], Path('to'), untracked)": "limit of 200 MB for a photo",
    "as_caption('a ' * 10**7)": "limit is 256 words",
    "template_of('a ' * 10**6)": "30 words",
    "Steering(template='NOUN ' * 10**6)": "30",
    "Steering(['a' * 10**7])": "limit is 5 words",
    "Steering(banned=map(str, range(10**5)))": "limit is 100",
    "Steering(opening='a ' * 10**6)": "limit is 15 words",
    "Decoding(beams=10**9)": "from 1 to 32",
}


def png_of(side):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 6, 0, 0, 0)) + chunk(b"IDAT")


def test_each_limit_refuses_under_a_memory_cap(tmp_path):
    for suffix in ("jpg", "csv", "json", "xlsx"):
        with (tmp_path / f"sparse.{suffix}").open("wb") as file:
            file.truncate(8 * 1024**3)
    (tmp_path / "vast.png").write_bytes(png_of(100_000))
    (tmp_path / "large.png").write_bytes(png_of(12_000))
    (tmp_path / "bomb.txt.gz").write_bytes(gzip.compress(bytes(2**24)) * 300)
    (tmp_path / "long.csv").write_text(f"image,caption\na.jpg,{'a' * 10**6}")
    (tmp_path / "long.txt").write_text(f"a.jpg\t{'a' * 10**6}")
    book = openpyxl.Workbook()
    book.active.append(["image", "caption"])
    book.active["XFD1048576"] = "a slip of the hand"
    book.save(tmp_path / "stray.xlsx")
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w") as archive:
        archive.writestr("a.jpg", "")
        archive.filelist[0].file_size = 1024**3

    environment = {"PYTHONPATH": str(ROOT), "OPENBLAS_NUM_THREADS": "1"}
    result = subprocess.run(
        [sys.executable, "-c", CAPPED, *REFUSALS], cwd=tmp_path, env=environment, capture_output=True, timeout=120
    )
    said = dict(zip(REFUSALS, map(json.loads, result.stdout.splitlines()), strict=False))
    assert {call: said.get(call) for call, cause in REFUSALS.items() if cause not in said.get(call, "")} == {}, (
        result.stderr
    )
