"""Reading and writing photos."""

import struct
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps

from keras_water.arrays import IGNORE, Array
from keras_water.errors import InputError
from keras_water.files.atomic import atomic_path, write_bytes
from keras_water.files.stamp import STAMP
from keras_water.files.suffixes import TIFF_SUFFIXES
from keras_water.limits import MAX_PHOTO_PIXELS

# Naming the formats keeps Pillow from handing a PostScript file called .jpg to Ghostscript.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "AVIF")
_XMP = f'<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="{STAMP}"/>'
_SENSOR_BITS = (8, 10, 12, 14)  # what cameras store, unscaled, in files of 16 bits
_DARK = 1 << (_SENSOR_BITS[-1] - 8)  # such values, cut or rounded to 8 bits, reach only this
_LIFTING = threading.Lock()


@contextmanager
def _without_pillows_limit() -> Iterator[None]:
    """For as long as one header is parsed, since a reader has no limit of its own to set."""
    with _LIFTING:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def open_header(path: Path) -> Image.Image:
    """`Image.open` without Pillow's size limit: phones exceed it, and we have our own."""
    Image.preinit()
    with path.open("rb") as file:
        head = file.read(16)
    for name in _FORMATS:
        if name not in Image.OPEN:
            Image.init()
        reader, accepts = Image.OPEN[name]
        if accepts and accepts(head) is True:
            lifted = _without_pillows_limit() if name in ("JPEG", "TIFF") else nullcontext()
            with suppress(SyntaxError, IndexError, TypeError, struct.error), lifted:
                return reader(path, None)  # type: ignore[arg-type]
    if head[4:8] == b"ftyp":
        # Used directly, since registering it would change what `Image.open` does for everyone.
        from pillow_heif import HeifImageFile

        with suppress(SyntaxError):
            return HeifImageFile(path)
    raise Image.UnidentifiedImageError


def stored_orientation(path: Path) -> int:
    """The EXIF code, from 1 to 8, of the turn that makes a picture's stored pixels upright."""
    with suppress(OSError, SyntaxError, ValueError, RuntimeError), open_header(path) as picture:
        # libheif turns the pixels itself. A PNG's own `getexif` would decode all of them.
        tag = Image.Image.getexif(picture).get(ExifTags.Base.Orientation)
        code = picture.info.get("original_orientation") or tag
        return code if isinstance(code, int) and 1 <= code <= 8 else 1
    return 1


def turned(stored: Array, orientation: int) -> Array:
    """Does to an array what this EXIF orientation does to a picture."""
    swapped = stored.swapaxes(0, 1) if orientation > 4 else stored
    flips = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}
    return np.ascontiguousarray(np.flip(swapped, flips.get(orientation, ())))


@contextmanager
def open_picture(path: Path) -> Iterator[Image.Image]:
    """Decodes a picture of any mode and turns it upright.

    Raises:
        InputError: if it is missing, damaged, truncated or over the size limit.
    """
    try:
        with open_header(path) as picture:
            if picture.width * picture.height > MAX_PHOTO_PIXELS:
                raise Image.DecompressionBombError
            ImageOps.exif_transpose(picture, in_place=True)
            yield picture
    except Image.DecompressionBombError:
        raise InputError(
            f"{path}: over the limit of {MAX_PHOTO_PIXELS:,} pixels for a photo; scale it down"
        ) from None
    except Image.UnidentifiedImageError:
        raise InputError(f"{path}: not a readable picture; save it as JPEG or PNG") from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise InputError(f"{path}: cannot be read ({cause}); check or copy it again") from error


