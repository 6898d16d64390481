"""NDR U-Net with its paper's settings. docs/papers.md says which of them are our choices."""

from keras_water import Augmentation, TrainingSettings
from keras_water.cli.recipe import Recipe

RECIPE = Recipe(
    TrainingSettings(
        architecture="ndr_unet",
        fit="tile",
        size=(256, 256),
        max_side=1500,
        augmentation=Augmentation(),
        epochs=30,
        batch_size=8,
        optimizer="adam",
        learning_rate=1e-4,
        schedule="plateau",
        dice_weight=0.0,
    )
)

if __name__ == "__main__":
    RECIPE.main()
