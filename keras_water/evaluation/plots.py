"""Figures of a model's errors and of its training."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from keras_water.arrays import Array
from keras_water.data.pair import Pair
from keras_water.runtime.drawing import displayable, error_map, overlay
from keras_water.runtime.preprocess import resize, resize_labels, within
from keras_water.runtime.segmenter import Segmenter


def training_curves(history: Sequence[Mapping[str, Any]]) -> Figure:
    """Losses and validation scores, by epoch."""
    groups = {
        "loss": ["loss", "val_loss", "val_mae"],
        "IoU, %": ["val_water_iou", "val_miou"],
        "%": ["val_mpa_accuracy", "val_precision", "val_recall", "val_auc"],
    }
    figure = Figure(figsize=(12, 3.6), layout="constrained")
    epochs = [row["epoch"] for row in history]
    for axis, (label, keys) in zip(figure.subplots(1, 3), groups.items(), strict=True):
        for key in keys:
            axis.plot(epochs, [row[key] for row in history], marker=".", label=key)
        axis.set(xlabel="epoch", ylabel=label)
        axis.xaxis.get_major_locator().set_params(integer=True)
        axis.legend()
    return figure


_PANEL_SIDE = 480


def panel_sized(pair: Pair, pixels: Array, *masks: Array) -> list[Array]:
    """A pair's picture in RGB, and masks of it, small enough for a figure."""
    height, width = within(pixels.shape, _PANEL_SIDE)
    small = [resize_labels(mask.view(np.uint8), (height, width)) for mask in masks]
    picture = displayable(resize(pixels, (height, width)), pair.bands)
    return [picture, *(new.view(old.dtype) for new, old in zip(small, masks, strict=True))]


def case_panels(segmenter: Segmenter, pair: Pair) -> list[tuple[str, Array]]:
    """A model's row of a figure."""
    pixels, labels = pair.read()
    mask = segmenter.probability(pixels) > segmenter.card.threshold
    return mask_panels(pair, pixels, labels, mask)


def mask_panels(pair: Pair, pixels: Array, labels: Array, mask: Array) -> list[tuple[str, Array]]:
    """One row of a figure: the picture, the prediction and its errors."""
    picture, labels, mask = panel_sized(pair, pixels, labels, mask)
    return [
        (pair.name[-44:], picture),
        ("prediction", overlay(picture, mask)),
        ("green: false water; blue: missed", error_map(picture, labels, mask)),
    ]
