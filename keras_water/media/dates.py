"""When a picture was taken, from its metadata or its name."""

import re
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path

from PIL import ExifTags, Image

_DAY = r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)"
_MOMENTS = (
    re.compile(_DAY + r"[-_T .]{0,2}(\d\d)[-_:.h]?(\d\d)(?:[-_:.m]?(\d\d))?"),
    re.compile(r"(?<!\d)(\d\d)-(\d\d)-(\d\d)-(\d\d)-(\d\d)(?:-(\d\d))?(?!\d)"),  # the year first
)
_LANDSAT_DAY = re.compile(r"L[CTEO]\d{7}(\d{7})[A-Z]{3}")
_DATE_TAGS = ("ACQUISITION_DATE", "DATE_ACQUIRED", "PRODUCT_START_TIME", "SENSING_TIME", "DATETIME")


def date_in(text: str) -> date | None:
    """The first year-month-day in a name or a tag."""
    with suppress(ValueError):
        if match := _LANDSAT_DAY.search(text):
            return datetime.strptime(match[1], "%Y%j").date()
    for match in re.finditer(_DAY + r"(?=\D|$|\d{6}(?!\d))", text.replace(":", "-")):
        with suppress(ValueError):
            return date(*map(int, match.groups()))
    return None


def scene_date(file: Path, scene: Path) -> date | None:
    """A scene's date, from the tags or name of one of its files, or from its own name."""
    from keras_water.media.rasters import open_raster

    with open_raster(file) as dataset:
        tags = {key.upper(): value for key, value in dataset.tags().items()}
    # TIFF's own date is often that of writing the file, so it comes last.
    texts = [*(tags.get(key, "") for key in _DATE_TAGS), file.name, scene.absolute().name]
    return next(filter(None, map(date_in, [*texts, tags.get("TIFFTAG_DATETIME", "")])), None)


def photo_time(path: Path, pattern: str | None = None) -> datetime | None:
    """When a photo was taken: by a `strptime` pattern for its stem, else by EXIF, else by name."""
    with suppress(ValueError, OSError, SyntaxError, Image.DecompressionBombError):
        if pattern:
            return datetime.strptime(path.stem, pattern)
        with Image.open(path) as picture:
            exif = picture.getexif()
            taken = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
            return datetime.strptime(
                str(taken or exif.get(ExifTags.Base.DateTime)), "%Y:%m:%d %H:%M:%S"
            )
    for moment in () if pattern else _MOMENTS:
        with suppress(ValueError):
            if match := moment.search(path.stem):
                year, month, day, hour, minute, second = (int(part or 0) for part in match.groups())
                return datetime(
                    year if year > 99 else 2000 + year, month, day, hour, minute, second
                )
    return None
