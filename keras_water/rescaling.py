"""What stored numbers mean, tested against what land and water can look like."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from keras_water.arrays import Array
from keras_water.errors import InputError

GIVEN, WHITE = "as given", 0.3  # this reflectance is white in a picture
_FORMULA = "(reflectance = value x scale + offset)"
_COLOURS, _INFRARED = ("red", "green", "blue"), ("nir", "swir1", "swir2")
_NOTHING_DARK = 0.08  # black with an offset of 0.1, less what a correction for the air overshoots
POWER, AMPLITUDE = 10, 20  # the decibels in a factor of ten


@dataclass(frozen=True)
class Rescaling:
    """What a stored number means: number x `scale` + `offset`.

    Attributes:
        origin: Where the two came from, in words.
        zero_is_fill: Whether a stored 0 is a gap, as it is in most products.
        firm: Whether the offset is beyond doubt, as that of a maker's untouched file is.
        decibels: If not 0, the value is this many times the logarithm of that sum.
    """

    scale: float
    offset: float
    origin: str
    zero_is_fill: bool = False
    firm: bool = False
    decibels: int = 0

    def __str__(self) -> str:
        linear = f"value x {self.scale:.6g} {self.offset:+.4g}"
        return f"{f'{self.decibels} log10({linear})' if self.decibels else linear} ({self.origin})"


# One rescaling for each band, if metadata or the user gave them.
Known = Sequence[Rescaling] | None
LANDSAT_2 = Rescaling(2.75e-5, -0.2, "Landsat Collection 2's fixed values", True)
_MAKERS = {
    "Landsat Collection 2": LANDSAT_2,
    "Sentinel-2 from baseline 04.00": Rescaling(1e-4, -0.1, ""),
    "MicaSense": Rescaling(1 / 32_768, 0, ""),
    "Sentinel Hub": Rescaling(1 / 65_535, 0, ""),
}


class Doubt(InputError):
    """The values' meaning is unknown. The message, which lacks a subject, has the line to add."""


def raw_counts(choices: str = "") -> Doubt:
    """The doubt for values that have no known scale."""
    return Doubt(
        "holds raw counts, or values on a scale that is not known; keep the product's metadata "
        f"beside its bands, or give --scale and --offset {_FORMULA}{choices}"
    )


def as_known(sample: Array, names: Sequence[str], known: Known) -> Sequence[Rescaling]:
    """Believes the metadata, and guesses nothing."""
    if not known:
        raise raw_counts()
    return known


def settle_reflectance(sample: Array, names: Sequence[str], known: Known) -> Sequence[Rescaling]:
    """Each band's rescaling, for an (N, bands) sample of stored numbers.

    Raises:
        Doubt: if under it the sample could not be ground, or could as well be under another.
    """
    if not len(sample):  # no pixel shows the ground, so any scale gives the same mask
        return known or [Rescaling(1e-4, 0.0, "assumed, since no ground is seen")] * len(names)
    fractions = sample.dtype.kind == "f" and np.percentile(sample, 99) <= 2
    if known and fractions and known[0].scale < 0.01 and known[0].origin != GIVEN:
        known = None  # the tags outlived the scaling
    guessed = not known
    if not known:
        known = [_guess(sample, names, fractions)] * len(names)
    first = known[0]
    if not first.firm and np.isclose(first.offset, -0.1) and _sinks(_scaled(sample, known)):
        origin = f"{first.origin}, less an offset that the values show to be removed already"
        known = [Rescaling(band.scale, 0.0, origin) for band in known]
    values = _scaled(sample, known)
    strict = guessed and known[0].scale == 1e-4
    if not _could_be_ground(values, names, strict):
        if guessed:
            raise raw_counts(_other_scales(sample, names))
        raise Doubt(
            f"no ground has the reflectance that {first} gives it; give the right --scale and "
            f"--offset {_FORMULA}"
        )
    # The finer scales all come as unsigned numbers.
    if strict and sample.dtype.kind != "i" and _fits_a_finer_scale(values, names):
        raise Doubt(
            "could be reflectance x 10,000, or darker ground on a finer scale; add --scale 0.0001 "
            f"--offset 0 if it is the first{_other_scales(sample, names)}"
        )
    if not known[0].firm and not known[0].offset and _floats(values, names, strict):
        scale = f"--scale {known[0].scale:g}"
        raise Doubt(
            "has no dark pixel in any band, so its values may hold an offset, as Sentinel-2's do "
            f"from baseline 04.00; add {scale} --offset -0.1 if they do, or {scale} --offset 0 if "
            "not. Raw counts need the scale and offset of their maker"
        )
    return known


