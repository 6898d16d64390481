"""What a user can say about a scene. Kept apart so that photos never wait for GDAL to load."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from keras_water.arrays import StrPath
from keras_water.errors import UsageError


@dataclass(frozen=True)
class SceneOptions:
    """How to read rasters.

    Attributes:
        bands: Each band's name, in the file's order; "-" skips one.
        scale: Reflectance = value x scale + offset.
        offset: See `scale`.
        aoi: A file of polygons, or (west, south, east, north); only this area is read.
        cloud_mask: A raster that is not 0 under cloud, or a file of polygons.
    """

    bands: Sequence[str] | None = None
    scale: float | None = None
    offset: float | None = None
    aoi: StrPath | Sequence[float] | None = None
    cloud_mask: StrPath | None = None

    def __post_init__(self) -> None:
        if isinstance(self.bands, str):
            object.__setattr__(self, "bands", tuple(self.bands.split(",")))
        if self.scale is not None and not 0 < self.scale < math.inf:
            raise UsageError(f"--scale {self.scale}: it must be above 0")
        if self.offset is not None and not abs(self.offset) <= 2:
            raise UsageError(
                f"--offset {self.offset}: it is added after scaling, so Sentinel-2's is -0.1"
            )
