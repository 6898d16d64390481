from itertools import product
from unittest.mock import Mock

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps

import keras_water as kw
from keras_water.files.atomic import atomic_path
from keras_water.files.dates import photo_time
from keras_water.files.photos import as_rgb, read_photo, stored_orientation, write_picture
from tests.inputs import boat_picture, horizon, paint, read_mask, save, write_photo, write_raster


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
        assert np.mean(read_mask(tmp_path / "out" / row["output"]) == water * 255) > 0.99, row


def test_grey_in_8_and_16_bits_tiny_and_transparent_pictures(tmp_path):
    camera, grey = kw.load("camera"), boat_picture()[0][..., 1]
    files = save(tmp_path / "a.png", grey), save(tmp_path / "b.png", grey.astype(np.uint16) * 257)
    assert np.array_equal(*(camera.predict(file).probability for file in files))
    for shape in ((1, 1), (1, 999), (3, 2)):
        assert camera.predict(np.zeros((*shape, 3), np.uint8)).overlay().shape == (*shape, 3)
    assert not camera.predict(np.dstack([boat_picture()[0], grey * 0])).mask.any()


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(OSError, match="full"), atomic_path(tmp_path / "a.txt") as partial:
        partial.write_text("half")
        raise OSError("disk full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
def test_our_size_limit_holds_in_place_of_pillows(suffix, monkeypatch, recwarn, tmp_path):
    path = write_photo(tmp_path / f"a{suffix}")
    expected = read_photo(path)[0]
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert np.array_equal(read_photo(path)[0], expected) and not recwarn
    assert Image.MAX_IMAGE_PIXELS == 100


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize(("suffix", "bands"), [*product([".png", ".tif"], [1, 3, 4]), (".ppm", 3)])
def test_a_sensors_values_in_16_bits_give_the_8_bit_picture(bits, suffix, bands, tmp_path):
    clean = np.dstack([boat_picture()[0], horizon(20, (96, 128)) * np.uint8(255)])[..., :bands]
    deep = np.rint(clean * ((2**bits - 1) / 255)).astype(np.uint16)
    path = tmp_path / f"a{suffix}"
    path.write_bytes(
        cv2.imencode(suffix, deep[..., [2, 1, 0, 3][:bands]] if bands > 1 else deep)[1]
    )
    np.testing.assert_equal(read_photo(path), as_rgb(clean))
    np.testing.assert_equal(as_rgb(deep), as_rgb(clean))


@pytest.mark.parametrize("factor", [256, 257])
def test_a_dark_picture_in_16_bits_stays_dark(factor):
    night = boat_picture()[0] // 20
    assert np.array_equal(as_rgb(night.astype(np.uint16) * factor)[0], night)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.HEIC", "deep.hif", "heic.jpg", "a.avif"])
def test_a_phones_photo_is_read_upright_with_its_time(name, orientation, tmp_path):
    stored = boat_picture()[0]
    exif = Image.Exif()
    exif[0x0112], exif[0x0132] = orientation, "2024:05:01 15:30:00"
    path, formats = tmp_path / name, set(Image.registered_extensions())
    if name == "a.avif":
        save(path, stored, exif=exif.tobytes(), quality=95)
    else:
        mode, pixels = ("RGB;16", stored * np.uint16(257)) if "deep" in name else ("RGB", stored)
        pillow_heif.encode(mode, (128, 96), pixels.tobytes(), path, exif=exif.tobytes(), quality=95)
    upright = ImageOps.exif_transpose(Image.open(save(tmp_path / "b.png", stored, exif=exif)))
    assert np.abs(read_photo(path)[0] - np.asarray(upright, float)).mean() < 3
    assert stored_orientation(path) == orientation and photo_time(path).hour == 15
    assert set(Image.registered_extensions()) == formats

    path.write_bytes(path.read_bytes()[:-600])
    with pytest.raises(kw.WaterError, match=name):
        read_photo(path)


def test_a_pngs_stamp_ends_in_the_zero_that_opencv_reads_up_to(monkeypatch, tmp_path):
    encode = Mock(wraps=cv2.imencodeWithMetadata)
    monkeypatch.setattr(cv2, "imencodeWithMetadata", encode)
    write_picture(tmp_path / "a.png", np.zeros((4, 4), np.uint8))
    (stamp,) = encode.call_args.args[3]
    assert (
        stamp.tobytes() == Image.open(tmp_path / "a.png").info["XML:com.adobe.xmp"].encode() + b"\0"
    )
