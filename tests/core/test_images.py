import io
import os
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from core import PhotoError
from core.images import MAX_BYTES, find_photos, load_photo

# How a camera stores an upright scene under each EXIF orientation.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def scene():
    pixels = np.zeros((64, 96, 3), np.uint8)
    pixels[:32, :48], pixels[:32, 48:], pixels[32:, :48] = (220, 30, 30), (30, 220, 30), (30, 30, 220)
    return pixels


def difference(photo, pixels):
    assert (photo.mode, photo.size) == ("RGB", pixels.shape[1::-1])
    return np.abs(np.asarray(photo, float) - pixels).mean()


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff", "heic", "avif"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_comes_out_upright(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / f"photo.{suffix}"
    Image.fromarray(STORED[orientation](scene())).save(path, exif=exif.tobytes())
    assert difference(load_photo(path), scene()) < 6
    assert difference(load_photo(load_photo(Image.open(path))), scene()) < 6


@pytest.mark.parametrize(
    ("mode", "suffix"), [("P", "gif"), ("P", "png"), ("CMYK", "jpg"), ("RGB", "bmp"), ("RGBA", "png")]
)
def test_colour_modes_become_rgb(tmp_path, mode, suffix):
    Image.fromarray(scene()).convert(mode, palette=Image.Palette.ADAPTIVE).save(path := tmp_path / f"photo.{suffix}")
    assert difference(load_photo(path), scene()) < 6


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_a_black_drawing_on_a_clear_background_stays_visible(tmp_path, mode):
    drawing = Image.new("RGBA", (20, 20), (0, 0, 0, 0))
    drawing.paste((0, 0, 0, 255), (5, 5, 15, 15))
    drawing.convert(mode).save(path := tmp_path / "drawing.png")
    photo = load_photo(path)
    assert (photo.getpixel((0, 0)), photo.getpixel((10, 10))) == ((255, 255, 255), (0, 0, 0))


@pytest.mark.parametrize(
    ("dtype", "white", "suffix"),
    [("u1", 255, "png"), ("<u2", 65535, "png"), (">u2", 65535, "tiff"), ("i4", 65535, "tiff"), ("f4", 1, "tiff")],
)
def test_a_deep_grey_ramp_matches_its_eight_bit_twin(tmp_path, dtype, white, suffix):
    ramp = np.tile(np.arange(256), (4, 1))
    Image.fromarray((ramp * (white / 255)).astype(dtype)).save(path := tmp_path / f"ramp.{suffix}")
    assert difference(load_photo(path), np.dstack([ramp] * 3)) == 0


@pytest.mark.parametrize("suffix", ["jpg", "bmp"])
def test_a_large_photo_is_shrunk_whole(tmp_path, suffix):
    Image.fromarray(scene()).resize((3300, 2200), Image.Resampling.NEAREST).save(path := tmp_path / f"large.{suffix}")
    photo = load_photo(path)
    assert photo.size == (1650, 1100)
    assert difference(photo.resize((96, 64), Image.Resampling.BOX), scene()) < 3


def test_an_animation_gives_its_first_frame(tmp_path):
    first, second = Image.new("RGB", (8, 8), "red"), Image.new("RGB", (8, 8), "blue")
    first.save(path := tmp_path / "moving.gif", save_all=True, append_images=[second])
    assert load_photo(path).getpixel((0, 0)) == (255, 0, 0)


def png_claiming(width, height):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
        + chunk(b"IDAT", b"")
    )


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"just some text", "not a JPEG"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a JPEG"),
        (png_claiming(12000, 12000), "12000 x 12000 is over the limit of 125 megapixels"),
        (png_claiming(90000, 90000), "over the limit of 125 megapixels"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, cause):
    (tmp_path / "bad.png").write_bytes(content)
    with pytest.raises(PhotoError, match=f"bad.png: .*{cause}"):
        load_photo(tmp_path / "bad.png")


def test_cut_missing_and_huge_files(tmp_path, examples):
    (tmp_path / "cut.jpg").write_bytes(examples["cat"].read_bytes()[:9000])
    (tmp_path / "huge.jpg").touch()
    os.truncate(tmp_path / "huge.jpg", MAX_BYTES + 1)
    for name, cause in {"cut": "truncated", "missing": "No such file", "huge": "limit of 200 MB"}.items():
        with pytest.raises(PhotoError, match=f"{name}.jpg: .*{cause}"):
            load_photo(tmp_path / f"{name}.jpg")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "HEIF", "AVIF"])
@given(st.data())
def test_any_damage_gives_a_photo_or_a_photo_error(tmp_path_factory, kind, data):
    Image.fromarray(scene()[::4, ::4]).save(file := io.BytesIO(), kind)
    content = bytearray(file.getvalue())
    for index in data.draw(st.lists(st.integers(0, min(len(content), 400) - 1), min_size=1, max_size=3)):
        content[index] ^= data.draw(st.integers(1, 255))
    (path := tmp_path_factory.getbasetemp() / "damaged").write_bytes(content)
    try:
        outcome = load_photo(path).mode
    except PhotoError as error:
        outcome = str(error)
    assert outcome == "RGB" or outcome.startswith(f"{path}: ")


def test_folders_are_read_recursively_in_any_letter_case(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ["in/b.JPG", "in/deep/a.HeIc", "in/notes.txt", "in/._b.JPG", "in/.thumbnails/c.jpg"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "in/deep/loop").symlink_to(tmp_path / "in")
    assert find_photos(["./in", "in/b.JPG", "in/notes.txt"]) == ["./in/b.JPG", "./in/deep/a.HeIc", "in/notes.txt"]
