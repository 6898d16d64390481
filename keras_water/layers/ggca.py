"""Global grouped coordinate attention, from GASF-ResNet."""

from typing import Any

import keras
from keras import layers, ops

from keras_water.arrays import Tensor


@keras.saving.register_keras_serializable("keras_water")
class GGCA(layers.Layer):
    """Weights each row and each column of (N, H, W, C) features: equations 1 to 6.

    Args:
        groups: G, the channel groups that share one bottleneck. It must divide C.
        reduction: How much the bottleneck narrows a group.
    """

    def __init__(self, groups: int = 4, reduction: int = 16, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.groups, self.reduction = groups, reduction

    def build(self, input_shape: tuple[int, ...]) -> None:
        width, rest = divmod(input_shape[-1], self.groups)
        if rest:
            raise ValueError(f"{input_shape[-1]} channels do not divide into {self.groups} groups")
        narrow, policy = max(1, width // self.reduction), self.dtype_policy
        self.reduce = layers.Conv2D(narrow, 1, use_bias=False, dtype=policy)
        self.norm = layers.BatchNormalization(momentum=0.9, epsilon=1e-5, dtype=policy)
        self.restore = layers.Conv2D(width, 1, dtype=policy)
        self.reduce.build((None, None, None, width))
        self.norm.build((None, None, None, narrow))
        self.restore.build((None, None, None, narrow))

    def call(self, x: Tensor, training: bool | None = None) -> Tensor:
        height, width, channels = x.shape[1:]
        length = height + width
        # (3) Pooling acts on each channel alone, so it can come before the grouping.
        # The gradient of `ops.max` is 0 / 0 on JAX wherever XLA computes x twice, rounded apart.
        means = [ops.mean(x, axis=axis) for axis in (2, 1)]
        peaks = [ops.max_pool(x, (1, width), 1)[:, :, 0], ops.max_pool(x, (height, 1), 1)[:, 0]]
        pooled = ops.concatenate(means + peaks, axis=1)
        # (2) Groups take the place of the width, which keeps tensors 4-D for TFLite.
        grouped = ops.reshape(pooled, (-1, 2 * length, self.groups, channels // self.groups))
        y = self.restore(ops.relu(self.norm(self.reduce(grouped), training=training)))  # (4)
        attention = ops.sigmoid(y[:, :length] + y[:, length:])  # (5)
        rows = ops.reshape(attention[:, :height], (-1, height, 1, channels))
        columns = ops.reshape(attention[:, height:], (-1, 1, width, channels))
        return x * rows * columns  # (6)

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "groups": self.groups, "reduction": self.reduction}
