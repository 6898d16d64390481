"""The one path from a picture to a model's input, shared by training and every runtime."""

import cv2
import numpy as np

from keras_water.arrays import Array, Size
from keras_water.card import GREY, ModelCard
from keras_water.errors import InputError


def resize(pixels: Array, size: Size) -> Array:
    """Scales (H, W) or (H, W, C) pixels to `size`, without aliasing.

    Halving first averages every pixel, as an area filter does, at a fraction of its cost.
    """
    height, width = size
    bands = pixels.shape[2:]
    while pixels.shape[0] >= 2 * height or pixels.shape[1] >= 2 * width:
        rows, columns = pixels.shape[:2]
        halved = (
            columns // 2 if columns >= 2 * width else columns,
            rows // 2 if rows >= 2 * height else rows,
        )
        pixels = cv2.resize(pixels, halved, interpolation=cv2.INTER_LINEAR)
    if pixels.shape[:2] != size:
        pixels = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR)
    return pixels.reshape(*size, *bands)


def resize_labels(labels: Array, size: Size) -> Array:
    """Scales uint8 labels to `size` without mixing them."""
    return cv2.resize(labels, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def pad(pixels: Array, size: Size) -> Array:
    """Mirrors pixels past their bottom and right edges until they fill `size`."""
    missing = [(0, size[0] - pixels.shape[0]), (0, size[1] - pixels.shape[1]), (0, 0)]
    if pixels.shape[:2] == size:
        return pixels
    return np.pad(pixels, missing[: pixels.ndim], mode="symmetric")


def within(shape: tuple[int, ...], longest: float) -> Size:
    """This shape's height and width, scaled down if either is over `longest`."""
    scale = min(1.0, longest / max(shape[:2]))
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def working_size(shape: tuple[int, ...], card: ModelCard) -> Size:
    """The size at which the model sees a picture of this shape."""
    return card.size if card.fit == "resize" else within(shape, card.max_side or np.inf)


def prepare(pixels: Array, card: ModelCard) -> Array:
    """Brings (H, W, C) pixels to the bands, scale and contrast that the card names."""
    if card.bands == GREY and pixels.shape[2] == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[..., None]
    if pixels.shape[2] != len(card.bands) or pixels.dtype != card.input_dtype:
        raise InputError(
            f"has {pixels.shape[2]} bands of {pixels.dtype}, but {card.name} takes "
            f"{', '.join(card.bands)} as {card.values}; choose another model"
        )
    return equalise(resize(pixels, working_size(pixels.shape, card)), card)


def equalise(pixels: Array, card: ModelCard) -> Array:
    """Flattens each band's histogram, if the card asks for that."""
    if card.equalise and card.kind.is_picture:
        return np.dstack([cv2.equalizeHist(band) for band in cv2.split(pixels)])
    return pixels
