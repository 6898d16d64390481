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
        x = self.norm(self._convolve(x), training=training)
        return ops.relu(x) if self.relu else x

    def _convolve(self, x: Tensor) -> Tensor:
        """Leaves out taps that can only meet padding: on small maps, most of ASPP's work."""
        rate, middle = self.conv.dilation_rate[0], self.conv.kernel_size[0] // 2
        beyond = [side is not None and side <= rate for side in x.shape[1:3]]
        if rate == 1 or not any(beyond):
            return self.conv(x)
        rows, columns = (slice(middle, middle + 1) if far else slice(None) for far in beyond)
        kernel = ops.cast(self.conv.kernel, x.dtype)[rows, columns]
        rates = tuple(1 if far else rate for far in beyond)
        return ops.conv(x, kernel, padding="same", dilation_rate=rates)


def built(layer: layers.Layer, channels: int) -> layers.Layer:
    """The layer, with its weights made for (N, H, W, `channels`) inputs."""
    layer.build((None, None, None, channels))
    return layer