def _scaled(sample: Array, known: Sequence[Rescaling]) -> Array:
    scales, offsets = np.array([(band.scale, band.offset) for band in known], np.float32).T
    return sample * scales + offsets


def _guess(sample: Array, names: Sequence[str], fractions: bool) -> Rescaling:
    top = np.percentile(sample, 99, axis=0).max()
    colours = set(names) == set(_COLOURS) and sample.dtype.kind == "f"
    if colours and (_is_picture(sample) if fractions else sample.max() <= 255):
        white = 1 if fractions else 255
        # Half a level more, so that the picture's own levels come back.
        return Rescaling(WHITE / white, WHITE / 510, f"a picture from 0 to {white}", firm=True)
    if fractions:
        return Rescaling(1.0, 0.0, "assumed, since the values fit")
    if top < 300:
        raise raw_counts()
    return Rescaling(1e-4, 0.0, "assumed, since the values fit reflectance x 10,000")


def _is_picture(colours: Array) -> bool:
    """Whether red, green and blue from 0 to 1 were stretched for the eye, or are reflectance."""
    levels = colours * 255
    if np.abs(levels - levels.round()).max() < 1e-3:
        return True
    brightest = colours.max(axis=1)
    coloured = brightest[colours.min(axis=1) < 0.85 * brightest]  # neither cloud nor snow
    bright = np.percentile(coloured if len(coloured) > len(colours) / 20 else brightest, 90)
    if WHITE < bright < 0.4:
        raise Doubt(
            "its colours from 0 to 1 could be on either of two scales; add --scale 1 if they are "
            f"reflectance, or --scale {WHITE} if they are a picture"
        )
    return bool(bright > WHITE)


def _sinks(values: Array) -> bool:
    """Whether far more pixels are below zero than noise over dark water explains."""
    darkest = values.min(axis=1)
    sunk = darkest < np.where(values.max(axis=1) > 0.05, -0.03, -0.045)  # lit land has less noise
    return bool(np.mean(darkest < -0.03) > 0.1 or sunk.mean() > 0.003)


def _could_be_ground(values: Array, names: Sequence[str], strict: bool) -> bool:
    """Only cloud and snow come near 1, and they are white. A guess must be `strict`ly likely."""
    bands = dict(zip(names, values.T, strict=True))
    low, middle, high = np.percentile(values, [0.5, 50, 99], axis=0)
    if middle.max() > 2 or middle.min() < -0.07 or high.max() < 0.002:
        return False
    if strict and (high.max() > 2 or low.min() < -0.25 or low.min() > 0.45):
        return False
    visible = next((bands[name] for name in ("blue", "green", "red") if name in bands), None)
    for name, limit in (("nir", 0.65), ("swir1", 0.8)):
        if visible is not None and name in bands:
            land = bands[name][bands[name] > 1.5 * visible]
            if len(land) > len(values) / 20 and np.percentile(land, 90) > (
                limit if strict else 1.2
            ):
                return False
    return True


