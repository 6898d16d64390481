"""Atrous spatial pyramid pooling, from DeepLabV3, as GASF-ResNet uses it."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import layers, ops

from keras_water.arrays import Tensor
from keras_water.layers.conv_norm import ConvNorm, built


@keras.saving.register_keras_serializable("keras_water")
class ASPP(layers.Layer):
    """A 1x1, dilated 3x3s and the picture's average, side by side and then fused.

    Maps (N, H, W, C) to (N, H, W, filters).

    Args:
        filters: The output's channels.
        width: Each branch's channels.
        rates: The dilations.
        fusion_kernel: The size of the fusing convolution: 3 in GASF-ResNet, 1 in DeepLab.
    """

    def __init__(
        self,
        filters: int,
        width: int = 64,
        rates: Sequence[int] = (6, 12, 18),
        fusion_kernel: int = 3,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.filters, self.width, self.rates = filters, width, tuple(rates)
        self.fusion_kernel = fusion_kernel

    def build(self, input_shape: tuple[int, ...]) -> None:
        channels, policy = input_shape[-1], self.dtype_policy
        self.branches = [
            ConvNorm(channels, self.width, dtype=policy),
            *(ConvNorm(channels, self.width, 3, dilation=r, dtype=policy) for r in self.rates),
        ]
        # No batch norm here: a batch of one picture has no variance to normalise by.
        self.pooled = built(layers.Conv2D(self.width, 1, activation="relu", dtype=policy), channels)
        joined = self.width * (len(self.rates) + 2)
        self.fuse = ConvNorm(joined, self.filters, self.fusion_kernel, dtype=policy)

    def call(self, x: Tensor, training: bool | None = None) -> Tensor:
        branches = [branch(x, training=training) for branch in self.branches]
        average = self.pooled(ops.mean(x, axis=(1, 2), keepdims=True))
        branches.append(ops.tile(average, (1, *x.shape[1:3], 1)))
        return self.fuse(ops.concatenate(branches, axis=-1), training=training)

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return (*input_shape[:-1], self.filters)

    def get_config(self) -> dict[str, Any]:
        own = {"filters": self.filters, "width": self.width, "rates": list(self.rates)}
        return {**super().get_config(), **own, "fusion_kernel": self.fusion_kernel}
