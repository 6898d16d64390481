"""What is worked out once about a picture, so that all later work on it is quick."""

import threading
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from keras_water.arrays import Array, Size
from keras_water.errors import UsageError
from keras_water.files.photos import read_photo
from keras_water.runtime.classes import water_in
from keras_water.runtime.doubt import doubt_of
from keras_water.runtime.litert import LiteRuntime
from keras_water.runtime.preprocess import prepare, resize, within
from keras_water.runtime.presets import PHOTO_MODEL, model_path
from keras_water.runtime.segmenter import Segmenter

_SUREST, _LONGEST = 1e-3, 1024


@dataclass(frozen=True)
class Impression:
    """One picture, as a model and the frozen encoder see it.

    Attributes:
        pixels: The picture at the encoder's size.
        tokens: (rows, columns, channels) float16: the encoder's features, each of length 1.
        logit: The model's odds of water, as logarithms; above 0 is water.
        doubt: The model's doubt.
        size: The picture's own.
    """

    pixels: Array = field(repr=False)
    tokens: Array = field(repr=False)
    logit: Array = field(repr=False)
    doubt: float
    size: Size


class Eye:
    """Gives photos' impressions, and keeps the latest `remembered`. Threads may share it.

    The encoder runs once for each, even if the model needs it too.
    """

    def __init__(self, segmenter: Segmenter, remembered: int) -> None:
        if not segmenter.card.kind.is_picture:
            raise UsageError(f"{segmenter.card.name}: is no model for photos; leave --model out")
        self.segmenter, own = segmenter, segmenter.runtime
        shared = isinstance(own, LiteRuntime) and own.encoder and segmenter.card.fit == "resize"
        self._runtime = own if shared else LiteRuntime(model_path(PHOTO_MODEL))
        self._known: dict[Path, Impression] = {}
        self._lock, self._remembered = threading.Lock(), remembered

    def __call__(self, path: Path, pixels: Array | None = None) -> Impression:
        """Of this file, whose `pixels` may have been read already."""
        if (seen := self._known.get(path)) is None:
            seen = self._look(read_photo(path)[0] if pixels is None else pixels)
        with self._lock:
            self._known.pop(path, None)
            self._known[path] = seen
            if len(self._known) > self._remembered:
                del self._known[next(iter(self._known))]
        return seen

    def _look(self, pixels: Array) -> Impression:
        runtime, segmenter = self._runtime, self.segmenter
        assert isinstance(runtime, LiteRuntime) and runtime.encoder
        small = prepare(pixels, runtime.card)
        tokens = runtime.encoder(small, threads=segmenter.threads)
        if runtime is segmenter.runtime:
            chance = water_in(runtime.decode(small, [tokens], segmenter.threads), segmenter.card)
        else:
            chance = segmenter.run(prepare(pixels, segmenter.card))
            chance = resize(chance, within(chance.shape, _LONGEST))
        tokens = (tokens / np.linalg.norm(tokens, axis=-1, keepdims=True)).astype(np.float16)
        threshold = segmenter.card.threshold
        logit = _logit(chance) - _logit(np.array([threshold], np.float32))
        return Impression(small, tokens, logit, doubt_of(chance, threshold), pixels.shape[:2])


def _logit(chance: Array) -> Array:
    chance = chance.clip(_SUREST, 1 - _SUREST)
    return np.log(chance / (1 - chance))
