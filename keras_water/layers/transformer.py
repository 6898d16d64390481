"""The parts of DINOv2's vision transformer. Tokens are (N, 1 + h x w, D), the class token first."""

from collections.abc import Sequence
from typing import Any

import cv2
import keras
import numpy as np
from keras import layers, ops

from keras_water.arrays import Tensor
from keras_water.layers.attention import attend

_GRID = 37  # DINOv2 learnt its positions on 518 x 518 pictures
EPSILON = 1e-6


@keras.saving.register_keras_serializable("keras_water")
class Patches(layers.Layer):
    """Moves each `side` x `side` patch of (N, H, W, C) into the channels of one position.

    With a 1x1 convolution, this equals a strided one, which oneDNN runs 400 times slower on AVX2.
    """

    def __init__(self, side: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.side = side

    def call(self, x: Tensor) -> Tensor:
        rows, columns = (length // self.side for length in x.shape[1:3])
        run = self.side * x.shape[3]
        strips = ops.reshape(x, (-1, self.side, columns, run))
        return ops.reshape(ops.swapaxes(strips, 1, 2), (-1, rows, columns, self.side * run))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "side": self.side}


@keras.saving.register_keras_serializable("keras_water")
class Tokens(layers.Layer):
    """From (N, h, w, D) patches to tokens, with learnt positions resized to the patches' grid."""

    def build(self, shape: Sequence[int]) -> None:
        start = keras.initializers.RandomNormal(stddev=0.02)
        self.class_token = self.add_weight((1, 1, shape[-1]), start, name="class_token")
        self.positions = self.add_weight((1, 1 + _GRID**2, shape[-1]), start, name="positions")

    def call(self, patches: Tensor) -> Tensor:
        height, width, depth = patches.shape[1:]
        down, across = (self._cubic(side) for side in (height, width))
        grid = ops.matmul(down, ops.reshape(self.positions[0, 1:], (_GRID, -1)))
        grid = ops.matmul(across, ops.reshape(grid, (height, _GRID, depth)))
        tokens = ops.reshape(patches + grid, (-1, height * width, depth))
        first = ops.zeros_like(tokens[:, :1]) + (self.class_token + self.positions[:, :1])
        return ops.concatenate([first, tokens], axis=1)

    def _cubic(self, side: int) -> Tensor:
        """Bicubic resizing as a matrix. OpenCV's kernel is PyTorch's; those of Keras are not."""
        matrix = cv2.resize(np.eye(_GRID), (_GRID, side), interpolation=cv2.INTER_CUBIC)
        return ops.convert_to_tensor(matrix.astype(np.float32), self.compute_dtype)


@keras.saving.register_keras_serializable("keras_water")
class TransformerBlock(layers.Layer):
    """x + Attention(LayerNorm(x)), and then x + MLP(LayerNorm(x)).

    DINOv2 scales each branch by a learnt vector; loading folds that into the branch's last layer.

    Args:
        heads: Attention heads; they must divide D.
    """

    def __init__(self, heads: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads = heads

    def build(self, shape: Sequence[int]) -> None:
        depth, alike = shape[-1], {"dtype": self.dtype_policy, "trainable": self.trainable}
        self.attention_norm = layers.LayerNormalization(epsilon=EPSILON, **alike)
        self.qkv = layers.Dense(3 * depth, **alike)
        self.project = layers.Dense(depth, **alike)
        self.mlp_norm = layers.LayerNormalization(epsilon=EPSILON, **alike)
        self.expand = layers.Dense(4 * depth, activation="gelu", **alike)
        self.shrink = layers.Dense(depth, **alike)
        for layer in (self.attention_norm, self.qkv, self.project, self.mlp_norm, self.expand):
            layer.build(shape)
        self.shrink.build((*shape[:-1], 4 * depth))

    def call(self, x: Tensor) -> Tensor:
        count, depth = x.shape[1:]
        size = depth // self.heads
        qkv = ops.reshape(self.qkv(self.attention_norm(x)), (-1, count, 3 * self.heads, size))
        query, key, value = ops.split(ops.swapaxes(qkv, 1, 2), 3, axis=1)
        attended = ops.swapaxes(attend(query, key, value, size**-0.5), 1, 2)
        x = x + self.project(ops.reshape(attended, (-1, count, depth)))
        return x + self.shrink(self.expand(self.mlp_norm(x)))

    def compute_output_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "heads": self.heads}


@keras.saving.register_keras_serializable("keras_water")
class TokenMap(layers.Layer):
    """Given `[tokens, patches]`, lays the patch tokens out as (N, h, w, D) again."""

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        tokens, patches = inputs
        return ops.reshape(tokens[:, 1:], (-1, *patches.shape[1:3], tokens.shape[-1]))
