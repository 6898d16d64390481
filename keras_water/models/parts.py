"""Pieces that several architectures are made of."""

from keras import layers

from keras_water.arrays import Tensor
from keras_water.layers import ResizeLike


def conv_norm(
    x: Tensor,
    filters: int | None,
    kernel: int = 1,
    *,
    name: str,
    stride: int = 1,
    dilation: int = 1,
    relu: bool = True,
) -> Tensor:
    """A convolution, batch norm and ReLU: layers `<name>_conv`, `<name>_bn` and `<name>`.

    With `filters=None` the convolution is depthwise. A strided one pads both sides, as PyTorch
    does and `padding="same"` does not, so that pretrained weights see what they were trained on.
    """
    padded = stride > 1 and kernel > 1
    if padded:
        x = layers.ZeroPadding2D(dilation * (kernel // 2), name=f"{name}_pad")(x)
    options = {
        "strides": stride,
        "padding": "valid" if padded else "same",
        "dilation_rate": dilation,
        "use_bias": False,
        "name": f"{name}_conv",
    }
    if filters is None:
        x = layers.DepthwiseConv2D(kernel, **options)(x)
    else:
        x = layers.Conv2D(filters, kernel, **options)(x)
    x = layers.BatchNormalization(momentum=0.9, epsilon=1e-5, name=f"{name}_bn")(x)
    return layers.ReLU(name=name)(x) if relu else x


def logit_head(x: Tensor) -> Tensor:
    """The 1x1 classifier. It and all that follows it stay float32 under mixed precision."""
    return layers.Conv2D(1, 1, dtype="float32", name="logit")(x)


def conv_pair(x: Tensor, filters: int, name: str, batch_norm: bool = False) -> Tensor:
    """U-Net's two 3x3 convolutions with ReLU. The second layer is called `name`."""
    for step in (f"{name}_first", name):
        if batch_norm:
            x = conv_norm(x, filters, 3, name=step)
        else:
            options = {"padding": "same", "activation": "relu", "kernel_initializer": "he_normal"}
            x = layers.Conv2D(filters, 3, name=step, **options)(x)
    return x


def join_skip(x: Tensor, skip: Tensor, name: str) -> Tensor:
    """Upsamples x to a skip connection, and puts the two side by side."""
    return layers.Concatenate(name=f"{name}_join")([ResizeLike(name=f"{name}_up")([x, skip]), skip])
