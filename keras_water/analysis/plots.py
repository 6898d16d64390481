"""Figures. They are built without pyplot, so they need no display and leave no global state."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from keras_water.arrays import Array
from keras_water.media.atomic import atomic_path
from keras_water.media.stamp import STAMP

Panel = tuple[str, Array]  # a title and a picture


def save_figure(figure: Figure, path: Path) -> None:
    """Writes a PNG atomically."""
    with atomic_path(path) as partial:
        quick = {"compress_level": 1}
        figure.savefig(partial, dpi=100, metadata={"Software": STAMP}, pil_kwargs=quick)


def picture_grid(rows: Sequence[Sequence[Panel]], width: float = 3.2) -> Figure:
    """Titled pictures in rows, each `width` inches wide."""
    columns = max(len(row) for row in rows)
    heights = [min(1.3, row[0][1].shape[0] / row[0][1].shape[1]) * width + 0.4 for row in rows]
    figure = Figure(figsize=(columns * width, sum(heights)))
    top = 1.0
    for row, inches in zip(rows, heights, strict=True):
        top -= inches / sum(heights)
        for column, (title, pixels) in enumerate(row):
            box = ((column + 0.02) / columns, top + 0.05 / sum(heights))
            axis = figure.add_axes((*box, 0.96 / columns, (inches - 0.4) / sum(heights)))
            axis.imshow(pixels, cmap="gray")
            axis.set_title(title.encode(errors="replace").decode(), fontsize=9, parse_math=False)
            axis.set_axis_off()

    return figure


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
