"""Unpooling to where the maxima were, from SegNet."""

from collections.abc import Sequence

import keras
from keras import ops

from keras_water.arrays import Tensor


@keras.saving.register_keras_serializable("keras_water")
class MaxUnpool(keras.layers.Layer):
    """Given `[x, source]`, puts each value of x where its 2x2 window of `source` was greatest.

    x is (N, H, W, C), and `source` and the result (N, 2H, 2W, C). The places are found again by
    comparison, since TFLite has no pooling that returns them. Tied maxima each get the value.
    """

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        x, source = inputs
        size = tuple(source.shape[1:3])
        x, greatest = (
            ops.cast(ops.image.resize(coarse, size, interpolation="nearest"), self.compute_dtype)
            for coarse in (x, ops.max_pool(source, 2, strides=2))
        )
        return x * ops.cast(source >= greatest, self.compute_dtype)

    def compute_output_shape(self, input_shape: Sequence[tuple[int, ...]]) -> tuple[int, ...]:
        return input_shape[1]
