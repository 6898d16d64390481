"""Makes the `satellite` preset: python recipes/train_satellite.py --data DIR"""

from presets import PresetRecipe

import keras_water as kw

RECIPE = PresetRecipe(
    name="satellite",
    sets=("water-bodies", "dubai"),
    stages=(
        kw.TrainingSettings(
            architecture="water_lite",
            options={"widths": [48, 32, 16], "stride": 16, "context": False},
            pretrained=True,
            size=(160, 160),
            fit="tile",
            epochs=10,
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
    card={"size": (512, 512), "margin": 64},
)

if __name__ == "__main__":
    RECIPE.main()
