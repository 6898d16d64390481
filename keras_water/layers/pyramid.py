"""Pyramid pooling, from PSPNet."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_water.arrays import Array, Tensor


def _bins(length: int, count: int) -> Array:
    """(count, length) weights that average bins which overlap where they do not divide evenly."""
    index, position = np.arange(count)[:, None], np.arange(length)
    inside = (position >= index * length // count) & (position < -(-(index + 1) * length // count))
    return inside / inside.sum(axis=1, keepdims=True)


@keras.saving.register_keras_serializable("keras_water")
class PyramidPooling(keras.layers.Layer):
    """Averages (N, H, W, C) over grids of cells, as PyTorch's adaptive pooling does.

    Returns a list with one (N, G, G, C) tensor for each grid size G, at any H and W.
    """

    def __init__(self, grids: Sequence[int] = (1, 3, 6, 8), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.grids = tuple(grids)

    def call(self, x: Tensor) -> list[Tensor]:
        height, width, channels = x.shape[1:]
        # Positions come last, so that pooling is a dense layer, which TFLite can quantise.
        flat = ops.transpose(ops.reshape(x, (-1, height * width, channels)), (0, 2, 1))
        pooled = []
        for grid in self.grids:
            weights = np.kron(_bins(height, grid), _bins(width, grid)).T
            cells = ops.matmul(flat, ops.convert_to_tensor(weights, self.compute_dtype))
            pooled.append(ops.reshape(ops.transpose(cells, (0, 2, 1)), (-1, grid, grid, channels)))
        return pooled

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> list[tuple[int, ...]]:
        return [(input_shape[0], grid, grid, input_shape[-1]) for grid in self.grids]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "grids": list(self.grids)}
