"""A convolution with batch norm, as one part of a larger layer."""

from typing import Any

from keras import layers, ops

from keras_water.arrays import Tensor


class ConvNorm(layers.Layer):
    """A convolution, batch norm and, if `relu`, a ReLU; built at once for `channels` inputs.

    A strided one pads both sides, as PyTorch does, which pretrained weights expect.
    """

    def __init__(
        self,
        channels: int,
        filters: int,
        kernel: int = 1,
        *,
        stride: int = 1,
        dilation: int = 1,
        relu: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.relu, self.margin = relu, kernel // 2 if stride > 1 else 0
        self.conv = layers.Conv2D(
            filters,
            kernel,
            strides=stride,
            padding="valid" if stride > 1 else "same",
            dilation_rate=dilation,
            use_bias=False,
            dtype=self.dtype_policy,
        )
        self.norm = layers.BatchNormalization(momentum=0.9, epsilon=1e-5, dtype=self.dtype_policy)
        self.build((None, None, None, channels))

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        self.conv.build(input_shape)
        self.norm.build((None, None, None, self.conv.filters))

    def call(self, x: Tensor, training: bool | None = None) -> Tensor:
        if self.margin:
            x = ops.pad(x, [(0, 0), (self.margin,) * 2, (self.margin,) * 2, (0, 0)])
        x = self.norm(self.conv(x), training=training)
        return ops.relu(x) if self.relu else x


def built(layer: layers.Layer, channels: int) -> layers.Layer:
    """The layer, with its weights made for (N, H, W, `channels`) inputs."""
    layer.build((None, None, None, channels))
    return layer
