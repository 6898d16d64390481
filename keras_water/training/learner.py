"""The training step: augmentation, the model and the loss in one graph."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_water.arrays import Tensor
from keras_water.models.contract import card_of, rebuild
from keras_water.models.registry import ENCODER_PREFIX
from keras_water.training.augment import augment
from keras_water.training.devices import Hardware
from keras_water.training.losses import segmentation_loss
from keras_water.training.schedules import make_optimizer
from keras_water.training.settings import DEFAULT_AUGMENTATION, TrainingSettings


class Learner(keras.Model):
    """Wraps a model so that plain `fit` trains it on `(pixels, target, draws)` batches."""

    def __init__(self, model: keras.Model, settings: TrainingSettings) -> None:
        super().__init__(dtype="float32", name="learner")
        self.model, self.settings, self.card = model, settings, card_of(model)
        self.built = True

    def call(self, inputs: Sequence[Tensor], training: bool = False) -> tuple[Tensor, Tensor]:
        pixels, target, draws = (ops.cast(part, "float32") for part in inputs)
        augmentation = self.settings.augmentation or DEFAULT_AUGMENTATION[self.card.fit]
        pixels, target = augment(pixels, target * (1 / 255), draws, augmentation, self.card)
        return self.model(pixels, training=training), target

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Tensor:
        logits, target = y_pred
        loss = segmentation_loss(logits, target, self.settings.dice_weight)
        if self.settings.weight_decay and self.settings.optimizer != "adamw":
            # An L2 term, as in the papers. Keras's own `weight_decay` acts outside the momentum.
            kernels = [weight for weight in self.model.trainable_weights if weight.ndim > 1]
            squares = sum(ops.sum(ops.square(kernel)) for kernel in kernels)
            loss += self.settings.weight_decay / 2 * squares
        return loss + sum(self.losses)


def training_copy(model: keras.Model, hardware: Hardware) -> keras.Model:
    """The model in the precision, and with the kernels, that train fastest on this hardware."""
    copy = rebuild(model, policy=hardware.policy)
    if not hardware.xla and keras.backend.backend() == "tensorflow":
        from keras_water.training.fused_norm import fuse_batch_norms

        fuse_batch_norms(copy)
    return copy


def make_learner(
    model: keras.Model,
    settings: TrainingSettings,
    hardware: Hardware,
    steps: tuple[int, int],
    frozen: bool,
) -> Learner:
    """Compiles a learner for a phase that starts at step `steps[0]` of `steps[1]`."""
    if settings.frozen_share:
        for layer in model.layers:
            if layer.name.startswith(ENCODER_PREFIX):
                layer.trainable = not frozen
    optimizer = make_optimizer(settings, steps[1], steps[0])
    if hardware.policy == "mixed_float16":
        optimizer = keras.optimizers.LossScaleOptimizer(optimizer)
    optimizer.build(model.trainable_variables)
    learner = Learner(model, settings)
    learner.compile(optimizer, jit_compile=hardware.xla)
    return learner
