"""Scales, offsets, gaps and bands as they really come: right, or refused with the line to add."""

import re

import numpy as np
import pytest
import rasterio
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st

import keras_water as kw
from keras_water.rescaling import Doubt, Rescaling, settle_reflectance
from keras_water.scenes.opening import open_scene
from keras_water.scenes.reader import SceneReader
from tests.inputs import SIX, UTM, lake, read_band, reflectance, write_raster

TRUE = reflectance(lake()) / 1e4
S2 = ("B2", "B3", "B4", "B8", "B11", "B12")
TWELVE = [0, 0, 1, 2, 2, 3, 3, 3, 3, 3, 4, 5]


def stored(scale, offset=0.0, values=TRUE, dtype="uint16"):
    return np.rint((values - offset) / scale).astype(dtype)


def values_of(path, **options):
    scene = open_scene(path, kw.SceneOptions(**options))
    assert not scene.doubt
    reader = SceneReader(scene, [name for name in SIX if name in scene.bands])
    return np.moveaxis(reader.read(reader.grid.whole, "reflectance")[0], -1, 0)


def refusal(path, tmp_path, model=None, **options):
    (message,) = kw.predict(path, tmp_path / "out", model, scenes=kw.SceneOptions(**options)).failed
    return message


@pytest.mark.parametrize(
    ("scale", "offset"), [(1 / 32768, 0), (1 / 65535, 0), (2.75e-5, -0.2), (1e-4, -0.1)]
)
@pytest.mark.parametrize("count", [4, 6])
def test_another_makers_scale_is_refused_with_a_line_that_works(scale, offset, count, tmp_path):
    path = write_raster(tmp_path / "a.tif", stored(scale, offset)[:count], SIX[:count])
    lines = re.findall(r"--scale ([\d.e-]+) --offset ([\d.-]+)", refusal(path, tmp_path))
    line = next(line for line in lines if np.allclose(np.float64(line), (scale, offset), 1e-4, 0))
    found = values_of(path, scale=float(line[0]), offset=float(line[1]))
    np.testing.assert_allclose(found, TRUE[:count], atol=1e-4)


@pytest.mark.parametrize("scale", [1 / 32768, 1 / 65535])
@pytest.mark.parametrize("count", [4, 6])
def test_open_sea_on_a_finer_scale_does_not_pass_for_brighter_water(scale, count):
    sea = np.random.default_rng(0).normal(1, 0.05, (500, 1)) * [0.06, 0.04, 0.03, 0.02, 0.01, 0.01]
    assert settle_reflectance(stored(1e-4, 0, sea)[:, :count], SIX[:count], None)[0].scale == 1e-4
    with pytest.raises(Doubt, match="--scale"):
        settle_reflectance(stored(scale, 0, sea)[:, :count], SIX[:count], None)


@pytest.mark.parametrize(
    "spectrum",
    [
        pytest.param([0.03, 0.045, 0.07, 0.14], id="dark soil"),
        pytest.param([0.008, 0.01, 0.009, 0.01], id="grey water"),
        pytest.param([0.003, 0.005, 0.004, 0.012], id="black water, overcorrected"),
    ],
)
def test_dark_ground_on_a_finer_scale_does_not_pass_for_brighter_ground(spectrum):
    ground = np.random.default_rng(0).normal(1, 0.05, (500, 1)) * spectrum
    with pytest.raises(Doubt, match="--scale"):
        settle_reflectance(stored(1 / 32_768, 0, ground), SIX[:4], None)


@pytest.mark.parametrize(
    "spectrum", [[0.03, 0.06, 0.04, 0.48], [0.07, 0.14, 0.11, 0.52], [0.07, 0.15, 0.22, 0.33]]
)
def test_crops_in_any_light_and_dry_soil_need_no_scale(spectrum):
    ground = np.random.default_rng(0).normal(1, 0.05, (500, 1)) * spectrum
    assert settle_reflectance(stored(1e-4, 0, ground), SIX[:4], None)[0].scale == 1e-4


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
@pytest.mark.parametrize("options", [{}, {"scale": 1e-4}])
def test_an_offset_over_water_below_zero_is_doubted(dtype, options, tmp_path):
    values = TRUE - lake() * np.array([0, 0, 0, 0.03, 0.02, 0.01])[:, None, None]
    path = write_raster(tmp_path / "a.tif", stored(1e-4, -0.1, values, dtype), SIX)
    assert "--offset -0.1" in refusal(path, tmp_path, "awei", **options)
    path = write_raster(tmp_path / "b.tif", (values + 0.1).astype("float32"), SIX)
    assert "--scale 1 --offset -0.1" in refusal(path, tmp_path)


