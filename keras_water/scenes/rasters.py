"""The pixel grid that ties a raster to the ground."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from affine import Affine
from rasterio.crs import CRS
from rasterio.vrt import WarpedVRT
from rasterio.warp import calculate_default_transform

from keras_water.arrays import Array, Size, Window
from keras_water.errors import InputError
from keras_water.files.addresses import place_of
from keras_water.runtime.tiling import overlap

_EVEN_M = 100_000  # over this distance, the area of a pixel changes evenly


@dataclass(frozen=True)
class Grid:
    """Where a raster's pixels lie. `anchors` holds any control points or RPCs."""

    shape: Size
    transform: Any
    crs: Any
    anchors: dict[str, Any] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, dataset: Any) -> "Grid":
        """The grid of an open raster."""
        points, crs = dataset.gcps
        anchors = {"gcps": points, "crs": crs} if points else {}
        anchors |= {"rpcs": dataset.rpcs} if dataset.rpcs else {}
        return cls(dataset.shape, dataset.transform, dataset.crs or _crs_beside(dataset), anchors)

    @property
    def is_anchored(self) -> bool:
        """Whether only control points or RPCs tie it to the ground."""
        return bool(self.anchors) and self.transform.is_identity

    def on_a_map(self, source: object) -> "Grid":
        """Itself or, if it has only control points, a grid with north up that covers it."""
        if not self.is_anchored:
            return self
        if not (crs := self.anchors.get("crs")):
            raise InputError(f"{source}: has only RPCs, so it is not on a map; orthorectify it")
        transform, width, height = calculate_default_transform(
            crs, crs, *self.shape[::-1], gcps=self.anchors["gcps"]
        )
        return Grid((height, width), transform, crs)

    def edges_on(self, other: "Grid") -> Array:
        """The least and the greatest (row, column) that it reaches on another grid."""
        from keras_water.scenes.geodesy import projection

        own = self.on_a_map("a scene")
        rows, columns = np.meshgrid(*(np.linspace(0, side, 21) for side in own.shape))
        x, y = own.transform * (columns.ravel(), rows.ravel())
        if own.crs != other.crs:
            x, y = projection(own.crs, other.crs)(x, y)
        points = np.round(np.column_stack((~other.transform * (x, y))[::-1]), 3)
        finite = np.isfinite(points).all(axis=1)
        points = points[finite] if finite.any() else np.zeros((1, 2))
        return np.array([np.floor(np.min(points, 0)), np.ceil(np.max(points, 0))]).astype(int)

    def window_on(self, other: "Grid") -> Window:
        """The window of another grid that it covers. A span's stop may come before its start."""
        (top, left), (bottom, right) = self.edges_on(other).tolist()
        return overlap((slice(top, bottom), slice(left, right)), other.whole)

    @cached_property
    def on_earth(self) -> bool:
        """Whether it has a CRS, and not merely a site's own."""
        return bool(self.crs and (self.crs.is_geographic or self.crs.is_projected))

    @property
    def whole(self) -> Window:
        """The window that covers it."""
        return slice(0, self.shape[0]), slice(0, self.shape[1])

    @property
    def profile(self) -> dict[str, Any]:
        """The arguments with which rasterio creates a raster on it."""
        height, width = self.shape
        placed = {} if self.transform.is_identity else {"transform": self.transform}
        return {"height": height, "width": width, "crs": self.crs, **placed, **self.anchors}

    def crop(self, window: Window) -> "Grid":
        """The grid of a part of it."""
        rows, columns = window
        shape = (rows.stop - rows.start, columns.stop - columns.start)
        moved = self.transform * Affine.translation(columns.start, rows.start)
        return self if shape == self.shape else Grid(shape, moved, self.crs)

    def blocks(self, size: Size) -> list[Window]:
        """Windows of at most `size` that cover it without overlap, row by row."""
        height, width = self.shape
        return [
            (slice(top, min(top + size[0], height)), slice(left, min(left + size[1], width)))
            for top in range(0, height, size[0])
            for left in range(0, width, size[1])
        ]

    @cached_property
    def _to_degrees(self) -> Any:
        from keras_water.scenes.geodesy import to_degrees

        return to_degrees(self.crs)

    def pixel_area_m2(self, row: float, column: float) -> float | None:
        """The area on the ellipsoid of the pixel there, or None without a CRS."""
        if not self.on_earth:
            return None
        from keras_water.scenes.geodesy import ellipsoid

        corners = np.array([[0, 1, 1, 0], [0, 0, 1, 1]]) + np.array([[column], [row]]) - 0.5
        degrees = self._to_degrees(*(self.transform * tuple(corners)))
        area = abs(ellipsoid().polygon_area_perimeter(*degrees)[0])
        return area if math.isfinite(area) else 0.0

    def row_areas_m2(self, window: Window) -> Array:
        """The area of one pixel in each row of a window. In degrees it changes by the row."""
        rows, columns = window
        height = rows.stop - rows.start
        count = np.fmin(height, 2 + height * self.sides_m[0] / _EVEN_M)
        probes = np.linspace(rows.start + 0.5, rows.stop - 0.5, int(count))
        areas = [
            self.pixel_area_m2(row, (columns.start + columns.stop) / 2) or 0.0 for row in probes
        ]
        return np.interp(np.arange(rows.start, rows.stop) + 0.5, probes, areas)

    def area_m2(self, window: Window, where: Array) -> float:
        """The area of a window's true pixels; 0 without a CRS."""
        if not self.on_earth or not where.any():
            return 0.0
        return summed_area(self.row_areas_m2(window), where)

    @property
    def resolution_m(self) -> float | None:
        """The side of the central pixel."""
        area = self.pixel_area_m2(self.shape[0] / 2, self.shape[1] / 2)
        return math.sqrt(area) if area else None

    @cached_property
    def sides_m(self) -> tuple[float, float]:
        """The height and the width of the central pixel."""
        from keras_water.scenes.geodesy import ellipsoid

        columns, rows = np.array([[0, 0, 1], [1, 0, 0]]) + np.array(self.shape)[::-1, None] / 2
        down, across = ellipsoid().line_lengths(
            *self._to_degrees(*self.transform * (columns, rows))
        )
        return down, across


