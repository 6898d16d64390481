"""Makes the `satellite` preset: python recipes/train_satellite.py --data DIR"""

from dataclasses import replace

from presets import DINOV2, IMAGENET, NOMINAL_RESOLUTION, PresetRecipe

import keras_water as kw

AUGMENTATION = kw.Augmentation(
    flip=True,
    turn=True,
    rotation=30,
    zoom=(0.5, 1.5),
    stretch=0.2,
    light=0.35,
    colour=0.2,
    grey=0.02,
    blur=0.1,
    noise=0.02,
    paste=0.15,
)
TILES = kw.TrainingSettings(
    pretrained=True,
    size=(384, 384),
    fit="tile",
    set_weights={"dubai": 2.2},
    augmentation=AUGMENTATION,
)
TEACHER = replace(
    TILES,
    architecture="water_vit",
    frozen_share=0.01,  # so the encoder learns too, from the first epoch
    epochs=1,
    steps_per_epoch=2150,
    batch_size=12,
    learning_rate=2e-3,
    encoder_rate=0.02,
)
TAUGHT = replace(
    TILES,
    architecture="water_lite",
    options={"widths": [48, 32, 16], "stride": 16, "context": False},
    feature_weight=0.5,
    epochs=2,
    steps_per_epoch=1800,
    batch_size=24,
    learning_rate=4e-3,
    encoder_rate=0.4,
    weight_decay=0.03,
)
# six-band, shown in true colour, adds landscapes that the first stage gets badly wrong.
WIDENED = kw.TrainingSettings(
    size=(192, 192),
    epochs=3,
    steps_per_epoch=800,
    batch_size=16,
    seed=1,
    learning_rate=1.5e-3,
    encoder_rate=0.4,
    weight_decay=0.03,
    set_weights={"dubai": 3.0, "six-band": 7.0},
    augmentation=replace(AUGMENTATION, zoom=(0.65, 1.4), light=0.3, colour=0.15),
)
RECIPE = PresetRecipe(
    name="satellite",
    sets=("water-bodies", "dubai"),
    later_sets=("six-band",),
    teacher=TEACHER,
    stages=(TAUGHT, WIDENED),
    card={
        "size": (640, 640),
        "margin": 112,
        "ground_resolution_m": (1.0, 30.0),
        "notes": (
            NOMINAL_RESOLUTION,
            "It misses near-black open sea among clouds, narrow dark canals and water under haze. "
            "Most of its labels are thresholded NDWI; some call snow, cloud or shadow water.",
        ),
    },
    pretraining=(IMAGENET, DINOV2),
)

if __name__ == "__main__":
    RECIPE.main()
