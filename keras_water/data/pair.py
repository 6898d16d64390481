"""One labelled picture, or one part of a large labelled scene."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from keras_water.arrays import IGNORE, NAMED, Array, Size, Window
from keras_water.card import RGB
from keras_water.data.map_classes import MapClasses
from keras_water.data.mask_values import picture_values, raster_values
from keras_water.data.masks import MaskEncoding
from keras_water.data.outlines import Drawing
from keras_water.errors import InputError
from keras_water.files.photos import read_photo, stored_orientation, turned
from keras_water.files.suffixes import VECTOR_SUFFIXES, kind_of
from keras_water.runtime.preprocess import resize
from keras_water.values import PICTURE

if TYPE_CHECKING:
    from keras_water.scenes.rasters import Grid
    from keras_water.scenes.scene import Scene


class SizeMismatchError(InputError):
    """A mask has another shape than its picture."""


def same_proportions(first: Sequence[int], second: Sequence[int]) -> bool:
    """Whether two shapes have the same ratio of height to width, but for rounding."""
    return abs(first[0] * second[1] - first[1] * second[0]) <= 0.01 * first[0] * second[1]


@dataclass(frozen=True)
class LabelRules:
    """How a whole set's labels are read: the masks' encoding, and the polygons' class names."""

    encoding: MaskEncoding = field(default_factory=MaskEncoding)
    water_names: frozenset[str] = frozenset()
    ignore_names: frozenset[str] = frozenset()
    shape_classes: tuple[tuple[str | None, str], ...] = ()  # a shape's name, and its class
    map_classes: MapClasses = field(default_factory=MapClasses)


@dataclass(frozen=True, eq=False)
class Pair:
    """A picture and its labels.

    Attributes:
        name: The picture's path inside its set, and for a part of a scene its corner.
        image: The picture's file.
        mask: The file with its labels.
        rules: How the set's labels are read.
        drawing: The shapes, if `mask` holds shapes in pixels.
        scene: What the picture holds, if it is a raster.
        window: The part of the scene, if not all of it.
        bands: The bands to read from a scene.
        values: The kind to bring a scene's values to.
        layers: All its label files, if it has one for each shape.
        share: The range of each class's pixels that counts, where two splits share its polygons.
    """

    name: str
    image: Path
    mask: Path
    rules: LabelRules = field(repr=False)
    drawing: Drawing | None = field(default=None, repr=False)
    scene: "Scene | None" = field(default=None, repr=False)
    window: Window | None = None
    bands: tuple[str, ...] = RGB
    values: str = PICTURE
    layers: tuple[Path, ...] = field(default=(), repr=False)
    share: tuple[float, float] | None = None

    @property
    def is_mapped(self) -> bool:
        """Whether its labels are polygons on a map."""
        return self.mask.suffix.lower() in VECTOR_SUFFIXES

    @property
    def is_draft(self) -> bool:
        """Whether its labels are a model's, which may be learnt from but never scored on."""
        return bool(self.drawing and self.drawing.is_draft)

    @property
    def size_bytes(self) -> int:
        """The size of the picture's file."""
        return self.image.stat().st_size

    def read(self, others: Sequence[str] = ()) -> tuple[Array, Array]:
        """Returns (H, W, C) pixels and (H, W) labels: 0 land, 1 water, 255 ignore.

        Those of the classes `others` that the set names count on from 2.
        A picture is scaled to a mask that has its shape but another size.
        """
        pixels, labels = self.read_unaligned(others)
        (height, width), (rows, columns) = pixels.shape[:2], labels.shape
        if not same_proportions(pixels.shape, labels.shape):
            raise SizeMismatchError(
                f"{self.mask}: is {columns}x{rows}, but {self.image.name} is {width}x{height}"
            )
        return resize(pixels, labels.shape), labels

    def read_unaligned(self, others: Sequence[str] = ()) -> tuple[Array, Array]:
        """The pixels and the labels, each at its own size."""
        grid = None
        if self.scene is None:
            pixels, valid = read_photo(self.image)
        else:
            from keras_water.scenes.reader import SceneReader

            reader = SceneReader(self.scene, self.bands)
            grid = reader.grid
            pixels, valid = reader.read(self.window or grid.whole, self.values)
        labels = self._labels(pixels.shape[:2], grid, others)
        if grid is None and not same_proportions(pixels.shape, labels.shape):
            upright = turned(labels, stored_orientation(self.image))  # drawn on the stored pixels
            labels = upright if same_proportions(pixels.shape, upright.shape) else labels
        if valid is not None:
            labels[resize(valid.view(np.uint8), labels.shape) == 0] = IGNORE
        return pixels, labels

    def _labels(self, size: Size, grid: "Grid | None", others: Sequence[str]) -> Array:
        rules = self.rules
        if self.drawing:
            named = {
                shape: NAMED + others.index(name)
                for shape, name in rules.shape_classes
                if name in others
            }
            try:
                return self.drawing.labels(size, rules.water_names, rules.ignore_names, named)
            except InputError as error:
                raise InputError(f"{self.mask}: for {self.image.name}, {error}") from error
        if self.is_mapped:
            if grid is None:
                raise InputError(f"{self.mask}: cannot be placed on {self.image.name}, a photo")
            from keras_water.data.map_labels import map_labels

            polygons = map_labels(self.mask, grid, rules.map_classes)
            return polygons.labels(grid.crop(self.window or grid.whole), others, self.share)
        if kind_of(self.mask) == "raster":
            return rules.encoding.decode(raster_values(self.mask, grid, self.window), None, others)
        return rules.encoding.decode(*picture_values(self.mask), others)
