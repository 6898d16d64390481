from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keras_water as kw
from keras_water.data.composer import Composer
from keras_water.data.ingredients import Spectra
from keras_water.errors import WaterError
from tests.inputs import LAND_SPECTRUM, SIX, WATER_SPECTRUM, write_ingredients

CARD = kw.ModelCard(
    bands=SIX, values="reflectance", fit="tile", size=(33, 48), classes=("land", "water", "cloud")
)
NOTHING = dict.fromkeys(("water", "dry", "damp", "snow", "shadow", "cloud", "air"), 0)


@pytest.fixture(scope="module")
def ingredients(tmp_path_factory):
    return write_ingredients(tmp_path_factory.mktemp("ingredients"))


def composed(ingredients, seed=0, count=40, card=CARD, ground=LAND_SPECTRUM / 1e4, **shares):
    pixels = np.full((count, *card.size, len(card.bands)), ground, card.input_dtype)
    targets = np.full((count, *card.size, 4), (0, 255, 255, 0), np.uint8)[
        ..., : 2 + len(card.other_classes)
    ]
    seeds = np.random.default_rng(seed).random((count, 4), np.float32)
    return Composer(kw.Composition(*ingredients, **shares), card).batch(pixels, targets, seeds)


@given(st.integers(0, 10**6))
def test_samples_are_seeded_and_each_counted_pixel_has_one_class(ingredients, seed):
    always = dict.fromkeys(NOTHING, 0.7)
    (pixels, targets), again = (composed(ingredients, seed, 2, **always) for _ in "ab")
    assert np.array_equal(pixels, again[0]) and np.isfinite(pixels).all()
    assert np.array_equal(targets[..., [0, 2, 3]].sum(axis=-1), targets[..., 1])


def test_water_is_labelled_where_its_spectrum_was_mixed_in(ingredients):
    pixels, targets = composed(ingredients, **NOTHING | {"water": 1})
    water, halfway = targets[..., 0] > 0, (WATER_SPECTRUM[3] + LAND_SPECTRUM[3]) / 2e4
    assert 0.2 < water.mean() < 0.8 and np.mean((pixels[..., 3] < halfway) == water) > 0.95


def test_only_thick_cloud_and_deep_shadow_hide_the_ground(ingredients):
    pixels, targets = composed(ingredients, **NOTHING | {"cloud": 1})
    blue, nir, hidden, seen = (
        pixels[..., 0],
        pixels[..., 3],
        targets[..., 3] > 0,
        targets[..., 2] > 0,
    )
    assert hidden.mean() > 0.1 and (blue[seen] < 0.25).all() and (nir[seen] > 0.12).all()
    assert ((blue[hidden] > 0.15) | (nir[hidden] < 0.24)).all()
    for kind in ("snow", "shadow", "air", "dry"):
        assert (composed(ingredients, **NOTHING | {kind: 1})[1][..., 2] == 255).all()


def test_deep_shadow_hides_plants_but_says_nothing_of_soil_that_it_makes_like_a_flood(ingredients):
    deep, soil = NOTHING | {"deep_shadow": 1}, (0.09, 0.13, 0.17, 0.25, 0.32, 0.26)
    pixels, targets = composed(ingredients, **deep)
    hidden = targets[..., 3] > 0
    assert hidden.mean() > 0.2 and pixels[hidden][:, 3].max() < 0.12
    pixels, targets = composed(ingredients, ground=soil, **deep)
    assert not targets[..., 3].any() and not targets[pixels[..., 3] < 0.07].any()


def test_a_residue_is_one_small_offset_for_each_band(ingredients):
    offsets = composed(ingredients, **NOTHING | {"residue": 1})[0] - LAND_SPECTRUM / 1e4
    assert not np.ptp(offsets, axis=(1, 2)).any() and 0.01 < np.abs(offsets).max() <= 0.025


def test_a_picture_changes_only_where_it_is_painted_and_a_missing_band_stays_missing(ingredients):
    card, grass = kw.ModelCard(fit="tile", size=(32, 32)), (90, 120, 60)
    assert (composed(ingredients, card=card, ground=grass, **NOTHING)[0] == grass).all()
    pixels, targets = composed(ingredients, card=card, ground=grass, **NOTHING | {"water": 1})
    assert np.median(np.abs(pixels[targets[..., 0] == 0].astype(int) - grass)) == 0
    assert np.median(np.abs(pixels[targets[..., 0] > 0].astype(int) - grass)) > 10
    assert not composed(ingredients, ground=[0.1] * 4 + [0, 0])[0][..., 4:].any()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("class,green,nir\nwater,0.06,0.02\n", "utf-8"),
        ("My spectra\r\n\r\nNIR;Class;Green\r\n0,02;Water;0,06\r\n;;\r\n", "utf-8-sig"),
        ('"class"\t"Band 3 (green)"\t"Near infrared"\n"water"\t6e-2\t.02', "utf-16"),
    ],
)
def test_tables_as_spreadsheets_save_them(text, encoding, tmp_path):
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    drawn = Spectra(tmp_path / "a.csv", ["green", "nir"]).draw(np.random.default_rng(0), "water", 1)
    assert drawn[0].tolist() == pytest.approx([0.06, 0.02])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("class,red,green\nwater,0.1,0.1", "no column for blue"),
        ("class,red,green,blue\nwater,600,500,400", "line 2 needs"),
        ("class,red,green,blue\nland,0.1,0.1,0.1", "no row of the class water"),
        ("red,green,blue\n0.1,0.1,0.1", "no column called class"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(text, message, ingredients, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(WaterError, match=message):
        Composer(kw.Composition(ingredients[0], tmp_path / "a.csv"), kw.ModelCard(fit="tile"))


def test_a_view_from_the_side_is_refused(ingredients):
    with pytest.raises(WaterError, match="from above"):
        Composer(kw.Composition(*ingredients), replace(CARD, fit="resize"))


def test_grey_ground_is_land_that_is_no_brighter_in_nir_than_silty_water_can_be(ingredients):
    pixels, targets = composed(ingredients, **NOTHING | {"grey": 1})
    ratio = pixels[..., 3] / pixels[..., 2]
    assert 0.1 < np.mean(ratio < 1.3) < 0.9 and not targets[..., 0].any()
    assert (targets[..., 2][ratio < 1.3] == 255).all()