def _fits_a_finer_scale(values: Array, names: Sequence[str]) -> bool:
    """Whether it could as well be dark ground, such as open water, on a scale three times finer."""
    visible = values[:, [name in _COLOURS for name in names]]
    infrared = values[:, [name in _INFRARED for name in names]]
    if not visible.size or not infrared.size:
        return False
    colour, beyond = visible.max(axis=1), infrared.max(axis=1)
    land = beyond > 1.3 * colour
    water = ~land & ((beyond < 0.8 * colour) | (colour < 0.2))  # neither cloud nor snow
    if land.mean() > 0.002:
        if (bright := np.percentile(beyond[land], 90)) < 0.14:
            return True  # too dark for land, so it may be the noise of black water, magnified
        # Plants are bright in NIR, but dark in red. Dark soil on a finer scale is bright in both.
        bands = dict(zip(names, values[land].T, strict=True))
        if np.median(bands.get("red", 0)) > 0.13 and np.percentile(bands.get("nir", 0), 90) > 0.42:
            return True
        # A mere rim of land around water is darker than most.
        return bool(bright > (0.45 if water.mean() > 0.8 else 0.58))
    if water.mean() <= 0.5:
        return False
    # With no land to judge by, only a fall towards the infrared shows water on every scale.
    seen, unseen = np.median(colour[water]), np.median(beyond[water])
    return bool(seen > 0.15 or unseen > min(0.04, 0.8 * seen))


def _floats(values: Array, names: Sequence[str], guessed: bool) -> bool:
    """Whether the darkest pixels lie where an offset of 0.1 would put black.

    Water is almost black in the infrared. So water that is near 0.1 there, in a scene with nothing
    darker, casts doubt even on a stated scale.
    """
    floor = np.percentile(values, 0.5, axis=0).min()
    infrared = [names.index(name) for name in _INFRARED if name in names]
    if not infrared or floor < (0.07 if len(infrared) > 1 else 0.08):
        return guessed and floor >= _NOTHING_DARK
    wet = (values[:, infrared] < 0.135).all(axis=1)
    if "green" in names:
        wet &= values[:, names.index("green")] > values[:, infrared[-1]]
    return bool(wet.mean() > 0.002 or (guessed and floor >= _NOTHING_DARK))


def _other_scales(sample: Array, names: Sequence[str]) -> str:
    fitting = [
        f"--scale {own.scale:.6g} --offset {own.offset:g} for {maker}"
        for maker, own in _MAKERS.items()
        if _could_be_ground(values := _scaled(sample, [own]), names, True)
        and not (_sinks(values) or _floats(values, names, True))
    ]
    return f". Its values would fit {', or '.join(fitting)}" if fitting else ""


def settle_backscatter(sample: Array, names: Sequence[str], known: Known) -> Sequence[Rescaling]:
    """As `settle_reflectance`. Decibels are mostly negative, and power never is."""
    first = known[0] if known else Rescaling(1.0, 0.0, "assumed, since the values fit")
    known = known or [first] * len(names)
    if not len(sample):
        return known
    middle = np.median(_scaled(sample, known), axis=0)
    factor = first.decibels or (POWER if middle.min() >= 0 else 0)
    typical = factor * np.log10(middle.clip(1e-6)) if factor else middle
    if not -45 < typical.min() <= typical.max() < 3:
        raise Doubt(
            "holds neither decibels nor linear power; calibrate it to sigma0 or gamma0, or give "
            "the --scale that makes its values one of those"
        )
    # Amplitude read as power has half its decibels: it is as bright as a city all over, and its
    # VH is nearer to its VV than a forest's is.
    levels = dict(zip(names, typical, strict=True))
    vv, vh = levels.get("vv", np.inf), levels.get("vh")
    halved = vv > -6.5 if vh is None else vh > -11 or (vh > -15 and vv - vh < 4.3)
    if factor and not first.decibels and first.origin != GIVEN and "vv" in levels and halved:
        raise Doubt(
            "is too bright for linear power, and may hold amplitude; square it if it does, or "
            "else add --scale 1"
        )
    return [replace(band, decibels=factor) for band in known]