@pytest.mark.parametrize(
    ("name", "labels", "values"),
    [
        ("S2B_MSIL2A_20230101T100000_N0509_x.tif", S2, stored(1e-4, -0.1)),
        ("S2B_MSIL2A_20230101T100000_N0509_x.tif", S2, stored(1e-4)),
        ("lake_N0400.tif", SIX, stored(1e-4, -0.1)),
        ("lake_N0400.tif", SIX, TRUE.astype("float32")),
        ("gee.tif", [f"SR_B{n}" for n in "234567"], stored(2.75e-5, -0.2)),
        ("gee.tif", [f"SR_B{n}" for n in "123457"], TRUE.astype("float32")),
        ("farm_micasense.tif", SIX, stored(1 / 32768)),
    ],
)
def test_names_tell_the_scale_and_the_values_correct_them(name, labels, values, tmp_path):
    path = write_raster(tmp_path / name, values, labels)
    np.testing.assert_allclose(values_of(path), TRUE, atol=1e-4)


@pytest.mark.parametrize("offset", [0, -0.1])
def test_a_tagged_offset_is_applied_once(offset, tmp_path):
    with rasterio.open(write_raster(tmp_path / "a.tif", stored(1e-4, offset), SIX), "r+") as file:
        file.scales, file.offsets = [1e-4] * 6, [-0.1] * 6
    np.testing.assert_allclose(values_of(tmp_path / "a.tif"), TRUE, atol=1e-4)


def test_an_impossible_scale_and_a_drones_guess_are_refused(tmp_path):
    path = write_raster(tmp_path / "a.tif", stored(1e-4), SIX)
    assert "no ground has" in refusal(path, tmp_path, scale=1, offset=0)
    path = write_raster(tmp_path / "b.tif", stored(1e-4), SIX, UTM * Affine.scale(0.005))
    assert "MicaSense" in refusal(path, tmp_path)


@given(st.floats(0.7, 1.7), st.floats(0.02, 0.9), st.sampled_from([1, 1e-4]), st.booleans())
def test_a_settled_scale_is_the_true_one(gain, wet, unit, shifted):
    spectra = TRUE[:, [0, 30], [0, 50]].T * gain
    values = spectra[(np.arange(1000) < wet * 1000).astype(int)]
    sample = ((values + 0.1 * shifted) / unit).astype("float32" if unit == 1 else "uint16")
    for known in (None, [Rescaling(unit, -0.1, "a tag")] * 6):
        try:
            own = settle_reflectance(sample, SIX, known)[0]
        except Doubt:
            assert shifted and not known
        else:
            np.testing.assert_allclose(sample * own.scale + own.offset, values, atol=2e-4)


@pytest.mark.parametrize("white", [1, 255])
def test_a_picture_in_floats_is_the_same_picture(white, tmp_path):
    picture = (TRUE[2::-1] * 1500).astype(np.uint8)
    smooth = (picture + np.float32(0.2)) * np.float32(white / 255)
    scene = open_scene(write_raster(tmp_path / "a.tif", smooth, SIX[2::-1]), kw.SceneOptions())
    reader = SceneReader(scene, scene.spectral)
    assert np.array_equal(np.moveaxis(reader.read(reader.grid.whole, "8bit")[0], -1, 0), picture)
    path = write_raster(tmp_path / "b.tif", TRUE[:3].astype("float32"), SIX[:3])
    np.testing.assert_allclose(values_of(path), TRUE[:3], atol=1e-6)


@pytest.mark.parametrize(
    ("dtype", "fill"),
    [("int16", -9999), ("int16", -32768), ("uint16", 65535), ("float32", -999), ("float32", -3e38)],
)
def test_an_untagged_border_is_nodata(dtype, fill, mask_of, tmp_path):
    stack = reflectance(lake()).astype(dtype)
    stack[:, :, :50] = fill
    mask = mask_of(write_raster(tmp_path / "a.tif", stack, SIX), "awei")
    assert (mask[:, :50] == 255).all() and np.array_equal(mask[:, 50:], lake()[:, 50:])


