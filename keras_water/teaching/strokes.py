"""Brush strokes, which are kept as lines so that they suit a picture at any size."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from keras_water.arrays import IGNORE, LAND, WATER, Array, Size
from keras_water.errors import UsageError
from keras_water.limits import MAX_STROKE_POINTS

_BITS = 4


@dataclass(frozen=True)
class Stroke:
    """One stroke of a brush.

    Attributes:
        water: Whether it says "this is water", or else "this is land".
        points: Its course: each x and y as a share of the picture's width and height.
        width: The brush's width, as a share of the picture's longer side.
    """

    water: bool
    points: Sequence[Sequence[float]]
    width: float = 0.02

    def __post_init__(self) -> None:
        points = np.asarray(self.points, float)
        if points.shape[1:] != (2,) or not 0 < len(points) <= MAX_STROKE_POINTS:
            raise UsageError(f"a stroke needs from 1 to {MAX_STROKE_POINTS:,} points, as (x, y)")
        if not (((points >= 0) & (points <= 1)).all() and 0 < self.width <= 1):
            raise UsageError("give a stroke's points and width as shares of the picture, 0 to 1")
        object.__setattr__(self, "points", tuple(map(tuple, points.round(4).tolist())))
        object.__setattr__(self, "water", bool(self.water))
        object.__setattr__(self, "width", float(self.width))


def painted(strokes: Iterable[Stroke], size: Size) -> Array:
    """Labels that are ignored wherever no stroke lies. A later stroke covers an earlier one."""
    labels = np.full(size, IGNORE, np.uint8)
    for stroke in strokes:
        points = np.multiply([*stroke.points, stroke.points[-1]], size[::-1]) - 0.5
        course = np.rint(points * (1 << _BITS)).astype(np.int32)
        width = max(1, round(stroke.width * max(size)))
        cv2.polylines(labels, [course], False, WATER if stroke.water else LAND, width, shift=_BITS)
    return labels