def _crs_beside(dataset: Any) -> Any:
    """A world file names no CRS, and GDAL does not read the `.prj` file that comes with it."""
    raster = place_of(dataset.name)
    file = raster.with_name(f"{raster.stem}.prj")
    if dataset.transform.is_identity or not file.exists():
        return None
    with suppress(ValueError):
        return CRS.from_user_input(file.read_bytes().decode("latin-1"))
    raise InputError(f"{file}: names no CRS that is known")


def on_grid(dataset: Any, grid: Grid, **options: Any) -> Any:
    """The raster itself if it lies on `grid`, else a view of it that does, by nearest pixel."""
    own = Grid.of(dataset)
    crs = own.crs or own.anchors.get("crs")
    if own == grid or (own.shape == grid.shape and not (crs and grid.crs)):
        return dataset
    if not (crs and grid.crs):
        raise InputError(
            f"{place_of(dataset.name)}: its size differs from the scene's, and without a "
            "georeference on both it cannot be aligned"
        )
    height, width = grid.shape
    placed = {"crs": grid.crs, "transform": grid.transform, "height": height, "width": width}
    if own.is_anchored:  # rasterio heeds control points only where it chooses the grid itself
        dataset = WarpedVRT(dataset)
    return WarpedVRT(dataset, src_crs=crs, **placed, **options)


def read_window(dataset: Any, indexes: Any, window: Window, masks: bool = False) -> Array:
    """Reads bands, or their validity masks, within a window of slices."""
    read = dataset.read_masks if masks else dataset.read
    return read(indexes, window=tuple((span.start, span.stop) for span in window))


def summed_area(row_areas: Array, where: Array) -> float:
    """The area of the true pixels, given that of one pixel in each row."""
    counts = cv2.reduce(where.view(np.uint8), 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[:, 0]
    return float(row_areas @ counts)