def read_photo(path: Path) -> tuple[Array, Array | None]:
    """Returns upright (H, W, 3) uint8 RGB, and which pixels are not transparent (None: all)."""
    if path.suffix.lower() in TIFF_SUFFIXES:
        from keras_water.files.gdal import read_plain_stack

        if (stack := read_plain_stack(path)) is not None:
            return as_rgb(turned(stack, stored_orientation(path)))
    with open_picture(path) as picture:
        pixels, valid = upright_rgb(picture)
        # Pillow keeps only the high byte of 16-bit colour, where 12-bit values are nearly black.
        if picture.format in ("PNG", "PPM") and pixels.max() <= _DARK:
            deep = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
            if deep is not None and deep.dtype == np.uint16 and deep.ndim == 3:
                bands = [2, 1, 0, 3][: deep.shape[2]]
                return as_rgb(turned(deep[..., bands], stored_orientation(path)))
    return pixels, valid


def upright_rgb(picture: Image.Image) -> tuple[Array, Array | None]:
    """Does for a Pillow image, which it turns in place, what `read_photo` does for a file."""
    ImageOps.exif_transpose(picture, in_place=True)
    if picture.mode == "F":
        raise ValueError("its values are floating-point, and a photo has 8 or 16 bits")
    if picture.mode.startswith("I"):  # 16-bit grey, which `convert` would clip at 255
        return as_rgb(np.asarray(picture).astype(np.uint16))
    mode = "RGBA" if picture.has_transparency_data else "RGB"
    return as_rgb(np.asarray(picture if picture.mode == mode else picture.convert(mode)))


def as_rgb(pixels: Array) -> tuple[Array, Array | None]:
    """Does for a grey, RGB or RGBA array of 8 or 16 bits what `read_photo` does for a file."""
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or not pixels.size:
        raise InputError(f"array of shape {pixels.shape}: expected (height, width, 3) RGB")
    valid = pixels[..., 3] > 0 if pixels.shape[2] == 4 else None
    if pixels.dtype == np.uint16:
        pixels = (pixels >> (_bits_in_use(pixels[..., :3]) - 8)).astype(np.uint8)
    if pixels.dtype != np.uint8:
        raise InputError(f"array of {pixels.dtype}: its range is unknown; pass uint8, 0 to 255")
    if pixels.shape[2] == 1:
        return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB), None
    if pixels.shape[2] == 4:
        return cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), valid
    return pixels, None


def _bits_in_use(colours: Array) -> int:
    """The depth of the sensor that made these uint16 values, going by the largest of them."""
    needed = int(colours.max()).bit_length()
    bits = next((bits for bits in _SENSOR_BITS if needed <= bits), 16)
    # A dark 8-bit picture that was widened has low bytes that are zero, or repeat the high ones.
    return 16 if bits == 16 or not (colours % 256).any() or not (colours % 257).any() else bits


def write_picture(path: Path, pixels: Array) -> None:
    """Writes grey or RGB uint8 pixels atomically, in the format that the suffix names."""
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    options = [cv2.IMWRITE_JPEG_QUALITY, 88] if path.suffix == ".jpg" else []
    # For a PNG, OpenCV reads on until a zero, and would copy stray memory into the file.
    stamp = _XMP.encode() + b"\0" * (path.suffix == ".png")
    kinds, stamps = [cv2.IMAGE_METADATA_XMP], [np.frombuffer(stamp, np.uint8)]
    encoded, content = cv2.imencodeWithMetadata(path.suffix, pixels, kinds, stamps, options)
    if not encoded:
        raise InputError(f"{path}: {pixels.shape[1]}x{pixels.shape[0]} is too large to encode")
    write_bytes(path, content)


def write_palette(path: Path, indices: Array, colours: Sequence[tuple[int, int, int]]) -> None:
    """Writes uint8 indices atomically, as a PNG that shows each in its colour; 255 is clear."""
    from PIL.PngImagePlugin import PngInfo

    picture, notes = Image.fromarray(indices), PngInfo()
    picture.putpalette(
        np.array([*colours, *[(0, 0, 0)] * (256 - len(colours))], np.uint8).tobytes()
    )
    notes.add_text("Software", STAMP)
    with atomic_path(path) as partial:
        picture.save(partial, pnginfo=notes, transparency=IGNORE, compress_level=1)
