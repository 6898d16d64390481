"""From stored numbers to reflectance: reflectance = value x scale + offset."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from keras_water.arrays import Array
from keras_water.errors import InputError
from keras_water.media.bands import band_number


@dataclass(frozen=True)
class Rescaling:
    """One band's scale and offset, and where they came from. Products fill their gaps with 0."""

    scale: float
    offset: float
    origin: str
    zero_is_fill: bool = False


_SENTINEL_ORDER = ("1", "2", "3", "4", "5", "6", "7", "8", "8a", "9", "10", "11", "12")
_COLLECTION_2 = Rescaling(2.75e-5, -0.2, "Landsat Collection 2's fixed values", True)
# Sunlight above the atmosphere in W/(m² µm), for bands 1 to 5 and 7, after Chander et al. (2009).
_IRRADIANCE = {
    "LANDSAT_4": (1983, 1795, 1539, 1028, 219.8, 83.49),
    "LANDSAT_5": (1983, 1796, 1536, 1031, 220.0, 83.44),
    "LANDSAT_7": (1997, 1812, 1533, 1039, 230.8, 84.90),
}


def product_rescaling(path: Path, label: str, tags: Mapping[str, str]) -> Rescaling | None:
    """What the product's metadata says about the band `label` of the file `path`."""
    number = band_number(label)
    try:
        for key in ("BOA_ADD_OFFSET", "RADIO_ADD_OFFSET"):
            if key in tags:
                return Rescaling(1e-4, float(tags[key]) * 1e-4, f"the tag {key}", True)
        return (number and (_landsat(path, label, number) or _sentinel(path, number))) or None
    except (ValueError, KeyError, ZeroDivisionError, ElementTree.ParseError) as error:
        raise InputError(
            f"{path}: its product's metadata is damaged ({error}); give --scale and --offset"
        ) from error


def _sentinel(path: Path, number: str) -> Rescaling | None:
    folders = path.absolute().parents[:5]  # as deep as a band lies in a product
    files = (folder / f"MTD_MSIL{level}.xml" for folder in folders for level in ("2A", "1C"))
    metadata = next((file for file in files if file.is_file()), None)
    if metadata and number in _SENTINEL_ORDER:
        steps, offset = 10_000.0, 0.0
        for element in ElementTree.parse(metadata).iter():
            tag = element.tag.rpartition("}")[2]
            band = element.get("band_id", str(_SENTINEL_ORDER.index(number)))
            if tag in ("QUANTIFICATION_VALUE", "BOA_QUANTIFICATION_VALUE"):
                steps = float(element.text or "")
            if tag.endswith("_ADD_OFFSET") and _SENTINEL_ORDER[int(band) % 13] == number:
                offset = float(element.text or "")
        return Rescaling(1 / steps, offset / steps, metadata.name, True)
    baseline = re.search(r"MSIL(?:1C|2A)_\d{8}T\d{6}_N(\d{4})", str(path.absolute()))
    if baseline and path.suffix == ".jp2":  # other formats have often had the offset removed
        offset = -0.1 if int(baseline[1]) >= 400 else 0.0
        return Rescaling(1e-4, offset, f"processing baseline N{baseline[1]}", True)
    return None


def _landsat(path: Path, label: str, number: str) -> Rescaling | None:
    surface = label.upper().startswith("SR")
    product = re.sub(r"(_S[RT])?_B\d+$", "", path.stem, flags=re.IGNORECASE)
    metadata = path.with_name(f"{product}_MTL.txt")
    if not metadata.is_file():
        return _COLLECTION_2 if surface and re.search(r"_L2S[PR]_.*_02_", path.name) else None
    entries = re.findall(r'(\w+) = "?([^"\r\n]*)', metadata.read_text("latin-1"))
    # A Level-2 file gives its own factors first, and then Level 1's under the same keys.
    fields = dict(reversed(entries) if surface else entries)
    if f"REFLECTANCE_MULT_BAND_{number}" in fields:
        kind, factor = "REFLECTANCE", 1.0
    elif fields.get("SPACECRAFT_ID") in _IRRADIANCE and number in ("1", "2", "3", "4", "5", "7"):
        day = date.fromisoformat(fields["DATE_ACQUIRED"]).timetuple().tm_yday
        distance = 1 - 0.01672 * math.cos(math.tau * (day - 4) / 365.256)
        irradiance = _IRRADIANCE[fields["SPACECRAFT_ID"]]["123457".index(number)]
        kind, factor = "RADIANCE", math.pi * distance**2 / irradiance
    else:
        return None
    if not surface:
        factor /= math.sin(math.radians(float(fields["SUN_ELEVATION"])))
    scale, offset = (float(fields[f"{kind}_{part}_BAND_{number}"]) for part in ("MULT", "ADD"))
    return Rescaling(scale * factor, offset * factor, metadata.name, True)


def fitting_rescaling(values: Array) -> Rescaling | None:
    """The usual scale under which an (N, bands) sample looks like reflectance, if there is one.

    Some band must then be dark somewhere, which raw counts and values with an offset never are.
    """
    if not len(values):
        return None
    low, high = np.percentile(values, [0.5, 99], axis=0)
    if values.dtype.kind == "f" and high.max() <= 2 and low.min() > -0.25:
        return Rescaling(1.0, 0.0, "assumed, since the values fit")
    if 300 <= high.max() <= 20_000 and -2500 < low.min() < 950:
        return Rescaling(1e-4, 0.0, "assumed, since the values fit reflectance x 10,000")
    return None
