"""Composed samples: real ground, changed as water, snow, shadow and cloud would change its light.

A few labelled pictures then show far more kinds of water, and of its look-alikes, than they hold.
"""

from pathlib import Path

import cv2
import numpy as np

from keras_water.arrays import Array, Size
from keras_water.card import CLOUD_CLASS, LAND_CLASS, RGB, SWIR, WATER_CLASS, ModelCard
from keras_water.data.composition import Composition
from keras_water.data.ingredients import Outlines, Spectra
from keras_water.errors import InputError, UsageError
from keras_water.values import REFLECTANCE

# The share of each band that full shadow leaves: skylight is blue.
_SKYLIGHT = {"blue": 0.45, "green": 0.36, "red": 0.3, "nir": 0.22, "swir1": 0.14, "swir2": 0.12}
_WET = 0.5  # a pixel on a shore is water from this share on
# A shallow flood is water where it is as dark in NIR and SWIR1 as muddy water, or hides the ground.
_FLOODED, _MUDDY = 0.8, 0.125
_INFRARED = {"nir": 0.65, "swir1": 0.35}
_TOO_DARK = 0.085  # in shadow that leaves less infrared than this, a flood would not show
_GREENNESS = {"nir": 1.0, "red": -2.2}  # plants weigh in above 0, and flooded soil below it
_DIMMEST_SNOW = 0.27  # any darker, and it has the spectrum of silty water
# What soaked ground keeps of each band, beside its visible light.
_DAMP = {"nir": 0.8, "swir1": 0.6, "swir2": 0.5}
_CLEAR = {"blue": 1.0, "green": 1.0, "red": 0.25}  # how well each band passes through clear water
_MICRONS = {"blue": 0.49, "green": 0.56, "red": 0.665, "nir": 0.84, "swir1": 1.61, "swir2": 2.2}
_SEEN_THROUGH, _OPAQUE = 0.13, 0.22  # the reflectance that cloud adds; between them, no label


