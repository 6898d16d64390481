"""Adam as one TensorFlow op for each weight.

Keras spells it out as some forty. Without XLA, as on a CPU, those are half of the training graph,
and tracing them delays the first step by seconds.
"""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from keras_water.arrays import Tensor


class FusedAdam(keras.optimizers.Adam):
    """Has the variables and the results of `Adam` and `AdamW`, on one device.

    Args:
        share: Gives each weight's share of the learning rate.
    """

    def __init__(self, *args: Any, share: Callable[[Any], float], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._share = share

    def _apply_weight_decay(self, variables: Sequence[Any]) -> None:
        if self.weight_decay:
            kept = 1 - self.weight_decay * self.learning_rate
            for variable in filter(self._use_weight_decay, variables):
                variable.value.assign(variable.value * kept)

    def _backend_update_step(
        self, grads: Sequence[Tensor], variables: Sequence[Any], learning_rate: Tensor
    ) -> None:
        step = tf.cast(self.iterations + 1, tf.float32)
        beta1, beta2, epsilon = map(tf.constant, (self.beta_1, self.beta_2, self.epsilon))
        shared = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon}
        shared |= {"beta1_power": beta1**step, "beta2_power": beta2**step}
        rates = {share: learning_rate * share for share in set(map(self._share, variables))}
        for gradient, variable in zip(grads, variables, strict=True):
            index = self._get_variable_index(variable)
            tf.raw_ops.ResourceApplyAdam(
                var=variable.value.handle,
                m=self._momentums[index].value.handle,
                v=self._velocities[index].value.handle,
                lr=rates[self._share(variable)],
                grad=tf.convert_to_tensor(gradient),
                **shared,
            )
