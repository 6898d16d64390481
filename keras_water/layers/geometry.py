"""Layers that take their sizes from their inputs, so that a model can be rebuilt at any size."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_water.arrays import Tensor


@keras.saving.register_keras_serializable("keras_water")
class PadToStride(keras.layers.Layer):
    """Adds zeros below and right of (N, H, W, C) until H and W are multiples of `stride`."""

    def __init__(self, stride: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stride = stride

    def call(self, x: Tensor) -> Tensor:
        rows, columns = (-side % self.stride for side in x.shape[1:3])
        return ops.pad(x, [(0, 0), (0, rows), (0, columns), (0, 0)]) if rows or columns else x

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "stride": self.stride}


@keras.saving.register_keras_serializable("keras_water")
class CropLike(keras.layers.Layer):
    """Given `[x, reference]`, keeps the top left of x at the reference's height and width."""

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        x, reference = inputs
        height, width = reference.shape[1:3]
        return x if tuple(x.shape[1:3]) == (height, width) else x[:, :height, :width, :]


@keras.saving.register_keras_serializable("keras_water")
class ResizeLike(keras.layers.Layer):
    """Given `[x, reference]`, resizes x bilinearly to the reference's height and width."""

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        x, reference = inputs
        size = tuple(reference.shape[1:3])
        if tuple(x.shape[1:3]) == size:
            return x
        return ops.cast(ops.image.resize(x, size, interpolation="bilinear"), self.compute_dtype)
