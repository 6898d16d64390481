"""Band names, from the words and numbers that sensors and users give them."""

import re
from collections.abc import Sequence

SIX_BANDS = ("blue", "green", "red", "nir", "swir1", "swir2")
QUALITY_BANDS = ("scl", "qa_pixel", "qa60", "fmask")
RADAR_BANDS = ("vv", "vh", "hh", "hv")

_SYNONYMS = {
    "r": "red",
    "g": "green",
    "b": "blue",
    "gray": "grey",
    "nearinfrared": "nir",
    "nearir": "nir",
    "nir1": "nir",
    "swir": "swir1",
    "swir16": "swir1",
    "swir22": "swir2",
    "shortwaveinfrared1": "swir1",
    "shortwaveinfrared2": "swir2",
    "panchromatic": "pan",
    "qapixel": "qa_pixel",
}
_WORDS = {name: name for name in (*SIX_BANDS, *QUALITY_BANDS, *RADAR_BANDS, "nir08")} | _SYNONYMS
_WORDS |= {name: name for name in ("grey", "pan", "alpha")}

# The numbers of blue, green, red, NIR, SWIR1 and SWIR2.
SENSOR_NUMBERS = {
    "sentinel2": ("2", "3", "4", "8", "11", "12"),
    "landsat8": ("2", "3", "4", "5", "6", "7"),  # and Landsat 9
    "landsat5": ("1", "2", "3", "4", "5", "7"),  # and Landsat 4 and 7
}
_SENSOR_HINTS = {
    "landsat8": r"(?<![a-z])L[COT]0?[89][\d_]|landsat[-_ ]?[89]|HLS\.L30",
    "landsat5": r"(?<![a-z])L[TE]0?[457][\d_]|landsat[-_ ]?[457]",
    "sentinel2": r"(?<![a-z])S2([A-D]_|Hand)|sentinel[-_ ]?2|HLS\.S30|T\d\d[A-Z]{3}_\d{8}T",
}
_NUMBERED = re.compile(r"(?:s[rt][-_ ]?)?b0?(\d{1,2}a?)(?![a-z0-9])", re.IGNORECASE)
_RADAR_NAME = re.compile(r"^S1[A-D][-_](IW|EW|SM|WV|S\d)|S1Hand|[-_](VV|VH|HH|HV)$", re.IGNORECASE)


def band_number(label: str) -> str | None:
    """Gives "8a" for "B8A" and "2" for "B02" or "SR_B2"."""
    match = _NUMBERED.match(label.strip())
    return match[1].lower() if match else None


def band_word(label: str) -> str | None:
    """Our name for a label such as "NIR", "SWIR 1" or "Band 3 (green)"."""
    label = label.lower()
    bare = re.sub(r"^\s*b(and)?[-_ ]?\d+a?|\d+(\.\d+)?\s*[nuµ]m|[^a-z0-9]", "", label)
    return _WORDS.get(bare)


def sensor_of(labels: Sequence[str], hint: str) -> str | None:
    """The sensor that a file name or, failing that, the set of band numbers points to."""
    for sensor, pattern in _SENSOR_HINTS.items():
        if re.search(pattern, hint, re.IGNORECASE):
            return sensor
    numbers = {band_number(label) for label in labels}
    if numbers & {"8a", "12"} or ("8" in numbers and not numbers & {"1", "5", "6", "7"}):
        return "sentinel2"
    reflective = {band_number(label) for label in labels if label.upper().startswith("SR")}
    if "6" in reflective:  # thermal on the older satellites, so never called SR there
        return "landsat8"
    return "landsat5" if reflective >= set(SENSOR_NUMBERS["landsat5"]) else None


def name_bands(labels: Sequence[str], hint: str) -> list[str]:
    """Our name for each label; one that we do not know keeps its own, in lower case."""
    sensor = sensor_of(labels, hint)
    numbered = dict(zip(SENSOR_NUMBERS[sensor], SIX_BANDS, strict=True)) if sensor else {}
    names = [
        band_word(label) or numbered.get(band_number(label) or "") or label.strip().lower()
        for label in labels
    ]
    narrow = {"nir08", "b8a"}  # stands in for the broad NIR band
    return names if "nir" in names else ["nir" if name in narrow else name for name in names]


def is_radar(names: Sequence[str], stem: str) -> bool:
    """Whether these bands, or failing any known name this file name, are a radar's."""
    known = set(names) & set(SIX_BANDS)
    return not known and bool(set(names) & set(RADAR_BANDS) or _RADAR_NAME.search(stem))
