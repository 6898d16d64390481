"""Makes the `multispectral` preset: python recipes/train_multispectral.py --data DIR"""

from presets import NOMINAL_RESOLUTION, PresetRecipe

import keras_water as kw

RECIPE = PresetRecipe(
    name="multispectral",
    sets=("six-band",),
    stages=(
        kw.TrainingSettings(
            architecture="water_lite",
            options={"widths": [32, 24, 16, 16], "stride": 16, "context": False},
            pretrained=True,
            size=(96, 96),
            fit="tile",
            epochs=8,
            steps_per_epoch=150,
            batch_size=16,
            learning_rate=5e-3,
            encoder_rate=0.2,
            weight_decay=0.02,
            augmentation=kw.Augmentation(
                flip=True,
                turn=True,
                rotation=20,
                zoom=(0.7, 1.4),
                light=0.25,
                colour=0.25,
                blur=0.2,
                noise=0.006,
                paste=0.3,
                haze=0.1,
                drop_swir=0.25,
            ),
        ),
    ),
    card={
        "size": (512, 512),
        "margin": 64,
        "ground_resolution_m": (30.0, 30.0),
        "notes": (
            NOMINAL_RESOLUTION,
            "Some of its labels are flood extents over fields with no visible water.",
            "On Sen1Floods11's chip Spain_7370579, a flood in uncorrected Sentinel-2, its water "
            "IoU is 60.0 and that of the awei index is 70.8.",
        ),
    },
)

if __name__ == "__main__":
    RECIPE.main()