def test_the_suggested_bands_suit_the_file_and_a_wrong_order_is_noticed(tmp_path):
    path = write_raster(tmp_path / "a.tif", stored(1e-4)[TWELVE])
    assert re.findall(r"--bands ([\w,-]+) if", refusal(path, tmp_path)) == ["sentinel-2"]
    np.testing.assert_allclose(values_of(path, bands="Sentinel 2"), TRUE, atol=1e-4)
    assert "does not fit" in refusal(path, tmp_path, bands="landsat-8")
    assert "swir2" in refusal(path, tmp_path, bands=",".join([*SIX, *"------"]))
    by_alphabet = write_raster(tmp_path / "b.tif", stored(1e-4)[[*TWELVE[:9], 4, 5, 3]])
    assert "swir2" in refusal(by_alphabet, tmp_path, bands="sentinel-2")


def test_a_panchromatic_band_is_not_taken_for_nir(tmp_path):
    stack = stored(1e-4)[:4]
    stack[3] = stack[1:3].mean(axis=0)
    assert "panchromatic" in refusal(write_raster(tmp_path / "a.tif", stack, S2[:4]), tmp_path)
    for label, band in zip(S2, stored(1e-4)[:3], strict=False):
        write_raster(tmp_path / f"p/{label}.tif", band)
    fine = stack[3].repeat(2, 0).repeat(2, 1)
    write_raster(tmp_path / "p/B8.tif", fine, transform=UTM * Affine.scale(0.5))
    assert "panchromatic" in refusal(tmp_path / "p", tmp_path)


@pytest.mark.parametrize(("dtype", "full"), [("uint16", 65535), ("float32", 1)])
def test_copernicus_browsers_exports_are_one_scene_for_each_day(dtype, full, tmp_path):
    for day in ("2024-05-01", "2024-06-01"):
        start = f"in/{day}-00_00_{day}-23_59_Sentinel-2_L2A"
        for label, band in zip(("02", "03", "04", "08", "11", "12"), TRUE, strict=True):
            write_raster(tmp_path / f"{start}_B{label}_(Raw).tiff", (band * full).astype(dtype))
        write_raster(tmp_path / f"{start}_True_color.tiff", stored(1e-3, dtype="uint8")[:3])
    batch = kw.predict(tmp_path / "in", tmp_path / "out", "awei")
    assert len(batch.rows) == 2
    assert np.array_equal(read_band(batch.folder / batch.rows[1]["output"]), lake())


