"""Rough labels for RESISC45's tiles of beaches, islands and lakes, which come with none.

Without them a teacher would see only that set's dry tiles, and take their very look for land.

`beaches.csv` is model-labelled. Each row gives the side that the sea is on, and where the shore
crosses five evenly spaced lines that run towards it, in quarters of the tile from the top or left.
"""

import csv
from pathlib import Path

import cv2
import numpy as np
from presets import write_pair

from keras_water.arrays import IGNORE, LAND, WATER, Array
from keras_water.files.photos import read_photo
from keras_water.parallel import ordered_map

_SLACK = 0.16  # how far off a shore may be drawn, in quarters
_SMOOTHER = 0.6  # how much less rough than its land a tile's water must be, as a logarithm
_FRAME = 6  # pixels around a tile, which lie outside its island or lake


def sketched_tiles(folder: Path, source: Path) -> Path:
    """Writes the tiles that get labels, with all that is in doubt ignored."""
    with Path(__file__).with_name("beaches.csv").open() as file:
        for row in csv.DictReader(file):
            (path,) = source.glob(f"beach/beach_{row['tile']}.*")
            shore = [float(place) for place in row["shore"].split()]
            write_pair(folder, path.stem, path, _beach(len(read_photo(path)[0]), row["sea"], shore))

    def sketch(path: Path) -> None:
        if (labels := _enclosed(read_photo(path)[0], path.parent.name == "lake")) is not None:
            write_pair(folder, path.stem, path, labels)

    list(ordered_map(sketch, sorted([*source.glob("island/*"), *source.glob("lake/*")])))
    return folder


def _beach(side: int, sea: str, shore: list[float]) -> Array:
    quarters = np.linspace(0, 4, side)
    line = np.interp(quarters, range(5), shore)
    beyond = (quarters[:, None] - line) / np.hypot(1, np.gradient(line, quarters))
    wet = beyond > 0 if sea in ("south", "east") else beyond < 0
    labels = np.where(abs(beyond) < _SLACK, IGNORE, wet).astype(np.uint8)
    return labels if sea in ("north", "south") else labels.T.copy()


def _enclosed(pixels: Array, is_lake: bool) -> Array | None:
    """GrabCut parts the thing in the middle by its colour, and texture must bear it out."""
    height, width = pixels.shape[:2]
    box = (_FRAME, _FRAME, width - 2 * _FRAME, height - 2 * _FRAME)
    cut, models = np.zeros((height, width), np.uint8), np.zeros((2, 1, 65))
    cv2.setRNGSeed(0)
    cv2.grabCut(pixels, cut, box, models[0], models[1], 4, cv2.GC_INIT_WITH_RECT)
    inside = cut == cv2.GC_PR_FGD
    if not 0.01 < inside.mean() < 0.7:
        return None
    wet, rough = inside == is_lake, _roughness(pixels)
    water, land = np.median(rough[wet]), np.median(rough[~wet])
    if land - water < _SMOOTHER:
        return None
    rough = (rough - water) / (land - water)
    unlike = np.abs(pixels - np.median(pixels[wet], axis=0)).max(axis=-1) > 12
    sure = [wet & (rough < 0.75), ~wet & (rough > 0.5) & unlike]
    return np.select(sure, [WATER, LAND], IGNORE).astype(np.uint8)


def _roughness(pixels: Array) -> Array:
    """A median, so that a sharp shore does not make the water beside it rough."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    detail = cv2.convertScaleAbs(grey - cv2.GaussianBlur(grey, (0, 0), 1.5), alpha=16)
    return np.log(cv2.medianBlur(detail, 13) / 16 + 0.2)
