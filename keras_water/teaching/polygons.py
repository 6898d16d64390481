"""A mask as polygons that are few and simple enough to correct by hand."""

import cv2
import numpy as np

from keras_water.arrays import Array, Size
from keras_water.card import LAND_CLASS, WATER_CLASS
from keras_water.data.outlines import Drawing, Shape

_SIDE = 1024  # the longer side of the mask that is traced
_TOLERANCE, _LEAST_AREA = 1.0, 24  # in its pixels


def tracing_size(size: Size) -> Size:
    """The size at which a picture's mask is traced."""
    height, width = (max(2, round(side * _SIDE / max(size))) for side in size)
    return height, width


def outlined(mask: Array, size: Size) -> Drawing:
    """The water of a picture of `size`, and as land the holes in it."""
    rings, family = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    span, shapes = np.array(mask.shape[::-1]), []
    for number, ring in sorted(enumerate(rings), key=lambda ring: -cv2.contourArea(ring[1])):
        corners = cv2.approxPolyDP(ring, _TOLERANCE, closed=True)[:, 0]
        if len(corners) > 2 and cv2.contourArea(ring) >= _LEAST_AREA:
            # A ring runs through pixels' centres, which would leave a rim of land at the edge.
            corners = corners + 0.5 + 0.5 * (corners == span - 1) - 0.5 * (corners == 0)
            name = WATER_CLASS if family[0, number, 3] < 0 else LAND_CLASS
            shapes.append(Shape(name, (corners / span * size[::-1]).round(1)))
    return Drawing(size, tuple(shapes))
