import numpy as np
import pytest
from affine import Affine
from rasterio.crs import CRS

from keras_water.scenes.rasters import Grid

EARTH_M2 = 510_065_622e6
HALF = 20_037_508.34  # of Web Mercator's square, which ends at 85.05 degrees


@pytest.mark.parametrize(
    ("shape", "transform", "epsg", "share"),
    [
        ((180, 360), Affine(1, 0, -180, 0, -1, 90), 4326, 1),
        ((512, 512), Affine(HALF / 256, 0, -HALF, 0, -HALF / 256, HALF), 3857, 0.99626),
    ],
)
def test_a_map_of_the_whole_world_has_its_area(shape, transform, epsg, share):
    grid = Grid(shape, transform, CRS.from_epsg(epsg))
    assert grid.area_m2(grid.whole, np.ones(shape, bool)) == pytest.approx(share * EARTH_M2, 2e-4)
