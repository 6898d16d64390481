"""Loss scaling that is safe on several TensorFlow devices."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_water.arrays import Tensor


class SharedLossScale(keras.optimizers.LossScaleOptimizer):
    """Skips a step when the gradients overflow on any device.

    Under `MirroredStrategy`, Keras looks at the first device's gradients alone, before they are
    summed. An overflow on another would turn every weight into NaN.
    """

    def apply(self, grads: Sequence[Tensor], trainable_variables: Any = None) -> None:
        if keras.backend.backend() == "tensorflow":
            import tensorflow as tf

            alarm = ops.where(self.check_finite(grads), 0.0, float("nan"))
            alarm = tf.distribute.get_replica_context().all_reduce("sum", alarm)
            grads = [*grads[:-1], grads[-1] + alarm]
        super().apply(grads, trainable_variables)
