"""Optimisers and their learning-rate schedules."""

import math
from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_water.arrays import Tensor
from keras_water.models.registry import ENCODER_PREFIX
from keras_water.training.settings import TrainingSettings

_POLYNOMIAL_POWER = 0.9
_PLATEAU_FACTOR, _PLATEAU_PATIENCE = 0.3, 3
_MOMENTUM = 0.9


class Decay(keras.optimizers.schedules.LearningRateSchedule):
    """A linear warm-up, then cosine or polynomial decay to zero at `steps`.

    `start` is the step at which this schedule's optimiser took over.
    """

    def __init__(self, settings: TrainingSettings, steps: int, start: int = 0) -> None:
        self.settings, self.steps, self.start = settings, steps, start

    def __call__(self, step: Tensor) -> Tensor:
        step = ops.cast(step, "float32") + self.start
        warmup = self.settings.warmup * self.steps
        done = ops.clip((step - warmup) / max(self.steps - warmup, 1), 0.0, 1.0)
        if self.settings.schedule == "cosine":
            share = (1 + ops.cos(math.pi * done)) / 2
        else:
            share = ops.power(1 - done, _POLYNOMIAL_POWER)
        return self.settings.peak_rate * share * ops.minimum((step + 1) / (warmup + 1), 1.0)


def plateau_rate(peak: float, losses: Sequence[float]) -> float:
    """The rate after these validation losses: it drops whenever they stop improving."""
    best, waited = math.inf, 0
    for loss in losses:
        best, waited = (loss, 0) if loss < best else (best, waited + 1)
        if waited == _PLATEAU_PATIENCE:
            peak, waited = peak * _PLATEAU_FACTOR, 0
    return peak


def make_optimizer(
    settings: TrainingSettings, steps: int, start: int, fused: bool = False
) -> keras.Optimizer:
    """The optimiser for a run of `steps` steps, from step `start` on; `fused` allows FusedAdam."""
    decays = settings.schedule in ("cosine", "polynomial")
    rate = Decay(settings, steps, start) if decays else settings.peak_rate
    kinds: dict[str, tuple[Any, dict[str, float]]] = {
        "adamw": (keras.optimizers.AdamW, {"weight_decay": settings.weight_decay}),
        "adam": (keras.optimizers.Adam, {}),
        "sgd": (keras.optimizers.SGD, {"momentum": _MOMENTUM}),
    }
    kind, options = kinds[settings.optimizer]

    def share(variable: Any) -> float:
        """The encoder moves more slowly, so that it keeps what it learnt before."""
        # TensorFlow passes its own variable, whose name is the Keras variable's path.
        in_encoder = ENCODER_PREFIX in getattr(variable, "path", variable.name)
        return settings.encoder_rate if in_encoder else 1.0

    class TwoRates(kind):  # type: ignore[valid-type, misc]
        def update_step(self, gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
            super().update_step(gradient, variable, learning_rate * share(variable))

    if fused and settings.optimizer != "sgd":
        from keras_water.training.fused_adam import FusedAdam

        optimizer = FusedAdam(rate, share=share, name=settings.optimizer, **options)
    else:
        optimizer = TwoRates(rate, name=settings.optimizer, **options)
    optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
    return optimizer
