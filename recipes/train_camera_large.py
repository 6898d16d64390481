"""Makes the `camera-large` preset: python recipes/train_camera_large.py --data DIR"""

from presets import CAMERA_SETS, DINOV2, PresetRecipe

import keras_water as kw

RECIPE = PresetRecipe(
    name="camera-large",
    sets=CAMERA_SETS,
    stages=(
        kw.TrainingSettings(
            architecture="water_vit",
            pretrained=True,
            size=(252, 336),
            fit="resize",
            views=2,
            epochs=8,
            steps_per_epoch=250,
            batch_size=8,
            learning_rate=4e-3,
            weight_decay=0.1,
            set_weights={"tampere": 0.5, "flood-area": 1.5, "usvinland": 1.5},
        ),
    ),
    card={},
    pretraining=(DINOV2,),
    int8=False,
)

if __name__ == "__main__":
    RECIPE.main()
