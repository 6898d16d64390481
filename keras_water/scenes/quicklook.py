"""A small picture of a scene with its water tinted, and a legend."""

import math

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from keras_water.arrays import IGNORE, WATER, Array, Size, Window
from keras_water.runtime.drawing import WATER_COLOUR, displayable, shown_bands, tint

_LONGEST, _SHORTEST = 1400, 700  # a scene is shrunk or enlarged until its longer side is between
CLOUD_COLOUR, NODATA_COLOUR = (226, 208, 240), (0, 0, 0)
_LEGEND = {"water": WATER_COLOUR, "cloud, shadow or snow": CLOUD_COLOUR, "no data": NODATA_COLOUR}
_LEGEND_SIZE = (400, 32)


class QuickLook:
    """Every nth pixel of a scene and of its mask, gathered as the tiles pass."""

    def __init__(self, shape: Size, bands: tuple[str, ...], dtype: str) -> None:
        self.step = math.ceil(max(shape) / _LONGEST)
        small = tuple(-(-side // self.step) for side in shape)
        self.shown = shown_bands(bands, len(bands))
        self.pixels, self.classes = np.zeros((*small, 3), dtype), np.zeros(small, np.uint8)
        self.cloud, self.some_water = np.zeros((2, *small), bool)

    def _places(self, window: Window) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
        taken = tuple(slice(-span.start % self.step, None, self.step) for span in window)
        place = (slice(-(-span.start // self.step), -(-span.stop // self.step)) for span in window)
        return taken, tuple(place)

    def add_scene(self, window: Window, pixels: Array, cloud: Array) -> None:
        """Takes in one tile, and where it has data but the ground is hidden."""
        taken, place = self._places(window)
        self.pixels[place], self.cloud[place] = pixels[taken][..., self.shown], cloud[taken]

    def add_mask(self, window: Window, classes: Array) -> None:
        """Takes in a part of the mask. Water that falls between the samples is noted too."""
        taken, place = self._places(window)
        self.classes[place] = classes[taken]
        if self.step > 1 and (wet := classes == WATER).any():
            cell = np.ones((self.step, self.step), np.uint8)
            self.some_water[place] = cv2.dilate(wet.view(np.uint8), cell, anchor=(0, 0))[taken]

    def picture(self) -> Array:
        """Water has no outline, which would cover a pond or a stream whole."""
        unseen, wet = self.classes == IGNORE, self.classes == WATER
        canvas = np.array(displayable(self.pixels, ground=~unseen), order="C")
        tint(canvas, wet, WATER_COLOUR, 0.7)
        tint(canvas, self.some_water & ~wet, WATER_COLOUR, 0.45)
        canvas[unseen] = NODATA_COLOUR
        canvas[unseen & self.cloud] = CLOUD_COLOUR
        zoom = max(1, _SHORTEST // max(wet.shape))
        return _with_legend(canvas.repeat(zoom, axis=0).repeat(zoom, axis=1))


def place_in_scene(
    picture: tuple[int, ...], scene: Size, across: float, down: float
) -> tuple[float, float]:
    """Turns shares of a quick-look of this shape, with its legend, into shares of its scene."""
    height = picture[0] - _LEGEND_SIZE[1]
    return across * picture[1] / (height * scene[1] / scene[0]), down * picture[0] / height


def _with_legend(canvas: Array) -> Array:
    height, width = canvas.shape[:2]
    page = Image.new("RGB", (max(width, _LEGEND_SIZE[0]), height + _LEGEND_SIZE[1]), "white")
    page.paste(Image.fromarray(canvas))
    pen, font, left = ImageDraw.Draw(page), ImageFont.load_default(15), 8.0
    for words, colour in _LEGEND.items():
        pen.rectangle((left, height + 8, left + 16, height + 24), colour, "grey")
        pen.text((left + 22, height + 7), words, "black", font)
        left += 42 + pen.textlength(words, font)
    return np.asarray(page)
