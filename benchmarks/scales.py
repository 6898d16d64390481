"""How often the scale of a real chip is found, refused or mistaken, stored as makers store it.

Usage: scales.py SET..., where each SET holds six-band chips of reflectance. A chip is small, and
so a harder case than a scene.
"""

import sys
from collections import Counter
from itertools import product

import numpy as np

import keras_water as kw
from keras_water.arrays import Array
from keras_water.card import SIX_BANDS
from keras_water.cli.console import print_table
from keras_water.rescaling import Doubt, Rescaling, settle_reflectance

TAG = [Rescaling(1e-4, -0.1, "a tag")] * len(SIX_BANDS)
FORMS = {  # the true scale and offset, and what the file says
    "x 10,000": (1e-4, 0, None),
    "x 10,000 + 1000": (1e-4, -0.1, None),
    "x 32,768": (1 / 32_768, 0, None),
    "x 65,535": (1 / 65_535, 0, None),
    "Landsat Collection 2": (2.75e-5, -0.2, None),
    "offset tagged": (1e-4, -0.1, TAG),
    "offset tagged, but removed": (1e-4, 0, TAG),
}


def mask(model: kw.Segmenter, values: Array) -> Array:
    lacking = np.zeros((*values.shape[:2], len(SIX_BANDS) - values.shape[2]))
    return model.probability(np.dstack([values, lacking]).astype(np.float32)) > model.card.threshold


def main(sets: list[str]) -> None:
    pairs = [pair for name in sets for pair in kw.open_dataset(name).pairs]
    chips, model, rows = [pair.read()[0] for pair in pairs], kw.load("multispectral"), []
    for (form, (scale, offset, known)), bands in product(FORMS.items(), (6, 4)):
        counts = Counter(dict.fromkeys(("right", "refused", "wrong"), 0))
        changed = 0.0
        for chip in chips:
            stored = np.rint((chip[..., :bands] - offset) / scale).clip(1, 65_535).astype(np.uint16)
            try:
                sample = stored.reshape(-1, bands)
                found = settle_reflectance(sample, SIX_BANDS[:bands], known and known[:bands])[0]
            except Doubt:
                counts["refused"] += 1
                continue
            right = (found.scale, found.offset) == (scale, offset)
            counts["right" if right else "wrong"] += 1
            if not right:
                true, misread = (
                    mask(model, stored * s + o)
                    for s, o in ((scale, offset), (found.scale, found.offset))
                )
                changed = max(changed, 100 * float(np.mean(true != misread)))
        rows.append(
            {"stored as": form, "bands": bands, **counts, "most of a mask changed, %": changed}
        )
    print_table(rows)


if __name__ == "__main__":
    main(sys.argv[1:])
