import io

import numpy as np
import pytest
from PIL import Image

from core import Caption, StudioError, Word
from core.figures import save_word_grid, word_grid

PHOTO = Image.new("RGB", (600, 200), "white")


def planted(row, column):
    heat = np.zeros((6, 6))
    heat[row, column] = 1
    return heat


def test_a_planted_peak_lands_on_its_word_and_pixel():
    figure = word_grid(PHOTO, Caption((Word("one", 0.5, planted(1, 4)), Word("two", 0.25, planted(4, 0)))))
    assert [text.get_text() for text in figure.texts] == ["Attention: one two", "", "one (0.50)", "two (0.25)"]
    for image, cell in zip(figure.images[1:], [(1, 4), (4, 0)], strict=True):
        light = image.get_array()[..., 0]
        assert light.shape == (100, 300)
        assert tuple(np.array(np.unravel_index(light.argmax(), light.shape)) * 6 // light.shape) == cell


def test_text_is_not_read_as_mathematics_and_a_cut_is_marked():
    caption = Caption((Word(r"$\nope{$", grounding=planted(0, 0)),), truncated=True)
    save_word_grid(PHOTO, caption, "grounding", file := io.BytesIO())
    assert Image.open(file).format == "PNG"
    assert word_grid(PHOTO, caption, "grounding").texts[0].get_text().endswith("[truncated]")
    with pytest.raises(StudioError, match="no attention maps"):
        word_grid(PHOTO, caption, "attention")
