"""GASF-ResNet with its paper's settings. docs/papers.md says which of them are our choices."""

from keras_water import Augmentation, TrainingSettings
from keras_water.cli.recipe import Recipe

RECIPE = Recipe(
    TrainingSettings(
        architecture="gasf_resnet",
        pretrained=True,
        fit="resize",
        size=(160, 320),  # half of USVInland's pictures
        augmentation=Augmentation(flip=True, rotation=10, blur=0.5),
        epochs=20,
        steps_per_epoch=1000,
        batch_size=4,
        optimizer="sgd",
        learning_rate=0.01,
        weight_decay=5e-4,
        schedule="polynomial",
        warmup=0.0,
        dice_weight=0.0,
    ),
    ablation={  # the paper's table 4
        "1-fpn-aspp": {"options": {"ggca": False}},
        "2-ggca-aspp": {"options": {"fpn": False}},
        "3-ggca-fpn": {"options": {"aspp": False}},
        "4-ggca": {"options": {"fpn": False, "aspp": False}},
        "5-fpn": {"options": {"ggca": False, "aspp": False}},
        "6-aspp": {"options": {"ggca": False, "fpn": False}},
        "7-ggca-fpn-aspp": {},
    },
)

if __name__ == "__main__":
    RECIPE.main()
