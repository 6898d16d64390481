"""Makes the `multispectral` preset: python recipes/train_multispectral.py --data DIR"""

from dataclasses import replace

from overhead import visible_water
from presets import PresetRecipe

import keras_water as kw

COMPOSITION = kw.Composition("water-shapes", "spectra.csv", dry=0.2, damp=0.12)
# Turns by right angles alone, since any other warp would blur the shores.
AUGMENTATION = kw.Augmentation(
    flip=True, turn=True, light=0.15, colour=0.08, noise=0.003, drop_swir=0.3
)
FIRST = kw.TrainingSettings(
    architecture="water_spectral",
    classes="water,land,cloud",  # water first, where a one-logit file has it
    size=(64, 64),
    fit="tile",
    epochs=3,
    steps_per_epoch=3000,
    batch_size=16,
    learning_rate=8e-3,
    weight_decay=0.02,
    set_weights={"europe": 2.5},  # it has the towns
    composition=COMPOSITION,
    augmentation=AUGMENTATION,
    keep="last",  # these sets' own validation shares their labels' flaws
)
# Deep shadow comes last and gently: learnt from the start, it costs shallow floods.
SHADED = replace(
    FIRST,
    architecture=None,
    epochs=1,
    steps_per_epoch=2000,
    seed=1,
    learning_rate=8e-4,
    composition=replace(
        COMPOSITION, water=0.7, shadow=0.1, deep_shadow=0.14, residue=0.06, grey=0.3
    ),
    augmentation=replace(AUGMENTATION, drop_swir=0.45),
)
RECIPE = PresetRecipe(
    name="multispectral",
    sets=("europe",),
    derive=lambda data, folder: [visible_water(data / "six-band", folder / "six-band")],
    sources=("six-band", "water-shapes", "spectra"),
    scored=("sen1floods11", "europe", "six-band"),
    stages=(FIRST, SHADED),
    card={
        "size": (384, 384),
        "margin": 16,
        "threshold": 0.4,  # chosen on sen1floods11, where a half misses shallow floods
        "ground_resolution_m": (10.0, 30.0),
        "notes": (
            "Thick cloud, and deep shadow on plants, are nodata. "
            "Bare soil and roofs in deep shadow can be called water.",
            "Without SWIR it can call dark roofs and wet mud water, "
            "and cannot tell snow from cloud.",
        ),
    },
    pretraining=(),
)

if __name__ == "__main__":
    RECIPE.main()
