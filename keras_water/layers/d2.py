"""The multi-dilated dense block, from NDR U-Net and before it D3Net."""

from typing import Any

import keras
from keras import layers, ops

from keras_water.arrays import Tensor
from keras_water.layers.conv_norm import built


@keras.saving.register_keras_serializable("keras_water")
class D2Block(layers.Layer):
    """Dense 3x3 layers in which the dilation belongs to the source, not to the reader.

    With x_0 the input, layer l gives x_l = ReLU(sum over i < l of conv(x_i, dilation 2^i)). Each
    x_i already sees 2^(i+1) - 1 pixels without a gap, so sampling it every 2^i skips none. Maps
    (N, H, W, C) to x_1 ... x_depth side by side: (N, H, W, depth x growth).

    Args:
        growth: The channels of each layer.
        depth: The number of layers; three give the paper's dilations of 1, 2 and 4.
        batch_norm: Normalises each sum before its ReLU.
    """

    def __init__(
        self, growth: int, depth: int = 3, batch_norm: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.growth, self.depth, self.batch_norm = growth, depth, batch_norm

    def build(self, input_shape: tuple[int, ...]) -> None:
        # One convolution reads a source for all later layers at once.
        self.readers, self.norms = [], []
        for source in range(self.depth):
            reader = layers.Conv2D(
                self.growth * (self.depth - source),
                3,
                padding="same",
                dilation_rate=2**source,
                use_bias=source == 0,
                dtype=self.dtype_policy,
            )
            self.readers.append(built(reader, self.growth if source else input_shape[-1]))
            if self.batch_norm:
                norm = layers.BatchNormalization(momentum=0.9, dtype=self.dtype_policy)
                self.norms.append(built(norm, self.growth))

    def call(self, x: Tensor, training: bool | None = None) -> Tensor:
        outputs, sums = [], None
        for source, reader in enumerate(self.readers):
            sums = reader(x) if sums is None else sums[..., self.growth :] + reader(x)
            x = sums[..., : self.growth]
            x = ops.relu(self.norms[source](x, training=training) if self.batch_norm else x)
            outputs.append(x)
        return ops.concatenate(outputs, axis=-1)

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return (*input_shape[:-1], self.depth * self.growth)

    def get_config(self) -> dict[str, Any]:
        own = {"growth": self.growth, "depth": self.depth, "batch_norm": self.batch_norm}
        return {**super().get_config(), **own}
