"""What a user can say about composed samples."""

import os
from dataclasses import dataclass, fields

from keras_water.errors import UsageError


@dataclass(frozen=True)
class Composition:
    """Paints water, look-alikes, shadow and cloud on training pictures taken from above.

    Each number is the share of the samples that get that thing.

    Attributes:
        outlines: A folder of masks of real lakes, rivers and coasts, in which water is not 0.
        spectra: A CSV file with a `class` column, and the reflectance of single pixels in a
            column for each band. With a `place` column, each place is drawn equally often.
        water: Water, from the rows of the class "water".
        dry: Dry ground in the shapes of water, so that a shape alone proves nothing. It takes the
            rows of every class that has no other use.
        damp: Soaked ground, which is darker, and most of all in SWIR.
        snow: From the rows whose class holds "snow" or "ice".
        shadow: Soft shadow, in which the ground can still be judged.
        cloud: From the rows of the class "cloud", thin or thick, and often with a deep shadow.
        air: The haze of a scene that was never corrected for the atmosphere.
        deep_shadow: Shadow too deep to judge, with no cloud in sight. It takes the class "cloud".
        residue: The error that a correction for the atmosphere leaves, even below 0.
        grey: Sand, gravel and paving, which without SWIR only their texture tells from silty water.
    """

    outlines: str
    spectra: str
    water: float = 0.6
    dry: float = 0.15
    damp: float = 0.15
    snow: float = 0.06
    shadow: float = 0.2
    cloud: float = 0.25
    air: float = 0.5
    deep_shadow: float = 0.0
    residue: float = 0.0
    grey: float = 0.0

    def __post_init__(self) -> None:
        for name in ("outlines", "spectra"):
            object.__setattr__(self, name, os.fspath(getattr(self, name)))
        for name in (field.name for field in fields(self) if field.type is float):
            if not 0 <= getattr(self, name) <= 1:
                raise UsageError(
                    f"composition: {name} is {getattr(self, name)}; give a share from 0 to 1"
                )
