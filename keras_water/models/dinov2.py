"""Fills water_vit's encoder from DINOv2's published weights, and freezes it."""

from collections.abc import Sequence

import keras
import numpy as np

from keras_water.arrays import Array
from keras_water.card import RGB
from keras_water.layers.scaling import DEVIATION, MEAN
from keras_water.models.registry import ENCODER_PREFIX

_MEANS, _DEVIATIONS = 255 * np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])


def fill_dinov2(
    model: keras.Model, weights: dict[str, Array], stem: Array, bands: Sequence[str]
) -> None:
    """Takes the tensors by their published names; `stem` is the patch kernel for `bands`."""

    def dense(name: str, scale: Array | float = 1.0) -> list[Array]:
        return [weights[f"{name}.weight"].T * scale, weights[f"{name}.bias"] * scale]

    bias = weights["embeddings.patch_embeddings.projection.bias"]
    if tuple(bands) == RGB:  # DINOv2 normalises each colour by itself; fold the difference in
        bias = bias + np.einsum("hwcf,c->f", stem, (MEAN - _MEANS) / _DEVIATIONS)
        stem = stem * (DEVIATION / _DEVIATIONS)[:, None]
    model.get_layer("encoder_patches").set_weights([stem.reshape(1, 1, -1, len(bias)), bias])
    model.get_layer("encoder_tokens").set_weights(
        [weights[f"embeddings.{name}"] for name in ("cls_token", "position_embeddings")]
    )
    model.get_layer("encoder_norm").set_weights(dense("layernorm"))
    for number in range(12):
        block, name = model.get_layer(f"encoder_block_{number + 1}"), f"encoder.layer.{number}"
        parts = (dense(f"{name}.attention.attention.{part}") for part in ("query", "key", "value"))
        first, second = (weights[f"{name}.layer_scale{n}.lambda1"] for n in (1, 2))
        block.attention_norm.set_weights(dense(f"{name}.norm1"))
        block.qkv.set_weights([np.concatenate(p, axis=-1) for p in zip(*parts, strict=True)])
        block.project.set_weights(dense(f"{name}.attention.output.dense", first))
        block.mlp_norm.set_weights(dense(f"{name}.norm2"))
        block.expand.set_weights(dense(f"{name}.mlp.fc1"))
        block.shrink.set_weights(dense(f"{name}.mlp.fc2", second))
    for layer in model.layers:
        if layer.name.startswith(ENCODER_PREFIX):
            layer.trainable = False
