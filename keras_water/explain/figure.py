"""Draws the evidence for and against an answer."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from keras_water.arrays import Array
from keras_water.files.figures import Panel, picture_grid
from keras_water.runtime.drawing import FALSE_WATER_COLOUR, MISSED_WATER_COLOUR, overlay, tint
from keras_water.runtime.preprocess import resize, within

Row = tuple[str, str, Array, Mapping[str, Array]]  # a name, its target, its pixels, the evidence
_SIDE, _PANEL_INCHES, _BAR_INCHES = 640, 4, 1.0
_ERRORS = {"false water": FALSE_WATER_COLOUR, "missed water": MISSED_WATER_COLOUR}


def scaled(values: Array) -> Array:
    """The values as shares of the strongest, of either sign."""
    return values / (np.abs(values).max() or 1)


def evidence_figure(picture: Array, mask: Array, rows: Sequence[Row]) -> Figure:
    """A row of panels for each thing that is explained, beside one colour bar."""
    size = within(mask.shape, _SIDE)
    picture, colours = resize(picture, size), ScalarMappable(Normalize(-1, 1), "RdBu_r")
    grey = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    water = overlay(picture, resize(mask.astype(np.float32), size) > 0.5)

    def panels(name: str, target: str, region: Array, evidence: Mapping[str, Array]) -> list[Panel]:
        region = resize(region.astype(np.float32), size) > 0.25
        rim = region > cv2.erode(region.view(np.uint8), np.ones((3, 3), np.uint8))
        row = [("picture", picture), ("water", water)]
        if name in _ERRORS:
            row[1] = (name, grey.copy())
            tint(row[1][1], region, _ERRORS[name], 0.7)
        for layer, signed in evidence.items():
            paint = colours.to_rgba(scaled(resize(signed, size)), bytes=True)[..., :3]
            blend = (0.3 * grey + 0.7 * paint).astype(np.uint8)
            blend[rim] = 0
            row.append((f"evidence for {target} in the outline: {layer}", blend))
        return row

    figure = picture_grid([panels(*row) for row in rows], _PANEL_INCHES)
    width, height = figure.get_size_inches()
    figure.set_size_inches(width + _BAR_INCHES, height)
    share = width / (width + _BAR_INCHES)
    for axis in figure.axes:
        left, bottom, across, up = axis.get_position(original=True).bounds
        axis.set_position((left * share, bottom, across * share, up))
    place = figure.add_axes((share + 0.1 * (1 - share), 0.1, 0.15 * (1 - share), 0.75))
    bar = figure.colorbar(colours, place, ticks=(-1, 0, 1))
    bar.set_ticklabels(("against", "0", "for"), fontsize=9)
    return figure
