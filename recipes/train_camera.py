"""Makes the `camera` preset: python recipes/train_camera.py --data DIR

Its second stage is taught by `camera-large`, so make that first.
"""

from presets import CAMERA_SETS, DINOV2, IMAGENET, PresetRecipe

import keras_water as kw

FROM_LABELS = kw.TrainingSettings(
    architecture="water_lite",
    options={"widths": [64, 48, 32]},
    pretrained=True,
    size=(192, 256),
    fit="resize",
    epochs=8,
    steps_per_epoch=250,
    batch_size=16,
    learning_rate=3e-3,
    encoder_rate=0.05,
    weight_decay=0.02,
    set_weights={"tampere": 0.6, "flood-area": 1.7, "usvinland": 1.3},
    augmentation=kw.Augmentation(
        flip=True,
        rotation=20,
        zoom=(0.9, 1.6),
        stretch=0.4,
        light=0.35,
        colour=0.25,
        grey=0.08,
        blur=0.2,
        noise=0.04,
        paste=0.2,
    ),
)
DISTILLED = kw.TrainingSettings(
    teacher="camera-large",
    teacher_share=0.3,
    feature_weight=0.5,
    size=(224, 288),
    epochs=16,
    steps_per_epoch=250,
    batch_size=16,
    seed=1,
    learning_rate=2.5e-3,
    encoder_rate=0.15,
    weight_decay=0.02,
    set_weights={"tampere": 0.5, "flood-area": 1.4, "usvinland": 1.9},
    augmentation=kw.Augmentation(
        flip=True,
        rotation=12,
        zoom=(0.9, 1.35),
        stretch=0.3,
        light=0.3,
        colour=0.2,
        grey=0.05,
        blur=0.15,
        noise=0.03,
        paste=0.1,
    ),
)
SETTLED = kw.TrainingSettings(
    size=(256, 352),
    epochs=2,
    steps_per_epoch=350,
    batch_size=16,
    seed=2,
    learning_rate=1e-3,
    encoder_rate=0.1,
    set_weights={"tampere": 0.4, "intcatch": 0.6, "flood-area": 1.2, "usvinland": 2.4},
    augmentation=kw.Augmentation(flip=True, rotation=4, zoom=(1.0, 1.12), light=0.15, colour=0.1),
)
RECIPE = PresetRecipe(
    name="camera",
    sets=CAMERA_SETS,
    stages=(FROM_LABELS, DISTILLED, SETTLED),
    card={
        "notes": (
            "It can call wet sand, smooth lawns, deep shade and drops on the lens water, and "
            "can miss water that is very dark or lit by a sunset.",
        )
    },
    pretraining=(IMAGENET, DINOV2),
)

if __name__ == "__main__":
    RECIPE.main()
