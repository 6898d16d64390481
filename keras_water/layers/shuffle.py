"""Channel shuffle, from ShuffleNet."""

from typing import Any

import keras
from keras import ops

from keras_water.arrays import Tensor


@keras.saving.register_keras_serializable("keras_water")
class ChannelShuffle(keras.layers.Layer):
    """Interleaves `groups` runs of channels in (N, H, W, C): 0 1 2 3 4 5 becomes 0 3 1 4 2 5."""

    def __init__(self, groups: int = 2, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.groups = groups

    def call(self, x: Tensor) -> Tensor:
        height, width, channels = x.shape[1:]
        grouped = ops.reshape(x, (-1, height * width, self.groups, channels // self.groups))
        return ops.reshape(ops.transpose(grouped, (0, 1, 3, 2)), (-1, height, width, channels))

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "groups": self.groups}
