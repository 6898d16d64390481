"""The layer that holds a model card."""

from typing import Any

import keras

from keras_water.arrays import Tensor
from keras_water.card import ModelCard


@keras.saving.register_keras_serializable("keras_water")
class CardLayer(keras.layers.Layer):
    """Passes logits through as float32, and keeps a card in the model's config.

    Args:
        card: The card as JSON text, which Keras stores without interpreting it.
    """

    def __init__(self, card: str, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.card = ModelCard.from_json(card)

    def call(self, logits: Tensor) -> Tensor:
        return logits

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "card": self.card.to_json()}
