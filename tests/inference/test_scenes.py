import json

import numpy as np
import pyogrio
import pyproj
import pytest
import rasterio
import shapely
from affine import Affine

import keras_water as kw
from keras_water.data.generated import generate_scene
from keras_water.inference.indices import INDICES
from keras_water.media.bands import name_bands
from keras_water.media.scene_reader import SceneReader, open_scene
from tests.scenes import SIX, UTM, lake, read_band, reflectance, write_raster

SENTINEL = ("B02", "B03", "B04", "B08", "B11", "B12")


@pytest.fixture
def mask_of(tmp_path):
    def run(path, model="mndwi", threshold=None, **options):
        batch = kw.predict(
            path, tmp_path / "out", model, threshold=threshold, scenes=kw.SceneOptions(**options)
        )
        assert not batch.failed
        return read_band(tmp_path / "out" / batch.rows[0]["output"])

    return run


def pixels_of(path, **options):
    scene = open_scene(path, kw.SceneOptions(**options))
    with SceneReader(scene, SIX) as reader:
        return np.moveaxis(reader.read(reader.grid.whole, "reflectance")[0], -1, 0) * 10_000


def test_the_mask_is_a_cog_on_the_inputs_grid_whose_land_is_not_nodata(tmp_path):
    scene = write_raster(tmp_path / "a.tif", reflectance(lake((700, 1100))), SIX, nodata=0)
    (row,) = kw.predict(scene, tmp_path, "ndwi", products=kw.SceneProducts(probability=True)).rows
    with rasterio.open(tmp_path / "a_mask.tif") as mask:
        assert (mask.transform, mask.crs, mask.nodata) == (UTM, "EPSG:32631", 255)
        assert mask.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG" and mask.colormap(1)[1][2] > 200
        assert np.array_equal(mask.read(1), lake((700, 1100)))
    assert np.array_equal(read_band(tmp_path / "a_probability.tif") > 50, lake((700, 1100)))
    assert (row["water_km2"], row["valid_fraction"]) == pytest.approx((0.47, 1), rel=2e-3)
    assert len(kw.predict(tmp_path, tmp_path, "ndwi").rows) == 1  # its outputs are no inputs


@pytest.mark.parametrize("model", ["mndwi", "multispectral"])
@pytest.mark.parametrize(
    ("dtype", "fill", "nodata"),
    [
        ("uint16", 0, None),
        ("int16", -32768, -32768),
        ("float32", -99999, -99999),
        ("float32", np.nan, None),
    ],
)
def test_gaps_become_255_and_do_not_sway_their_neighbours(
    model, dtype, fill, nodata, mask_of, tmp_path
):
    stack = reflectance(lake()).astype(dtype)
    stack[:, :, :40] = fill
    mask = mask_of(write_raster(tmp_path / "a.tif", stack, SIX, nodata=nodata), model)
    assert (mask[:, :40] == 255).all() and np.mean(mask[:, 40:] == lake()[:, 40:]) > 0.97


