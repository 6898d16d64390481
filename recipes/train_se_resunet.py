"""SE-ResUnet with its paper's settings. docs/papers.md says which of them are our choices."""

from keras_water import Augmentation, TrainingSettings
from keras_water.cli.recipe import Recipe

RECIPE = Recipe(
    TrainingSettings(
        architecture="se_resunet",
        pretrained=True,
        fit="tile",
        size=(512, 512),
        augmentation=Augmentation(
            flip=True, turn=True, rotation=25, zoom=(0.7, 1.4), light=0.3, colour=0.2, noise=0.02
        ),
        shares=(0.7, 0.2, 0.1),
        epochs=1000,
        frozen_share=0.3,
        batch_size=4,
        optimizer="adam",
        learning_rate=1e-4,
        schedule="cosine",
        warmup=0.0,
        dice_weight=0.5,
    ),
    ablation={
        "1-unet": {"options": {"se": False}, "dice_weight": 0.0},
        "2-se": {"dice_weight": 0.0},
        "3-dice": {"options": {"se": False}},
        "4-se-dice": {},
    },
)

if __name__ == "__main__":
    RECIPE.main()
