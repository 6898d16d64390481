"""A teacher inside the training step, where it sees each picture as augmented."""

import keras
from keras import ops

from keras_water.arrays import Array, Size, Tensor


class LiveTeacher(keras.layers.Layer):
    """Maps (N, H, W, C) pixels to the teacher's (N, H, W, 1) probability, and perhaps its hints.

    Args:
        model: Gives logits and features. It is never trained.
        projection: The features' mean and principal axes, or None for no hints.
        hint_size: The height and width of the student's hinted layer.
    """

    def __init__(
        self, model: keras.Model, projection: tuple[Array, Array] | None, hint_size: Size
    ) -> None:
        super().__init__(dtype="float32", name="teacher")
        self.model, self.projection, self.hint_size = model, projection, hint_size
        self.trainable, self.built = False, True

    def call(self, pixels: Tensor) -> list[Tensor]:
        seen = ops.image.resize(pixels, self.model.inputs[0].shape[1:3])
        logits, features = self.model(seen, training=False)
        probability = ops.image.resize(ops.sigmoid(logits), pixels.shape[1:3])
        if self.projection is None:
            return [probability]
        mean, axes = map(ops.convert_to_tensor, self.projection)
        hints = ops.matmul(ops.cast(features, "float32") - mean, axes)
        return [probability, ops.image.resize(hints, self.hint_size)]