@pytest.mark.parametrize(
    ("name", "lossy"),
    [("a.tif", {"compress": "jpeg"}), ("a.jp2", {"driver": "JP2OpenJPEG", "quality": 15})],
)
def test_a_compressed_border_leaves_no_fringe(name, lossy, mask_of, tmp_path):
    stack = np.random.default_rng(0).integers(90, 140, (3, 128, 160), np.uint8)
    border = np.add.outer(np.arange(128) // 3, np.arange(160)) < 70
    path = write_raster(tmp_path / name, stack * ~border, **lossy)
    gaps = mask_of(path, None, bands="red,green,blue") == 255
    assert gaps[border].mean() > 0.99 and not gaps[~border].any()


def test_alpha_and_masks_hide_pixels_but_a_band_named_nir_does_not(mask_of, tmp_path):
    stack = (reflectance(lake())[[2, 1, 0, 3]] // 16).astype(np.uint8)
    stack[3, lake()] = 0
    path = write_raster(tmp_path / "a.tif", stack)  # GDAL stamps it RGBA
    assert np.array_equal(mask_of(path, None) == 255, lake())
    assert np.array_equal(mask_of(path, None, bands="red,green,blue,nir"), lake())
    with rasterio.open(write_raster(tmp_path / "b.tif", stack[:3]), "r+") as file:
        file.write_mask(lake())
    assert np.array_equal(mask_of(tmp_path / "b.tif", None) != 255, lake())


@pytest.mark.parametrize(
    ("count", "names", "model", "message"),
    [
        (6, None, None, "--bands blue,green,red,nir,swir1,swir2"),
        (3, None, None, "--bands red,green,blue"),
        (4, SIX[:4], "mndwi", "lacks swir1"),
        (2, ("VV", "VH"), None, "radar"),
    ],
)
def test_bands_are_never_guessed_or_filled_in(count, names, model, message, cli, tmp_path):
    path = write_raster(
        tmp_path / "a.tif",
        reflectance(lake())[:count],
        names,
        photometric="rgb" if count > 2 else None,
    )
    status, _, said = cli(
        "predict", path, "-o", tmp_path / "out", *(["--model", model] if model else [])
    )
    assert status == 1 and message in said and not list(tmp_path.glob("out/*.tif"))


def test_band_numbers_follow_the_sensor():
    every = ["B1", "B2", "B3", "B4", "B5", "B6", "B7", "B8", "B8A", "B9", "B10", "B11", "B12"]
    assert name_bands(every, "").index("swir1") == 11
    assert name_bands(every[:7], "LT05_L1TP").index("nir") == 3
    assert name_bands(every[:7], "LC08_L1TP").index("nir") == 4
    assert "nir" not in name_bands(every[:7], "scene.tif")
    assert name_bands(["Band 3 (Green)", "SWIR 1", "Near Infrared"], "") == [
        "green",
        "swir1",
        "nir",
    ]


def test_the_default_method_suits_the_bands_and_values(tmp_path):
    stack = reflectance(lake())
    write_raster(tmp_path / "in/1.tif", stack, SIX)
    write_raster(tmp_path / "in/2.tif", stack[:4] / np.float32(10_000), SIX[:4])
    write_raster(tmp_path / "in/3.tif", stack * 3 + 7000, SIX)
    write_raster(tmp_path / "in/4.tif", (stack[:3] // 8).astype(np.uint8))
    rows = kw.predict(tmp_path / "in", tmp_path / "out").rows
    assert [row["model"] for row in rows] == [
        "multispectral",
        "multispectral",
        "mndwi",
        "satellite",
    ]
    assert all(
        np.mean(read_band(tmp_path / f"out/{n}_mask.tif") == lake()) > 0.97 for n in (1, 2, 3)
    )
    assert (
        "raw counts"
        in kw.predict(tmp_path / "in/3.tif", tmp_path / "out", "multispectral").failed[0]
    )


def test_one_bright_pixel_changes_no_scale(tmp_path):
    stack = reflectance(lake())
    stack[:, 0, 0] = 65535
    np.testing.assert_allclose(
        pixels_of(write_raster(tmp_path / "a.tif", stack, SIX)), stack, rtol=1e-5
    )


def test_a_sentinel_product_with_its_offset_resolutions_and_clouds(mask_of, tmp_path):
    product = tmp_path / "S2A_MSIL2A_20240101T100000_N0510.SAFE"
    stack, clouds = reflectance(lake()) + 1000, np.full((60, 75), 4, np.uint8)
    clouds[:5] = 9
    for name, band in [*zip(SENTINEL, stack, strict=True), ("SCL", clouds)]:
        step = 1 if name in SENTINEL[:4] else 2
        path = (
            product / f"GRANULE/L2A/IMG_DATA/R{step}0m/T31TCJ_20240101T100000_{name}_{step}0m.tif"
        )
        write_raster(
            path,
            band if name == "SCL" else band[::step, ::step],
            transform=UTM @ Affine.scale(step),
        )
    offsets = "".join(f'<BOA_ADD_OFFSET band_id="{n}">-1000</BOA_ADD_OFFSET>' for n in range(13))
    (product / "MTD_MSIL2A.xml").write_text(f"<a>{offsets}</a>")
    np.testing.assert_allclose(pixels_of(product)[:4, 10:], stack[:4, 10:] - 1000, atol=0.1)
    mask = mask_of(tmp_path)
    assert (mask[:10] == 255).all() and np.array_equal(mask[10:], lake()[10:])


def test_a_landsat_product_with_its_mtl_and_not_on_the_panchromatic_grid(mask_of, tmp_path):
    name, stack = "LC08_L1TP_001001_20240101_20240102_02_T1", reflectance(lake())
    for number, band in enumerate(stack, 2):
        write_raster(
            tmp_path / f"p/{name}_B{number}.TIF", np.rint(band * 2.5 + 5000).astype(np.uint16)
        )
    write_raster(
        tmp_path / f"p/{name}_B8.TIF",
        np.ones((240, 300), np.uint16),
        transform=UTM @ Affine.scale(0.5),
    )
    lines = [
        f"REFLECTANCE_{k}_BAND_{n} = {v}"
        for n in range(2, 9)
        for k, v in (("MULT", 2e-5), ("ADD", -0.1))
    ]
    (tmp_path / f"p/{name}_MTL.txt").write_text("\r\n".join([*lines, "SUN_ELEVATION = 30.0"]))
    np.testing.assert_allclose(pixels_of(tmp_path / "p"), stack, atol=0.5)
    assert np.array_equal(mask_of(tmp_path / "p"), lake())

    private, public = kw.keygen(tmp_path / "keys")
    signed = kw.predict(tmp_path / "p", tmp_path / "signed", "ndwi", sign=private).folder
    assert kw.verify(signed, public, inputs=[tmp_path / "p"])
    (tmp_path / f"p/{name}_MTL.txt").write_text("SUN_ELEVATION = 60.0")
    assert "_MTL.txt" in kw.verify(signed, public, inputs=[tmp_path / "p"]).problems[0]


def test_index_formulas():
    bands = dict(zip(SIX, (0.05, 0.06, 0.04, 0.02, 0.01, 0.008), strict=True))
    values = {
        name: float(index(np.array([bands[b] for b in index.bands])))
        for name, index in INDICES.items()
    }
    assert values == pytest.approx(
        {"ndwi": 1 / 2, "mndwi": 5 / 7, "ewi": 1 / 3, "awei": 0.153, "awei-nsh": 0.173}
    )


@pytest.mark.parametrize("name", INDICES)
def test_otsu_finds_a_lake_and_invents_none(name, mask_of, tmp_path):
    dry = reflectance(np.zeros((120, 150), bool))
    dry[3:, :, :70] //= 2
    assert not mask_of(write_raster(tmp_path / "dry.tif", dry, SIX), name, "otsu").any()
    assert np.array_equal(
        mask_of(write_raster(tmp_path / "wet.tif", reflectance(lake()), SIX), name, "otsu"), lake()
    )


def test_an_area_of_interest_and_a_cloud_mask(mask_of, tmp_path):
    path = write_raster(tmp_path / "a.tif", reflectance(lake()), SIX)
    assert np.array_equal(mask_of(path, aoi="500200,4499100,500900,4499900"), lake()[10:90, 20:90])
    degrees = pyproj.Transformer.from_crs(32631, 4326, always_xy=True).transform_bounds(
        500200, 4499100, 500900, 4499900
    )
    assert (mask_of(path, aoi=degrees) == 1).sum() == lake()[10:90, 20:90].sum()
    clouds = write_raster(
        tmp_path / "c.tif", np.uint8([[1, 0]]), transform=UTM @ Affine.scale(75, 120)
    )
    assert np.array_equal(
        (mask_of(path, cloud_mask=clouds) == 255).all(axis=0), np.arange(150) < 75
    )


@pytest.mark.parametrize("name", ["satellite", "multispectral"])
def test_shifting_the_tile_grid_shows_no_seam(name, mask_of, tmp_path):
    card = kw.load(name).card
    large = kw.ModelCard(bands=card.bands, values=card.values, size=(900, 1000), fit="tile")
    stack = np.moveaxis(generate_scene(np.random.default_rng(0), large)[0], -1, 0)
    whole = mask_of(write_raster(tmp_path / "a.tif", stack, card.bands), name)
    moved = UTM @ Affine.translation(173, 101)
    part = mask_of(write_raster(tmp_path / "b.tif", stack[:, 101:, 173:], card.bands, moved), name)
    # Along its two new edges the cutting has less to look at, however it is tiled.
    changed = (whole[101:, 173:] != part)[card.margin :, card.margin :]
    assert 0.05 < whole.mean() < 0.8 and changed.mean() < 0.005
    assert mask_of(write_raster(tmp_path / "c.tif", stack[:, :1, :3], card.bands), name).max() <= 1


@pytest.mark.parametrize("kind", ["gpkg", "geojson"])
def test_polygons_are_whole_have_holes_and_are_measured_in_metres(kind, tmp_path):
    water = np.roll(lake((600, 600)), (460, 440), axis=(0, 1))  # across the tiles' borders
    water[5, 5] = True
    path = write_raster(
        tmp_path / "a.tif", reflectance(water), SIX, Affine(1e-4, 0, 10, 0, -1e-4, 60), "EPSG:4326"
    )
    (row,) = kw.predict(
        path, tmp_path, "ndwi", products=kw.SceneProducts(polygons=kind, min_area_m2=100)
    ).rows
    _, _, (stored,), ((area,), (perimeter,)) = pyogrio.raw.read(tmp_path / f"a_water.{kind}")
    polygon = shapely.from_wkb(stored)
    across, down = 5.589, 11.141  # metres in 0.0001 degrees at 59.95 north
    assert polygon.is_valid and len(polygon.interiors) == 1
    assert (area, perimeter) == pytest.approx(
        (4700 * across * down, 180 * across + 140 * down), rel=1e-3
    )
    assert row["water_km2"] == pytest.approx(area / 1e6, rel=1e-3)


def test_speckle_gives_valid_polygons_of_the_same_area_and_a_dry_scene_none(tmp_path):
    for share in (0.55, 0):
        water = np.random.default_rng(0).random((60, 60)) < share
        path = write_raster(tmp_path / "a.tif", reflectance(water), SIX)
        kw.predict(path, tmp_path, "ndwi", products=kw.SceneProducts(polygons="gpkg"))
        polygons = shapely.from_wkb(pyogrio.raw.read(tmp_path / "a_water.gpkg")[2])
        assert (
            shapely.is_valid(polygons).all() and shapely.area(polygons).sum() == 100 * water.sum()
        )


def test_change_aligns_grids_and_counts_only_what_both_dates_saw(cli, tmp_path):
    later = np.roll(lake(), 20, axis=1)[::2, ::2].astype(np.uint8)
    later[:15] = 255
    first = write_raster(tmp_path / "lake_2023-06-30.tif", reflectance(lake()), SIX)
    second = write_raster(tmp_path / "mask_20240630.tif", later, transform=UTM @ Affine.scale(2))
    rows = kw.change([second, first], tmp_path / "out", "mndwi")
    assert [row["date"] for row in rows] == ["2023-06-30", "2024-06-30"]
    measured = [rows[0]["water_km2"], *(rows[1][f"{key}_km2"] for key in ("water", "gain", "loss"))]
    assert measured == pytest.approx([0.39, 0.39, 0.11, 0.11], rel=2e-3)
    for name, expected in (("change", [255, 3, 1, 2, 0]), ("frequency", [100, 50, 100, 50, 0])):
        assert (
            read_band(tmp_path / f"out/{name}.tif")[
                [25, 60, 60, 60, 100], [55, 35, 55, 120, 5]
            ].tolist()
            == expected
        )
    status, _, said = cli(
        "change", first, second.rename(tmp_path / "b.tif"), "-o", tmp_path / "out"
    )
    assert status == 2 and "--dates" in said


def test_a_batch_redoes_only_what_changed(tmp_path):
    for name in "ab":
        write_raster(tmp_path / f"in/{name}.tif", reflectance(lake()), SIX)

    def run(**options):
        rows = kw.predict(tmp_path / "in", tmp_path / "out", "ndwi", **options).rows
        return json.dumps(rows), [(tmp_path / f"out/{n}_mask.tif").stat().st_mtime_ns for n in "ab"]

    first = run()
    assert run() == first
    write_raster(tmp_path / "in/b.tif", reflectance(~lake()), SIX)
    second = run()[1]
    assert second[0] == first[1][0] and second[1] != first[1][1]
    assert run(threshold=0.1)[1][0] != second[0]


def test_a_truncated_scene_fails_and_leaves_nothing(tmp_path):
    path = write_raster(tmp_path / "a.tif", reflectance(lake((900, 900))))
    path.write_bytes(path.read_bytes()[:6_000_000])
    batch = kw.predict(path, tmp_path / "out", "ndwi", scenes=kw.SceneOptions(SIX, scale=1e-4))
    assert "a.tif: cannot be read" in batch.failed[0]
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["summary.csv"]


def test_real_scenes(real_data, tmp_path):
    rows = {
        row["input"].rpartition("/")[2]: row
        for row in kw.predict(real_data / "scenes", tmp_path).rows
    }
    assert "--bands" in rows["olinda-landsat7-6band.tif"]["error"]
    assert rows["bahamas-landsat7-rgb.tif"]["valid_fraction"] == pytest.approx(0.67, abs=0.01)
    assert (
        rows["reservoir-landsat5"]["model"]
        == rows["Spain_7370579_S2Hand.tif"]["model"]
        == "multispectral"
    )
