"""Global-local feature extraction, from GFANet."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import layers, ops

from keras_water.arrays import Tensor
from keras_water.layers.attention import attend
from keras_water.layers.conv_norm import ConvNorm, built
from keras_water.layers.pyramid import PyramidPooling
from keras_water.layers.shuffle import ChannelShuffle


@keras.saving.register_keras_serializable("keras_water")
class GLF(layers.Layer):
    """Dilated convolutions plus self-attention over (N, H, W, C) features: equations 1 to 8.

    Args:
        rates: The dilations of the local branch, which share C channels among them.
        grids: The pyramid to which keys and values are pooled.
    """

    def __init__(
        self,
        rates: Sequence[int] = (1, 2, 4, 8),
        grids: Sequence[int] = (1, 3, 6, 8),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.rates, self.grids = tuple(rates), tuple(grids)

    def build(self, input_shape: tuple[int, ...]) -> None:
        channels, policy = input_shape[-1], self.dtype_policy
        width = max(1, channels // len(self.rates))
        self.dilated = [ConvNorm(channels, width, 3, dilation=r, dtype=policy) for r in self.rates]
        self.shuffle = ChannelShuffle(len(self.rates), dtype=policy)
        self.local_mix = built(layers.Conv2D(channels, 1, dtype=policy), width * len(self.rates))
        self.pyramid = PyramidPooling(self.grids, dtype=policy)
        self.query, self.key, self.value = (
            built(layers.Conv2D(width, 1, dtype=policy), channels) for _ in range(3)
        )
        self.global_mix = built(layers.Conv2D(channels, 1, dtype=policy), width)

    def call(self, x: Tensor, training: bool | None = None) -> Tensor:
        height, width, _ = x.shape[1:]
        branches = [conv(x, training=training) for conv in self.dilated]  # (1)
        local = self.local_mix(self.shuffle(ops.concatenate(branches, axis=-1)))  # (2), (3)

        def positions(features: Tensor) -> Tensor:
            return ops.reshape(
                features, (-1, features.shape[1] * features.shape[2], features.shape[3])
            )

        query = positions(self.query(x))
        key, value = (
            ops.concatenate([positions(level) for level in self.pyramid(project(x))], axis=1)
            for project in (self.key, self.value)
        )
        attended = attend(query, key, value, query.shape[-1] ** -0.5)  # (4) to (6)
        attended = ops.reshape(attended, (-1, height, width, query.shape[-1]))
        return local + self.global_mix(attended)  # (7), (8)

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "rates": list(self.rates), "grids": list(self.grids)}