def stripes(*values):
    """Ten rows of each value from the top, and the last one in all other rows."""
    rows = np.minimum(np.indices(lake().shape)[0] // 10, len(values) - 1)
    return np.array(values, np.uint16)[rows]


@pytest.mark.parametrize(
    ("layer", "cloud", "snow", "clear"),
    [
        ("SCL", 9, 11, 6),
        ("QA_PIXEL", 22280, 30048, 21952),
        ("BQA", 2800, 3744, 2720),
        ("BQA", 53248, 23552, 20512),  # before Collection 1
        ("pixel_qa", 480, 336, 324),
        ("Fmask", 2, 16, 32),
        ("Fmask", 2, 4, 5),  # as classes
    ],
)
def test_a_quality_layer_hides_cloud_and_snow_unless_it_is_off(
    layer, cloud, snow, clear, mask_of, cli, tmp_path
):
    flags = stripes(cloud, cloud, snow, clear)
    path = write_raster(tmp_path / "a.tif", np.vstack([stored(1e-4), flags[None]]), (*SIX, layer))
    expected = np.where(flags == clear, lake(), 255)
    said = cli("predict", path, "-o", tmp_path, "--model", "mndwi")[2]
    assert layer.upper() in said and np.array_equal(read_band(tmp_path / "a_mask.tif"), expected)
    assert np.array_equal(mask_of(path, quality=False), lake())
    given = write_raster(tmp_path / f"x_{layer}.tif", flags)
    assert np.array_equal(mask_of(path, quality=False, cloud_mask=given), expected)


def test_a_cloud_mask_is_known_by_its_content_too(mask_of, tmp_path):
    path, cloud = write_raster(tmp_path / "a.tif", stored(1e-4), SIX), stripes(1, 0)
    plain = write_raster(tmp_path / "from_scl.tif", cloud)
    labels = ("clear", "snow", "shadow", "haze_light", "haze_heavy", "cloud", "confidence", "udm1")
    usable = write_raster(tmp_path / "b.tif", np.stack([1 - cloud, *[cloud] * 7]), labels)
    for clouds in (plain, usable):
        assert np.array_equal(mask_of(path, cloud_mask=clouds), np.where(cloud, 255, lake()))


def test_bands_on_different_scales_are_refused(tmp_path):
    write_raster(tmp_path / "p/green.tif", stored(1e-4)[1])
    write_raster(tmp_path / "p/nir.tif", TRUE[3].astype("float32"))
    assert "different scales" in refusal(tmp_path / "p", tmp_path, "ndwi")


def test_collection_1s_shadow_hides_only_dark_ground(mask_of, tmp_path):
    stack = np.vstack([stored(1e-4), stripes(2976)[None]])
    mask = mask_of(write_raster(tmp_path / "a.tif", stack, (*SIX, "BQA")))
    assert np.array_equal(mask, lake() * 255)


def test_a_scene_that_is_all_cloud_is_all_nodata(mask_of, tmp_path):
    stack = np.vstack([stored(1e-4) * 0 + 8000, stripes(9)[None]])
    assert (mask_of(write_raster(tmp_path / "a.tif", stack, (*S2, "SCL")), None) == 255).all()


def test_level_1cs_classification_mask_is_applied(mask_of, tmp_path):
    granule = tmp_path / "S2A_MSIL1C_20240101T100000_N0510.SAFE/GRANULE/L1C"
    for label, band in zip(S2, stored(1e-4, -0.1), strict=True):
        write_raster(granule / f"IMG_DATA/T31TCJ_20240101T100000_{label}.tif", band)
    flags = np.uint8([np.indices((20, 25))[0] == row for row in (0, 5, 10)])
    write_raster(granule / "QI_DATA/MSK_CLASSI_B00.tif", flags, transform=UTM * Affine.scale(6))
    write_raster(granule / "QI_DATA/MSK_DETFOO_B02.tif", flags[0])
    hidden = flags.any(axis=0).repeat(6, 0).repeat(6, 1)
    assert np.array_equal(mask_of(tmp_path, "awei"), np.where(hidden, 255, lake()))


def test_a_planet_scene_takes_its_mask_and_its_factors(mask_of, tmp_path):
    factors = [2e-5, 2.2e-5, 2.5e-5, 3.7e-5]
    radiance = stored(np.array(factors)[:, None, None], values=TRUE[:4])
    path = write_raster(tmp_path / "in/x_3B_AnalyticMS_clip.tif", radiance)
    assert "raw counts" in refusal(path, tmp_path)
    tags = [f"<ps:reflectanceCoefficient>{f}</ps:reflectanceCoefficient>" for f in factors]
    path.with_name("x_3B_AnalyticMS_metadata_clip.xml").write_text("\n".join(tags))
    np.testing.assert_allclose(values_of(path), TRUE[:4], atol=1e-4)
    clear = stripes(0, 1).astype(np.uint8)
    write_raster(path.with_name("x_3B_udm2_clip.tif"), np.stack([clear, *[1 - clear] * 7]))
    assert np.array_equal(mask_of(path.parent, "ndwi"), np.where(clear, lake(), 255))


def test_an_area_of_interest_is_placed_by_control_points(tmp_path):
    corners = [(0, 0), (0, 150), (120, 0), (120, 150)]
    points = [rasterio.control.GroundControlPoint(r, c, *UTM * (c, r)) for r, c in corners]
    path = write_raster(tmp_path / "a.tif", stored(1e-4), SIX, None, gcps=points)
    area = (500_200, 4_499_100, 500_900, 4_499_900)
    kw.predict(path, tmp_path, "mndwi", scenes=kw.SceneOptions(aoi=area))
    with rasterio.open(tmp_path / "a_mask.tif") as mask:
        assert np.allclose(mask.bounds, area, 0, 10.1) and mask.crs == "EPSG:32631"
        assert (mask.read(1) == 1).sum() == pytest.approx(lake()[10:90, 20:90].sum(), 0.03)
