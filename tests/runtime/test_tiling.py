import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keras_water as kw
from keras_water.runtime.preprocess import resize
from keras_water.runtime.tiling import steady_tiles, tile_grid

SIZES = st.tuples(st.integers(1, 90), st.integers(1, 90))


@given(SIZES, st.tuples(st.integers(4, 40), st.integers(4, 40)), st.integers(0, 12))
def test_tiles_keep_each_pixel_once_with_its_context(shape, size, margin):
    kept = np.zeros(shape, int)
    for tile in tile_grid(shape, size, margin):
        kept[tile.keep] += 1
        for read, keep, side, length in zip(tile.read, tile.keep, size, shape, strict=True):
            reach = min(margin, side // 4)
            assert read.stop - read.start == min(side, length)
            assert read.start <= max(0, keep.start - reach) and read.stop >= min(
                length, keep.stop + reach
            )
    assert (kept == 1).all()


@given(SIZES)
def test_a_tiled_model_puts_each_pixel_back_in_its_place(shape):
    card = kw.ModelCard(size=(16, 24), fit="tile", margin=3)
    pixels = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    result = kw.Segmenter(card, lambda tile, _: tile[..., 0] / np.float32(255)).predict(pixels)
    assert np.array_equal(result.mask, pixels[..., 0] > 127)


def test_shrinking_does_not_alias():
    stripes = np.tile(np.uint8([0, 255]), (800, 400))
    assert np.ptp(resize(stripes, (70, 90))) <= 2


@pytest.mark.parametrize("width", [641, 791, 1057, 3001])
def test_every_tile_meets_the_network_in_the_same_phase(width):
    assert {tile.read[1].start % 32 for tile in steady_tiles((100, width), (640, 640), 112)} == {0}
