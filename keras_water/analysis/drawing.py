"""Masks and errors drawn over pictures."""

from typing import Any

import cv2
import numpy as np

from keras_water.arrays import LAND, WATER, Array

WATER_COLOUR, SHORE_COLOUR = (0, 130, 255), (255, 230, 0)
FALSE_WATER_COLOUR, MISSED_WATER_COLOUR = (0, 255, 0), (0, 0, 255)  # as in GFANet's figures
_OBSTACLE_COLOUR, _HEADING_COLOUR = (255, 40, 40), (60, 255, 120)


def displayable(pixels: Array, bands: tuple[str, ...] = ()) -> Array:
    """8-bit RGB from (H, W, C) pixels: true colour if `bands` has it, else the first bands."""
    named = all(colour in bands for colour in ("red", "green", "blue"))
    if named and len(bands) == pixels.shape[2]:
        order = [bands.index(colour) for colour in ("red", "green", "blue")]
    else:
        order = [0, 1, 2] if pixels.shape[2] >= 3 else [0, 0, 0]
    if order != [0, 1, 2] or pixels.shape[2] != 3:
        pixels = np.ascontiguousarray(pixels[..., order])
    if pixels.dtype == np.uint8:
        return pixels
    pixels = np.nan_to_num(pixels)
    pixels = pixels - 0.8 * np.percentile(pixels[::4, ::4], 1, axis=(0, 1))  # most of any haze
    brightest = max(float(np.percentile(pixels[::4, ::4], 98)), 1e-6)
    return (255 * np.clip(pixels / brightest, 0, 1) ** 0.7).astype(np.uint8)


def tint(canvas: Array, where: Array, colour: tuple[int, int, int], strength: float) -> None:
    """Blends `colour` into an RGB picture, in place, where a boolean mask is true."""
    matrix = np.column_stack([np.eye(3) * (1 - strength), np.multiply(colour, strength)])
    cv2.copyTo(cv2.transform(canvas, matrix), where.view(np.uint8), canvas)


def overlay(pixels: Array, mask: Array) -> Array:
    """Tints the water and outlines it."""
    canvas = np.array(displayable(pixels), order="C")
    tint(canvas, mask, WATER_COLOUR, 0.4)
    width = 1 + max(mask.shape) // 1200
    inner = cv2.erode(mask.view(np.uint8), np.ones((2 * width + 1,) * 2, np.uint8))
    shore = np.flatnonzero(mask > inner.view(bool))
    canvas.reshape(-1, 3)[shore] = SHORE_COLOUR
    return canvas


def error_map(pixels: Array, labels: Array, mask: Array) -> Array:
    """Paints false water green and missed water blue, over a grey copy of the picture."""
    grey = cv2.cvtColor(displayable(pixels), cv2.COLOR_RGB2GRAY)
    canvas = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    tint(canvas, mask & (labels == LAND), FALSE_WATER_COLOUR, 0.7)
    tint(canvas, ~mask & (labels == WATER), MISSED_WATER_COLOUR, 0.7)
    return canvas


def annotate_frame(pixels: Array, mask: Array, record: dict[str, Any], gauge: Any = None) -> Array:
    """Draws a frame's water, and all that its JSON `record` says."""
    canvas = np.array(pixels, order="C")
    height, width = mask.shape
    pen, words = (
        1 + width // 500,
        [f"{record['time_s']:.1f} s", f"water {record['water_fraction']:.0%}"],
    )
    tint(canvas, mask, WATER_COLOUR, 0.3)
    shore = np.column_stack([np.arange(width), record["waterline"]]).astype(np.int32)
    cv2.polylines(canvas, [shore], False, SHORE_COLOUR, pen)
    for left, top, across, down in record["obstacles"]:
        cv2.rectangle(canvas, (left, top), (left + across, top + down), _OBSTACLE_COLOUR, pen)
    if gauge:
        ends = [(round(x), round(y)) for x, y, _ in (gauge.first, gauge.second)]
        cv2.line(canvas, *ends, _OBSTACLE_COLOUR, pen)
        words.append(f"level {record['level']} ({record['level_quality']})")
    elif (column := record["heading"]) is not None:
        tip = (column, (height + 2 * record["waterline"][column]) // 3)
        cv2.arrowedLine(canvas, (column, height - 1), tip, _HEADING_COLOUR, pen + 1, tipLength=0.1)
    if scan := record.get("scan"):
        ahead = scan["ranges"][round(-scan["angle_min"] / scan["angle_increment"])]
        words.append("ahead unknown" if ahead is None else f"{ahead:.1f} m ahead")
    text = "   ".join(words if record["status"] == "ok" else [words[0], record["status"].upper()])
    scale = max(0.35, width / 1300)
    cv2.rectangle(canvas, (0, 0), (width, round(40 * scale)), (0, 0, 0), cv2.FILLED)
    cv2.putText(
        canvas, text, (6, round(29 * scale)), cv2.FONT_HERSHEY_SIMPLEX, scale, (255,) * 3, 1
    )
    return canvas
