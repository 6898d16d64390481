"""Which model to run on an input, and at which threshold."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from keras_water.card import RGB
from keras_water.errors import UsageError
from keras_water.inference.indices import INDICES, OTSU_EDGES, IndexRuntime, otsu_threshold
from keras_water.inference.loading import load
from keras_water.inference.segmenter import Segmenter
from keras_water.media.scene_options import SceneOptions
from keras_water.media.suffixes import kind_of

if TYPE_CHECKING:
    from keras_water.data.dataset import Dataset
    from keras_water.media.scene import Scene

OTSU = "otsu"


@dataclass(frozen=True)
class Method:
    """A user's choice of model and threshold; None leaves either to the input.

    Attributes:
        model: Anything that `load` takes.
        threshold: A probability; for an index, a value of that index or "otsu".
    """

    model: Any = None
    threshold: float | str | None = None

    def __post_init__(self) -> None:
        try:
            if self.threshold not in (None, OTSU) and not math.isfinite(float(self.threshold)):
                raise ValueError
        except ValueError:
            raise UsageError(f"--threshold {self.threshold}: give a number, or {OTSU}") from None

    def segmenter(self, threads: int | None) -> Segmenter:
        """Opens the model, by default `camera`, at any fixed threshold."""
        segmenter = load(self.model or "camera", threads)
        runtime = segmenter.runtime
        if self.threshold is None or (self.threshold == OTSU and isinstance(runtime, IndexRuntime)):
            return segmenter
        if self.threshold == OTSU:
            raise UsageError(f"--threshold {OTSU} is for indices; add one, as in --model mndwi")
        if isinstance(runtime, IndexRuntime):
            return replace(segmenter, runtime=replace(runtime, cut=float(self.threshold)))
        return replace(segmenter, card=replace(segmenter.card, threshold=float(self.threshold)))

    def for_scene(self, scene: "Scene") -> "Method":
        """Fills in the method that is best for a scene's bands and valid for its values."""
        if self.model is not None:
            return self
        has = set(scene.bands).issuperset
        if scene.values == "reflectance" and has((*RGB, "nir")) and self.threshold != OTSU:
            return replace(self, model="multispectral")
        for name in ("mndwi", "ndwi"):
            if has(INDICES[name].bands):
                # Without a scale each band has a gain of its own, so 0 is not where water ends.
                automatic = None if scene.values == "reflectance" else OTSU
                return Method(name, automatic if self.threshold is None else self.threshold)
        return replace(self, model=default_network(scene))


def default_network(scene: "Scene") -> str:
    """The preset for a scene's bands."""
    if not set(scene.bands) >= set(RGB):
        raise scene.unknown_bands()
    return (
        "multispectral" if "nir" in scene.bands and scene.values == "reflectance" else "satellite"
    )


def default_for_picture(path: Path, options: SceneOptions) -> str:
    """The preset for a photo or a raster."""
    if not path.is_dir() and kind_of(path) != "raster":
        return "camera"
    from keras_water.media.scene_reader import open_scene

    return default_network(open_scene(path, options))


def default_for_set(dataset: "Dataset") -> str:
    """The preset for a data set's pictures."""
    scene = dataset.pairs[0].scene
    return default_network(scene) if scene else "camera"


def with_otsu(segmenter: Segmenter, scene: "Scene") -> tuple[Segmenter, str]:
    """An index at one Otsu threshold for the whole scene, and that threshold in words."""
    from keras_water.media.scene_reader import SceneReader

    runtime = segmenter.runtime
    assert isinstance(runtime, IndexRuntime)
    counts = np.zeros(len(OTSU_EDGES) - 1, np.int64)
    with SceneReader(scene, segmenter.card.bands) as reader:
        for window in reader.grid.blocks((512, 2048)):
            pixels, valid = reader.read(window, "reflectance")
            counts += np.histogram(runtime.index(pixels)[valid].clip(-1, 1), len(counts), (-1, 1))[
                0
            ]
    cut = otsu_threshold(counts, runtime.index.clear)
    if cut is None:
        return segmenter, "above 0, since Otsu's threshold would not part water from land"
    return replace(segmenter, runtime=replace(runtime, cut=cut)), f"above {cut:.3f} (Otsu)"
