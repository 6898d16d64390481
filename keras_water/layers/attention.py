"""The step that all attention here shares."""

import keras
from keras import ops

from keras_water.arrays import Tensor

# An int8 export leaves the ops under this name in float: their range is too wide for 8 bits.
FLOAT_SCOPE = "in_float"


def attend(query: Tensor, key: Tensor, value: Tensor, scale: Tensor) -> Tensor:
    """softmax(scale x Q K^T) V over the last two axes, with the softmax in float32."""
    with keras.name_scope(FLOAT_SCOPE):
        scores = ops.cast(ops.matmul(query, ops.swapaxes(key, -1, -2)), "float32")
        weights = ops.softmax(scores * ops.cast(scale, "float32"), axis=-1)
        return ops.matmul(ops.cast(weights, value.dtype), value)
