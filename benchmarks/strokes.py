"""A simulated person, who brushes where a mask is most wrong."""

import cv2
import numpy as np

from keras_water.arrays import IGNORE, WATER, Array
from keras_water.teaching.strokes import Stroke

_WIDTH, _STEPS, _STEP = 0.02, 12, 0.025  # shares of the longer side
_TURNS = np.radians([0, -25, 25, -50, 50])


def stroke_for(mask: Array, truth: Array, painted: Array) -> Stroke | None:
    """One stroke along the middle of the thickest mistake that has no stroke on it yet."""
    wrong = (mask != (truth == WATER)) & (truth != IGNORE) & (painted == IGNORE)
    depths = [
        cv2.distanceTransform(np.pad(wrong & (mask == called), 1).view(np.uint8), cv2.DIST_L2, 3)
        for called in (True, False)
    ]
    water = bool(depths[1].max() > depths[0].max())
    depth, side = depths[water][1:-1, 1:-1], max(mask.shape)
    if depth.max() < 2:
        return None
    start = np.array(np.unravel_index(depth.argmax(), depth.shape), float)
    radius = min(_WIDTH * side / 2, float(depth.max()) / 2)

    def ahead(place: Array, angle: float) -> tuple[float, Array]:
        way = np.linspace(place, place + _STEP * side * np.array([np.sin(angle), np.cos(angle)]), 8)
        if (way < 0).any() or (way > np.subtract(depth.shape, 1)).any():
            return 0.0, place
        return float(depth[tuple(way[1:].round().astype(int).T)].min()), way[-1]

    first = max(np.linspace(0, 2 * np.pi, 16), key=lambda angle: ahead(start, angle)[0])
    course = [start]
    for angle in (first, first + np.pi):
        course.reverse()
        for _ in range(_STEPS // 2):
            angle = max(angle + _TURNS, key=lambda turned: ahead(course[-1], turned)[0])
            room, place = ahead(course[-1], angle)
            if room <= radius:
                break
            course.append(place)
    return Stroke(
        water, ((np.array(course) + 0.5) / mask.shape)[:, ::-1].tolist(), 2 * radius / side
    )
