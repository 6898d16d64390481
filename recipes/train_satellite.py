"""Makes the `satellite` preset: python recipes/train_satellite.py --data DIR"""

from presets import DINOV2, IMAGENET, NOMINAL_RESOLUTION, PresetRecipe

import keras_water as kw

RECIPE = PresetRecipe(
    name="satellite",
    sets=("water-bodies", "dubai"),
    teacher=kw.TrainingSettings(
        architecture="water_vit",
        pretrained=True,
        size=(160, 160),
        fit="tile",
        views=1,
        epochs=3,
        steps_per_epoch=250,
        batch_size=16,
        learning_rate=4e-3,
        weight_decay=0.1,
        set_weights={"dubai": 1.7},
    ),
    stages=(
        kw.TrainingSettings(
            architecture="water_lite",
            options={"widths": [48, 32, 16], "stride": 16, "context": False},
            pretrained=True,
            size=(160, 160),
            fit="tile",
            teacher_share=0.2,
            feature_weight=0.3,
            epochs=12,
            steps_per_epoch=300,
            batch_size=16,
            learning_rate=4e-3,
            encoder_rate=0.2,
            weight_decay=0.02,
            set_weights={"dubai": 1.7},
            augmentation=kw.Augmentation(
                flip=True,
                turn=True,
                rotation=30,
                zoom=(0.6, 1.4),
                stretch=0.2,
                light=0.2,
                colour=0.12,
                grey=0.02,
                blur=0.1,
                noise=0.02,
                paste=0.2,
            ),
        ),
    ),
    card={
        "size": (512, 512),
        "margin": 64,
        "ground_resolution_m": (1.0, 10.0),
        "notes": (
            NOMINAL_RESOLUTION,
            "It misses near-black open sea among clouds, and ponds and canals of a few pixels. "
            "Most of its labels are thresholded NDWI, and some of those call shadow water.",
        ),
    },
    pretraining=(IMAGENET, DINOV2),
)

if __name__ == "__main__":
    RECIPE.main()
