import numpy as np
import pytest

from tests.inputs import BLUE, BROWN, save


def site(seed):
    """A blue sign, which `blue_finder` takes for water, on a bank above a river with an islet."""
    random = np.random.default_rng(seed)
    pixels, water = np.full((180, 320, 3), BROWN, float), np.zeros((180, 320), bool)
    shore, left = random.integers(100, 130), random.integers(20, 60)
    water[shore:] = True
    water[145:165, 200:250] = False
    pixels[water] = BLUE
    pixels[20:70, left : left + 110] = np.where(np.arange(110)[:, None] % 8 < 4, (120, 40, 250), 0)
    pixels[20:70, left : left + 110, 2] = 250
    return (pixels + random.normal(0, 3, pixels.shape)).clip(0, 255).astype(np.uint8), water


@pytest.fixture
def photos(tmp_path):
    """Four photos of the site, and the true water of each by its name."""
    for seed in range(4):
        save(tmp_path / f"photos/{'abcd'[seed]}.png", site(seed)[0])
    return tmp_path / "photos", {f"{'abcd'[seed]}.png": site(seed)[1] for seed in range(4)}
