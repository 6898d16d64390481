"""Folders with one file for each band, as Sentinel-2 and Landsat products come."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from keras_water.errors import InputError
from keras_water.media.folders import visible_files
from keras_water.media.suffixes import RASTER_SUFFIXES

_BAND_FILE = re.compile(
    r"(?:(?P<product>.*?)[-_. ])??"
    r"(?P<band>(?:S[RT]_)?B\d\d?A?|blue|green|red|nir(?:08)?|swir(?:16|22|1|2)?"
    r"|SCL|QA_PIXEL|QA60|Fmask|VV|VH|HH|HV)(?:[-_](?P<metres>\d+)m)?",
    re.IGNORECASE,
)


def band_files(files: Sequence[Path]) -> dict[str, dict[str, Path]]:
    """Groups files by product, and then by band label, keeping each band's finest file."""
    found = []
    for path in files:
        match = _BAND_FILE.fullmatch(path.stem)
        if match and path.suffix.lower() in RASTER_SUFFIXES and path.parent.name != "QI_DATA":
            found.append((int(match["metres"] or 0), match["product"] or "", match["band"], path))
    products: dict[str, dict[str, Path]] = defaultdict(dict)
    for _, product, band, path in sorted(found):
        products[product].setdefault(band, path)
    return {
        product: dict(sorted(bands.items()))
        for product, bands in sorted(products.items())
        if len(bands) > 1 and _has_one_band(next(iter(bands.values())))
    }


def is_nested_product(folder: Path) -> bool:
    """Whether this is a Sentinel-2 product, whose band files lie in subfolders."""
    markers = ("MTD_MSIL1C.xml", "MTD_MSIL2A.xml", "R10m")
    return folder.suffix == ".SAFE" or any((folder / marker).exists() for marker in markers)


def products_in(folder: Path) -> dict[str, dict[str, Path]]:
    """The products that a folder holds directly, or that it is."""
    nested = is_nested_product(folder)
    return band_files(visible_files(folder) if nested else list(folder.glob("[!.]*")))


def _has_one_band(path: Path) -> bool:
    from keras_water.media.rasters import open_raster

    try:
        with open_raster(path) as dataset:
            return bool(dataset.count == 1)
    except InputError:
        return True  # a damaged band: let the scene fail by name
