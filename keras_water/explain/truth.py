"""The labels against which a model's errors are explained."""

from pathlib import Path

import numpy as np

from keras_water.arrays import IGNORE, LAND, WATER, Array, StrPath
from keras_water.data.mask_values import Census, picture_values, raster_values
from keras_water.data.masks import decide_encoding
from keras_water.data.pair import same_proportions
from keras_water.errors import InputError, UsageError
from keras_water.files.suffixes import kind_of
from keras_water.runtime.preprocess import resize_labels
from keras_water.scenes.reader import SceneReader
from keras_water.scenes.scene import Scene


def true_labels(
    mask: StrPath | Array, water: str | int | None, shape: tuple[int, ...], scene: Scene | None
) -> Array:
    """Labels of 0, 1 and 255 for a picture of this shape. A file is read as a set's masks are."""
    if isinstance(mask, np.ndarray):
        labels, name = mask, "the mask"
        if labels.ndim != 2 or not np.isin(labels, (LAND, WATER, IGNORE)).all():
            raise UsageError(
                "give the mask as an (H, W) array of 0, 1 for water, and 255 to ignore"
            )
        if IGNORE in labels and WATER not in labels:  # as a mask's file is read
            labels = labels == IGNORE
    else:
        path, name = Path(mask), str(mask)
        if not path.is_file():
            raise InputError(f"{path}: no such file")
        encoding = decide_encoding(Census.of(path), path, None if water is None else str(water))
        if kind_of(path) == "raster":
            grid = SceneReader(scene, scene.spectral).grid if scene else None
            labels = encoding.decode(raster_values(path, grid, None))
        else:
            labels = encoding.decode(*picture_values(path))
    if not same_proportions(labels.shape, shape):
        raise InputError(
            f"{name}: is {labels.shape[1]}x{labels.shape[0]}, but the picture is "
            f"{shape[1]}x{shape[0]}"
        )
    return resize_labels(labels.astype(np.uint8), (shape[0], shape[1]))
