"""Makes the `satellite` preset: python recipes/train_satellite.py --data DIR

It is taught by `multispectral`, so make that first. It starts from the weights of version 0.1.0,
which took a GPU to train and which it reads from the repository's history.
"""

from dataclasses import replace
from pathlib import Path

import overhead
from presets import DINOV2, IMAGENET, NOMINAL_RESOLUTION, PresetRecipe
from sketches import sketched_tiles

import keras_water as kw

SETS = ("water-bodies", "dubai")
# Little noise, blur or change of colour: faint texture and tint tell forest from sea.
AUGMENTATION = kw.Augmentation(
    flip=True,
    turn=True,
    rotation=30,
    zoom=(0.55, 1.6),
    stretch=0.15,
    light=0.25,
    colour=0.1,
    blur=0.05,
    noise=0.005,
)
WEIGHTS = {
    "water-bodies": 1.5,
    "dubai": 3.3,
    "europe": 0.8,
    "six-band": 1.8,
    "eurosat": 2,
    "resisc": 6,
    "sketches": 5,
    "coasts": 0.7,
    "ponds": 0.5,
    "composed": 0.6,
}
STUDENT = kw.TrainingSettings(
    size=(256, 256),
    epochs=30,
    steps_per_epoch=500,
    schedule="constant",
    learning_rate=1.5e-3,
    encoder_rate=0.6,
    weight_decay=0.03,
    set_weights=WEIGHTS,
    augmentation=AUGMENTATION,
    keep="last",
)
# Ending on real pictures, little changed, brings back the faint differences of tint.
SETTLED = replace(
    STUDENT,
    epochs=2,
    steps_per_epoch=1000,
    seed=1,
    schedule="cosine",
    learning_rate=5e-4,
    set_weights=WEIGHTS
    | {"water-bodies": 1.2, "europe": 3, "eurosat": 4, "ponds": 0.8, "composed": 0.1},
    augmentation=kw.Augmentation(flip=True, turn=True, zoom=(0.85, 1.15), light=0.08, colour=0.03),
)


def derive(data: Path, folder: Path) -> list[Path]:
    """The six-band chips and the tiles with labels, and the scenes that are made from them."""
    tiles, own = data / "overhead-tiles", [data / name for name in SETS]
    chips = [overhead.true_colour(folder / name, data / name) for name in ("europe", "six-band")]
    eurosat, dry = (overhead.plain_tiles(folder / n, tiles / n) for n in ("eurosat", "resisc"))
    wet = sketched_tiles(folder / "sketches", tiles / "resisc")
    coasts = overhead.cloudy_coasts(folder / "coasts", data, [dry, chips[1]])
    ponds = overhead.small_waters(folder / "ponds", data, [*own, *own, wet])
    grounds = [*own, own[0], *chips, eurosat, dry, dry, wet]
    composed = overhead.composed_views(folder / "composed", data, grounds)
    return [*chips, eurosat, dry, wet, coasts, ponds, composed]


RECIPE = PresetRecipe(
    name="satellite",
    sets=SETS,
    released_start=True,
    derive=derive,
    sources=("europe", "six-band", "eurosat", "resisc", "water-shapes", "spectra"),
    scored=(*SETS, "europe", "sen1floods11"),
    stages=(STUDENT, SETTLED),
    card={
        "size": (640, 640),
        "margin": 112,
        "threshold": 0.4,
        "ground_resolution_m": (1.0, 30.0),
        "notes": (
            NOMINAL_RESOLUTION,
            "It misses many urban ponds, narrow dark canals, muddy floods and water under haze, "
            "and can take flat, dark fields and forest for water. It calls cloud land.",
        ),
    },
    pretraining=(IMAGENET, DINOV2),
)

if __name__ == "__main__":
    RECIPE.main()
