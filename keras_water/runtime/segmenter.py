"""The Segmenter: a model and its card, ready for pictures of any size."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from keras_water.arrays import IGNORE, Array, StrPath
from keras_water.card import ModelCard
from keras_water.errors import InputError
from keras_water.files.photos import read_photo, upright_rgb
from keras_water.runtime.classes import classes_in, water_and_cloud_in, water_in
from keras_water.runtime.doubt import MOST_DOUBT, doubt_of, is_blank
from keras_water.runtime.drawing import overlay
from keras_water.runtime.given_arrays import as_pixels
from keras_water.runtime.preprocess import pad, prepare, resize
from keras_water.runtime.tiling import steady_tiles

# Given (H, W, C) pixels at the card's size and a number of threads, returns the (H, W)
# probability of water or, if the card names classes, (H, W, classes) probabilities.
Runtime = Callable[[Array, int], Array]


@dataclass(frozen=True)
class Prediction:
    """The water in one picture.

    Attributes:
        pixels: The upright picture.
        probability: (H, W) float32 from 0 to 1; 0 where the picture is transparent or cloudy.
        threshold: A pixel is water when its probability is above this.
        valid: Which pixels hold data and show the ground, or None if all do.
        classes: Each pixel's index in the card's `classes`, or 255 for no data; None without any.
    """

    pixels: Array = field(repr=False)
    probability: Array = field(repr=False)
    threshold: float
    valid: Array | None = field(default=None, repr=False)
    classes: Array | None = field(default=None, repr=False)

    @cached_property
    def mask(self) -> Array:
        """(H, W) booleans, true for water."""
        return self.probability > self.threshold

    @property
    def water_fraction(self) -> float:
        """The share of the valid pixels that are water."""
        seen = self.mask.size if self.valid is None else np.count_nonzero(self.valid)
        return float(np.count_nonzero(self.mask) / max(seen, 1))

    @cached_property
    def doubt(self) -> float:
        """From 0 to 1: about how much of the mask's IoU the model itself doubts."""
        return doubt_of(self.probability, self.threshold)

    @property
    def quality(self) -> str:
        """Is "blank" if the picture shows nothing, "unsure" if the doubt is high, or "ok"."""
        if self.pixels.dtype == np.uint8 and is_blank(self.pixels):
            return "blank"
        return "unsure" if self.doubt > MOST_DOUBT else "ok"

    def overlay(self) -> Array:
        """The RGB picture with its water tinted and outlined."""
        return overlay(self.pixels, self.mask)


@dataclass(frozen=True)
class Segmenter:
    """Finds water with one model; `kw.load` makes one. Threads may share it, and it pickles.

    Attributes:
        card: The model's card.
        runtime: Runs the model on one input.
        threads: How many threads it may use.
        path: The file or folder that the model came from, if any.
    """

    card: ModelCard
    runtime: Runtime = field(repr=False)
    threads: int = 1
    path: Path | None = None

    def predict(self, picture: StrPath | Array | Image.Image) -> Prediction:
        """Segments a photo file, a Pillow image, or a grey, RGB or RGBA array.

        An array may have its bands first or last, and may be masked. For reflectance or radar they
        come in the card's order, with or without the optional ones, and their scale is tested.
        """
        if isinstance(picture, Image.Image):
            pixels, valid = upright_rgb(picture.copy())
        elif not isinstance(picture, np.ndarray):
            pixels, valid = read_photo(Path(picture))
        else:
            pixels, valid = as_pixels(picture, self.card)
        try:
            output = self.output(pixels)
        except InputError as error:
            name = picture if isinstance(picture, str | Path) else "the picture"
            raise InputError(f"{name}: {error}") from error
        card = self.card
        probability, hidden = water_and_cloud_in(output, card)
        classes = classes_in(output, card) if card.classes else None
        if valid is not None:
            probability = probability * valid
            classes = None if classes is None else np.where(valid, classes, np.uint8(IGNORE))
        if hidden is not None:
            valid = ~hidden if valid is None else valid & ~hidden
        return Prediction(pixels, probability, card.threshold, valid, classes)

    def probability(self, pixels: Array) -> Array:
        """The (H, W) water probability of (H, W, C) pixels in the card's bands and values."""
        return water_in(self.output(pixels), self.card)

    def output(self, pixels: Array) -> Array:
        """As `probability`, but (H, W, classes) if the card names classes."""
        return resize(self.run_all(prepare(pixels, self.card)), pixels.shape[:2])

    def run(self, prepared: Array) -> Array:
        """The water probability of pixels that are already prepared."""
        return water_in(self.run_all(prepared), self.card)

    def run_all(self, prepared: Array) -> Array:
        """The output for prepared pixels: in one call if they fit the model, else by tiles."""
        card = self.card
        if prepared.shape[:2] == card.size:
            return self.runtime(prepared, self.threads)
        whole = np.empty(card.output_shape(prepared.shape), np.float32)
        for tile in steady_tiles(prepared.shape, card.size, card.margin):
            output = self.runtime(pad(prepared[tile.read], card.size), self.threads)
            whole[tile.keep] = output[tile.inner]
        return whole

    def shared_by(self, workers: int) -> "Segmenter":
        """The same model, with its threads divided among this many concurrent callers."""
        return replace(self, threads=max(1, self.threads // max(1, workers)))
