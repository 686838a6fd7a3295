"""The paper-style grid: the photo, then each word with its map."""

import math
import textwrap
from functools import cache, partial
from importlib.metadata import distribution
from pathlib import Path
from typing import BinaryIO

import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from PIL import Image

from core.caption import Caption, MapKind
from core.errors import StudioError
from core.japanese import is_japanese

_COLUMNS = 5
_PANEL_INCHES, _GAP_INCHES, _LINE_INCHES = 2.0, 0.08, 0.3
_DOTS_PER_INCH = 150
_UNLIT = 0.22  # the brightness left where a map is zero


def spotlight(photo: Image.Image, heat: np.ndarray) -> np.ndarray:
    """The photo, bright where the map is strong."""
    smooth = Image.fromarray((heat / heat.max()).astype(np.float32)).resize(photo.size, Image.Resampling.BICUBIC)
    light = _UNLIT + (1 - _UNLIT) * np.asarray(smooth).clip(0, 1) ** 0.7
    return (np.asarray(photo) * light[..., None]).astype(np.uint8)


@cache
def _fonts() -> list[str]:
    """Matplotlib's own has no Japanese. Importing the package that holds one would change every figure's font."""
    fontManager.addfont(str(distribution("matplotlib-fontja").locate_file("matplotlib_fontja/fonts/ipaexg.ttf")))
    return ["DejaVu Sans", "IPAexGothic"]


def word_grid(photo: Image.Image, caption: Caption, kind: MapKind = "attention") -> Figure:
    side = _PANEL_INCHES * _DOTS_PER_INCH
    small = photo.resize([max(1, round(length * side / max(photo.size))) for length in photo.size])
    panels = [("", np.asarray(small))]
    for word in caption.words:
        if (heat := word.map(kind)) is None:
            raise StudioError(f"This sentence has no {kind} maps")
        probability = "" if word.probability is None else f" ({word.probability:.2f})"
        panels.append((word.text + probability, spotlight(small, heat)))

    columns = min(_COLUMNS, len(panels))
    title = textwrap.wrap(
        f"{kind.capitalize()}: {caption.marked_line}", (10 if is_japanese(caption.text) else 20) * columns
    )
    cell_width, photo_height = _PANEL_INCHES + _GAP_INCHES, small.height / _DOTS_PER_INCH
    cell_height = photo_height + _LINE_INCHES + _GAP_INCHES
    rows = math.ceil(len(panels) / columns)
    width, height = columns * cell_width + _GAP_INCHES, rows * cell_height + (len(title) + 0.5) * _LINE_INCHES
    figure = Figure((width, height), _DOTS_PER_INCH)
    # Placing images by hand is several times faster than a grid of axes. Dollar signs in text are not mathematics.
    write = partial(figure.text, ha="center", family=_fonts(), parse_math=False)
    write(0.5, 1 - 0.12 / height, "\n".join(title), va="top", size=13)
    for index, (label, pixels) in enumerate(panels):
        row, column = divmod(index, columns)
        middle, bottom = (
            _GAP_INCHES + column * cell_width + _PANEL_INCHES / 2,
            (rows - 1 - row) * cell_height + _GAP_INCHES,
        )
        figure.figimage(pixels, round(middle * _DOTS_PER_INCH - small.width / 2), round(bottom * _DOTS_PER_INCH))
        write(middle / width, (bottom + photo_height + 0.07) / height, label, size=11)
    return figure


def save_word_grid(photo: Image.Image, caption: Caption, kind: MapKind, file: Path | BinaryIO) -> None:
    word_grid(photo, caption, kind).savefig(file, format="png", pil_kwargs={"compress_level": 1})
