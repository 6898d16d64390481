import csv
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import keras_water as kw
from keras_water.inference.preprocess import resize
from keras_water.inference.tiling import tile_grid
from keras_water.media.atomic import atomic_path
from tests.scenes import boat_picture, horizon, paint, save, write_photo, write_raster

SIZES = st.tuples(st.integers(1, 90), st.integers(1, 90))


def mask_of(path):
    return np.asarray(Image.open(path))


def summary(folder):
    with (folder / "summary.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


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


def test_the_camera_preset_finds_generated_water():
    pixels, labels = boat_picture((240, 320), seed=1)
    result = kw.load("camera").predict(pixels)
    assert np.mean(result.mask == labels) > 0.9 and result.water_fraction == result.mask.mean()


def test_photos_as_people_save_them_give_the_clean_result(blue_finder, tmp_path):
    water = horizon(60, (181, 243))
    water[:, :50] = False
    rgb = Image.fromarray(paint(water))
    turned = Image.Exif()
    turned[0x0112] = 6
    folder = tmp_path / "фото é"
    save(folder / "exif.JPG", rgb.rotate(90, expand=True), exif=turned, quality=95)
    save(folder / "exif_tiff.tif", rgb.rotate(90, expand=True), exif=turned)
    save(folder / "rgba.png", rgb.convert("RGBA"))
    save(folder / "cmyk.jpg", rgb.convert("CMYK"), quality=95)
    save(folder / "palette.gif", rgb)
    save(folder / "webp.jpg", rgb, format="WEBP", lossless=True)
    deep = paint(water).astype(np.uint16) * 257
    for name in ("deep.png", "deep_tiff.tiff"):
        (folder / name).write_bytes(cv2.imencode(name[name.index(".") :], deep[..., ::-1])[1])
    write_raster(folder / "stack.tif", np.moveaxis(deep, -1, 0), transform=None, crs=None)
    (folder / "._exif.JPG").write_bytes(b"resource fork")
    batch = kw.predict(folder, tmp_path / "out", blue_finder)
    assert len(batch.rows) == 9 and not batch.failed
    for row in batch.rows:
        assert np.mean(mask_of(tmp_path / "out" / row["output"]) == water * 255) > 0.99, row


def test_grey_in_8_and_16_bits_tiny_and_transparent_pictures(tmp_path):
    camera, grey = kw.load("camera"), boat_picture()[0][..., 1]
    files = save(tmp_path / "a.png", grey), save(tmp_path / "b.png", grey.astype(np.uint16) * 257)
    assert np.array_equal(*(camera.predict(file).probability for file in files))
    for shape in ((1, 1), (1, 999), (3, 2)):
        assert camera.predict(np.zeros((*shape, 3), np.uint8)).overlay().shape == (*shape, 3)
    assert not camera.predict(np.dstack([boat_picture()[0], grey * 0])).mask.any()


def test_bad_pictures_are_named_and_the_rest_carry_on(cli, photo, tmp_path):
    whole = write_photo(tmp_path / "whole.jpg").read_bytes()
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0)
    vast = (
        photo.read_bytes()[:12]
        + header
        + struct.pack(">I", zlib.crc32(header))
        + photo.read_bytes()[33:]
    )
    bad = {
        "cut.jpg": whole[: len(whole) // 2],
        "empty.png": b"",
        "text.tif": b"hello",
        "vast.png": vast,
    }
    for name, content in bad.items():
        (photo.parent / name).write_bytes(content)
    status, _, said = cli("predict", photo.parent, tmp_path / "absent.jpg", "-o", tmp_path / "out")
    assert (
        status == 1
        and all(name in said for name in (*bad, "absent.jpg"))
        and "over the limit" in said
    )
    written = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert written == ["river_mask.png", "river_overlay.jpg", "summary.csv"]


def test_like_names_never_share_an_output(tmp_path):
    names = ["one/a.jpg", "one/a.png", "one/A.bmp", "one/a-2.jpg", "one/sub/a.jpg", "two/a.jpg"]
    for index, name in enumerate(names):
        write_photo(tmp_path / name, (20 + index, 30))
    kw.predict([tmp_path / "one", tmp_path / "two"], tmp_path / "out")
    rows = summary(tmp_path / "out")
    assert (
        len({row["output"].lower() for row in rows}) == 6
        and (tmp_path / "out/sub/a_mask.png").exists()
    )
    for row in rows:
        assert mask_of(tmp_path / "out" / row["output"]).shape == mask_of(row["input"]).shape[:2]


def test_outputs_are_not_read_back_and_a_users_mask_is_not_replaced(photo):
    own = save(photo.with_name("river_mask.png"), horizon())
    before = own.read_bytes()
    for output in (photo.parent / "out", photo.parent, photo.parent):
        assert len(kw.predict(photo.parent, output).rows) == 2
    assert len(kw.predict(sorted(photo.parent.glob("*.png")), photo.parent).rows) == 2
    assert own.read_bytes() == before and not list(photo.parent.glob("*-3*"))


def test_names_stay_text_in_the_summary(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kw.predict(write_photo(tmp_path / "=1+1.png").name, "out", overlay=False)
    assert [summary(tmp_path / "out")[0][key] for key in ("input", "output")] == [
        "'=1+1.png",
        "'=1+1_mask.png",
    ]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(OSError, match="full"), atomic_path(tmp_path / "a.txt") as partial:
        partial.write_text("half")
        raise OSError("disk full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_wrong_usage_is_one_line_and_status_2(cli, photo, tmp_path):
    status, printed, said = cli("predict", photo, "-o", tmp_path, "--model", "camra")
    assert (status, printed, said.count("\n")) == (2, "", 1) and "did you mean 'camera'" in said


def test_benchmark_reports_each_thread_count():
    rows = kw.benchmark(["camera"], [1, 2], seconds=0.05)
    assert [(row["precision"], row["threads"]) for row in rows] == [("int8", 1), ("int8", 2)]
    assert all(0 < row["median_ms"] <= row["p99_ms"] for row in rows)