class Composer:
    """Changes samples at random, with their targets. Threads may share it."""

    def __init__(self, settings: Composition, card: ModelCard) -> None:
        if card.fit != "tile" or not (card.values == REFLECTANCE or card.bands == RGB):
            raise UsageError(
                "composed samples are views from above, in reflectance or RGB; set --fit tile"
            )
        self.settings, self.card = settings, card
        self._outlines = Outlines(Path(settings.outlines))
        self._spectra = Spectra(Path(settings.spectra), card.bands)
        if settings.water and WATER_CLASS not in self._spectra:
            raise InputError(f"{settings.spectra}: has no row of the class {WATER_CLASS}")
        self._swir = np.isin(card.bands, SWIR)

        def by_band(table: dict[str, float], default: float) -> Array:
            return np.array([table.get(band, default) for band in card.bands], np.float32)

        self._infrared = by_band(_INFRARED, 0) / (by_band(_INFRARED, 0).sum() or 1)
        self._microns, self._skylight = by_band(_MICRONS, 0.75), by_band(_SKYLIGHT, 0.25)
        self._clear, self._damp = by_band(_CLEAR, 0), by_band(_DAMP, 1)
        self._greenness = by_band(_GREENNESS, 0) * ("nir" in card.bands)

    def batch(self, pixels: Array, targets: Array, seeds: Array) -> tuple[Array, Array]:
        """Changes a batch in place. Each sample's row of float32 `seeds` decides all about it."""
        for index, seed in enumerate(seeds):
            random = np.random.default_rng(seed[-4:].view(np.uint32))
            pixels[index], targets[index] = self._sample(pixels[index], targets[index], random)
        return pixels, targets

    def _sample(
        self, pixels: Array, target: Array, random: np.random.Generator
    ) -> tuple[Array, Array]:
        if not self.card.kind.is_picture:
            canvas = self._paint(_Canvas(pixels.copy(), target, self.card, random))
            return canvas.light * pixels.any(axis=(0, 1)), canvas.target  # a missing band stays so
        # A picture's tone curve and haze are unknown, so light is mixed under any plausible ones.
        white, gamma = random.uniform(0.2, 0.45), random.uniform(1, 2)
        light = cv2.LUT(pixels, white * (np.arange(256, dtype=np.float32) / 255) ** gamma)
        haze = random.uniform(0.3, 0.9) * np.percentile(light[::8, ::8], 5, axis=(0, 1)).astype(
            np.float32
        )
        canvas = self._paint(_Canvas(light - haze, target, self.card, random))
        levels = cv2.pow(((canvas.light + haze) * (1 / white)).clip(0, 1), 1 / gamma)
        return cv2.convertScaleAbs(levels, alpha=255), canvas.target

    def _paint(self, canvas: "_Canvas") -> "_Canvas":
        random, chosen = canvas.random, self.settings
        if random.random() < chosen.dry and not canvas.target[..., 0].any():
            # Painted water is smooth, so some land must be too.
            soft = cv2.GaussianBlur(canvas.light, (0, 0), random.uniform(0.7, 3))
            canvas.light = soft.reshape(canvas.light.shape)
        if random.random() < chosen.dry and "dry" in self._spectra:
            self._paint_ground(canvas, "dry", self._outlines.share(random, canvas.size))
        if chosen.grey and random.random() < chosen.grey:
            self._paint_grey(canvas)
        if random.random() < chosen.damp:
            self._paint_damp(canvas)
        if random.random() < chosen.water:
            self._paint_water(canvas)
        if random.random() < chosen.snow and "snow" in self._spectra:
            self._paint_ground(canvas, "snow", canvas.patches(0.1, 0.5))
        elif random.random() < chosen.shadow:
            canvas.light *= self._shade(canvas.patches(0.2, 1) * random.uniform(0.3, 0.75))
        elif chosen.deep_shadow and random.random() < chosen.deep_shadow:
            self._paint_deep_shadow(canvas)
        if random.random() < chosen.cloud and CLOUD_CLASS in self._spectra:
            self._paint_cloud(canvas)
        if random.random() < chosen.air:
            self._add_air(canvas)
        elif chosen.residue and random.random() < chosen.residue:
            self._add_residue(canvas)
        return canvas

    def _surface(self, canvas: "_Canvas", kind: str) -> Array:
        """Two spectra that drift into each other."""
        first, second = self._spectra.draw(canvas.random, kind, 2)
        drift = (0.5 + canvas.random.uniform(0, 0.5) * canvas.noise(16, 64)).clip(0, 1)
        return first + drift[..., None] * (second - first)

    def _mix(self, canvas: "_Canvas", surface: Array, share: Array) -> None:
        """As a sensor sees it: a little blurred, and often with SWIR at half the resolution."""
        random, shares = canvas.random, np.empty_like(canvas.light)
        shares[:] = cv2.GaussianBlur(share, (0, 0), random.uniform(0.2, 0.7))[..., None]
        if self._swir.any() and random.random() < 0.7:
            coarse = cv2.resize(shares[..., 0], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            how = random.choice([cv2.INTER_NEAREST, cv2.INTER_LINEAR])
            shares[..., self._swir] = cv2.resize(coarse, canvas.size[::-1], interpolation=how)[
                ..., None
            ]
        canvas.light += shares * (surface - canvas.light)

    def _paint_water(self, canvas: "_Canvas") -> None:
        random = canvas.random
        share, style = self._outlines.share(random, canvas.size), random.random()
        shallow = style < 0.3 and self._infrared.any()  # only infrared tells it from mud
        if shallow:  # a flood that thins out over many pixels
            share = canvas.patches(0.8, 2.5) * random.uniform(0.7, 1)
        elif style < 0.35:
            share = np.ones_like(share)
        elif style < 0.43:
            share = 1 - share
        water = self._surface(canvas, WATER_CLASS)
        water += random.uniform(0, 0.003) * random.standard_normal((*canvas.size, 1), np.float32)
        if random.random() < 0.3:  # a bed that shows through, which infrared never reaches
            bed = np.exp(random.uniform(0.1, 0.5) * canvas.noise(8, 128))
            water += bed[..., None] * (
                random.uniform(0, 0.04) * self._clear * random.uniform(0.3, 1, len(self._clear))
            ).astype(np.float32)
        if random.random() < 0.2:  # sun glint is white, and follows the waves
            water += (random.uniform(0, 0.05) * (1 + 0.2 * canvas.noise(1, 4)))[..., None]
        self._mix(canvas, water, share)
        if shallow:
            canvas.label((share > _FLOODED) | ((share > 0.25) & self._muddy(canvas)), WATER_CLASS)
        else:
            canvas.label(share > _WET, WATER_CLASS)

    def _muddy(self, canvas: "_Canvas") -> Array:
        return (canvas.light @ self._infrared < _MUDDY) & self._infrared.any()

    def _paint_damp(self, canvas: "_Canvas") -> None:
        soaked = self._damp ** canvas.random.uniform(0, 1) * canvas.random.uniform(0.5, 1)
        share = canvas.patches(0.1, 2)
        canvas.light *= 1 - share[..., None] * (1 - soaked)
        canvas.label((share > 0.3) & self._muddy(canvas) & (canvas.target[..., 0] == 0), None)

    def _add_air(self, canvas: "_Canvas") -> None:
        """As seen from above the atmosphere, whose molecules and dust scatter light and dim it."""
        random, relative = canvas.random, self._microns / _MICRONS["blue"]
        dust = random.uniform(0, 0.25) ** 2 * relative ** -random.uniform(0.3, 1.8)
        path = (random.uniform(0.04, 0.075) * relative**-4 + dust).astype(np.float32)
        # Dust also carries light in from the ground all around.
        around = (
            2 * dust * cv2.reduce(canvas.light.reshape(-1, len(path)), 0, cv2.REDUCE_AVG)[0]
        ).astype(np.float32)
        canvas.light = canvas.light * (1 - random.uniform(1, 3) * path) + (path + around)

    def _add_residue(self, canvas: "_Canvas") -> None:
        """Too much is taken from the short waves, while glint can stay in the long ones."""
        random = canvas.random
        taken = random.uniform(0, 0.025) * (self._microns / _MICRONS["blue"]) ** -random.random()
        canvas.light += np.where(self._swir, random.uniform(0, 0.02), -taken).astype(np.float32)

    def _paint_ground(self, canvas: "_Canvas", kind: str, share: Array) -> None:
        relief = np.exp(canvas.random.uniform(0, 0.15) * canvas.noise(2, 16))
        surface = self._surface(canvas, kind)
        if kind == "snow":
            relief *= np.maximum(1, _DIMMEST_SNOW / surface.max(axis=-1).clip(0.01))
        self._mix(canvas, surface * relief[..., None], share)
        canvas.label((share > 0.2) & (canvas.target[..., 0] > 0), None)
        canvas.label(share > 0.7, LAND_CLASS)
        if kind == "dry":  # a table's land may hold some flood
            canvas.label((share > 0.2) & self._muddy(canvas), None)

    def _paint_grey(self, canvas: "_Canvas") -> None:
        random, relative = canvas.random, self._microns / _MICRONS["red"]
        colour = np.minimum(relative, 1) ** random.uniform(0.2, 1.3)
        colour *= np.maximum(relative, 1).clip(0, 2) ** random.uniform(0, 0.6)
        colour *= np.where(self._swir, random.uniform(1, 1.4), 1) * 0.085 * 2.5 ** random.random()
        grain = random.uniform(0.04, 0.16) * canvas.noise(1 << int(random.integers(3)), 16)
        shaped = random.random() < 0.4
        share = self._outlines.share(random, canvas.size) if shaped else canvas.patches(0.1, 1.5)
        self._mix(canvas, (np.exp(grain)[..., None] * colour).astype(np.float32), share)
        canvas.label((share > 0.2) & (canvas.target[..., 0] > 0), None)
        canvas.label(share > 0.7, LAND_CLASS)

    def _shade(self, depth: Array) -> Array:
        return 1 - depth[..., None] * (1 - self._skylight)

    def _paint_deep_shadow(self, canvas: "_Canvas") -> None:
        """With no cloud in sight, it can be told from a shallow flood only where plants grow."""
        depth = canvas.patches(0.1, 1) * canvas.random.uniform(0.9, 1.1)
        canvas.light *= self._shade(depth)
        dry, green = canvas.target[..., 0] == 0, canvas.light @ self._greenness > 0
        canvas.label((depth > np.where(green, 0.7, 0.2)) & dry & self._muddy(canvas), None)
        hidden = (depth > 0.8) & dry & green & (canvas.light @ self._infrared < _TOO_DARK)
        canvas.label(hidden, CLOUD_CLASS if self.card.finds_cloud else LAND_CLASS)

    def _paint_cloud(self, canvas: "_Canvas") -> None:
        random = canvas.random
        thin = random.random() < 0.35
        cover = canvas.patches(1, 5) ** 2 * (random.uniform(0.05, 0.3) if thin else 1)
        if not thin and random.random() < 0.4:  # fair-weather puffs, a few pixels wide
            puffs = canvas.noise(1, 1 << int(random.integers(1, 4))) + 0.5 * canvas.noise(16, 64)
            cover = ((puffs - random.uniform(1, 2.5)) * random.uniform(0.5, 2)).clip(0, 1)
            aside = np.roll(cover, random.integers(-6, 7, 2), axis=(0, 1))
            canvas.light *= self._shade(0.7 * aside)
        elif not thin and random.random() < 0.25:  # overcast
            cover = np.maximum(cover, random.uniform(0.7, 1))
        elif not thin and random.random() < 0.6:
            depth = canvas.patches(0.3, 1) * random.uniform(0.85, 1.1)
            canvas.light *= self._shade(depth)
            dry = canvas.target[..., 0] == 0  # water in shadow still looks like water
            canvas.label((depth > 0.7) & dry, None)
            canvas.label((depth > 0.82) & dry, CLOUD_CLASS if self.card.finds_cloud else LAND_CLASS)
        # The table's cloud may be thin; its brightest of a few is the cloud's own colour.
        cloud = max(self._spectra.draw(random, CLOUD_CLASS, 3), key=np.mean)
        brightness = 0.3 * 5.5 ** random.random()  # a low sun takes it well above 1
        cloud = cloud * (brightness / max(cloud[~self._swir].mean(), 0.01))
        if not thin:  # it can be as blue as snow
            cloud *= (self._microns.clip(0, 1) / _MICRONS["green"]) ** random.uniform(-0.45, 0.2)
        if random.random() < 0.4:  # ice absorbs SWIR
            cloud = np.where(self._swir, cloud * random.uniform(0.2, 0.8), cloud)
        billows = np.exp(random.uniform(0.02, 0.2) * canvas.noise(3, 32))
        canvas.light += cover[..., None] * (billows[..., None] * cloud - canvas.light)
        canvas.label(cover * brightness > _SEEN_THROUGH, None)
        canvas.label(cover * brightness > _OPAQUE, CLOUD_CLASS)


class _Canvas:
    """One sample's reflectance and target while they are painted."""

    def __init__(
        self, light: Array, target: Array, card: ModelCard, random: np.random.Generator
    ) -> None:
        self.light, self.target, self.random = light, target.copy(), random
        self.size: Size = light.shape[:2]
        self._channels = (WATER_CLASS, "", *card.other_classes)

    def noise(self, finest: int, coarsest: int) -> Array:
        """Fractal noise of deviation about 1, with features of these sizes in pixels."""
        total, weights, step = np.zeros(self.size, np.float32), 0.0, finest
        while step <= coarsest:
            cells = [side // step + 2 for side in self.size]
            coarse = self.random.standard_normal(cells, np.float32)
            fine = cv2.resize(coarse, None, fx=step, fy=step, interpolation=cv2.INTER_CUBIC)
            top, left = self.random.integers(step + 1, size=2)
            total += step**0.8 * fine[top : top + self.size[0], left : left + self.size[1]]
            weights, step = weights + step**1.6, 2 * step
        return total * (1.15 / weights**0.5)

    def patches(self, sharpest: float, softest: float) -> Array:
        """Ragged patches from 0 to 1, which may cover a little of the sample or all of it."""
        field = self.noise(2, 4 << int(self.random.integers(6))) + self.random.uniform(-1.5, 1.5)
        return (0.5 + field / self.random.uniform(sharpest, softest)).clip(0, 1)

    def label(self, where: Array, name: str | None) -> None:
        """Gives pixels a class, or with None ignores them. One that the card lacks is not water."""
        self.target[where] = [
            255 * bool(name and channel in (name, "")) for channel in self._channels
        ]
