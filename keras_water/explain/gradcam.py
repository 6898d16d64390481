"""Evidence for a region's summed logits, from a layer's features and their gradient."""

from collections.abc import Sequence
from typing import Literal

import keras
import numpy as np
import tensorflow as tf

from keras_water.arrays import Array, Size
from keras_water.errors import UsageError
from keras_water.fields import suggestion
from keras_water.layers import PadToStride
from keras_water.losses.targets import split_logits
from keras_water.models.contract import card_of
from keras_water.models.features import feature_layers
from keras_water.runtime.preprocess import pad, resize
from keras_water.runtime.tiling import Tile, steady_tiles

Method = Literal["xres", "gradcam"]


def evidence_maps(
    model: keras.Model, pixels: Array, weights: Array, layers: Sequence[str], method: Method
) -> list[Array]:
    """For each layer, the sum over its channels k of G_k A_k, at the size of the prepared `pixels`.

    A_k is the channel, and G_k the gradient, with respect to it, of the logits summed with these
    (H, W) `weights`. "xres" keeps G_k at each position (Seg-XRes-CAM, Hasany et al. 2023).
    "gradcam" takes its mean over positions, and its sum over tiles (Selvaraju et al. 2017).
    """
    card, known = card_of(model), feature_layers(model)
    for name in set(layers) - set(known):
        raise UsageError(
            f"{card.name} has no layer '{name}' of features; {suggestion(name, known)}"
        )
    outputs = [model.get_layer(name).output for name in layers]
    tapped = keras.Model(model.inputs[0], [*outputs, model.outputs[0]])

    def look(tile: Tile) -> list[tuple[Array, Array]]:
        batch = tf.constant(pad(pixels[tile.read], card.size)[None], tf.float32)
        kept = np.zeros(card.size, np.float32)
        kept[tile.inner] = weights[tile.keep]
        with tf.GradientTape() as tape:
            tape.watch(batch)  # or nothing is recorded in a frozen model
            *maps, logits = tapped(batch, training=False)
            score = tf.reduce_sum(split_logits(logits, card)[0][0, ..., 0] * kept)
        gradients = tape.gradient(score, maps, unconnected_gradients="zero")
        return [(a.numpy()[0], g.numpy()[0]) for a, g in zip(maps, gradients, strict=True)]

    def spread(coarse: Array) -> Array:
        return resize(coarse, _covered(model, coarse.shape))

    tiles = steady_tiles(pixels.shape, card.size, card.margin)
    totals = [np.zeros(pixels.shape[:2], np.float32) for _ in layers]
    if method == "xres":  # a tile's margin holds evidence too, so overlaps add up
        for tile in (tile for tile in tiles if weights[tile.keep].any()):
            for total, (features, gradient) in zip(totals, look(tile), strict=True):
                height, width = total[tile.read].shape
                total[tile.read] += spread((features * gradient).sum(axis=-1))[:height, :width]
        return totals

    seen = [[(a, g.mean(axis=(0, 1))) for a, g in look(tile)] for tile in tiles]
    for total, layer in zip(totals, zip(*seen, strict=True), strict=True):
        alpha = sum(mean for _, mean in layer)
        for tile, (features, _) in zip(tiles, layer, strict=True):
            total[tile.keep] = spread(features @ alpha)[tile.inner]
    return totals


def _covered(model: keras.Model, shape: tuple[int, ...]) -> Size:
    """The pixels that a feature map spans, which include any padding to the stride."""
    size = card_of(model).size
    padded = [layer.output.shape[1:3] for layer in model.layers if isinstance(layer, PadToStride)]
    return tuple(padded[0]) if padded and shape != size else size
