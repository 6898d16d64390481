"""What `evaluate` leaves out for the camera presets: things afloat, and how well doubt warns.

Usage: score_camera.py DATA [SPLIT], where DATA holds the presets' sets. The split is val by
default; msrc has no other, and lends its val to both. A second table is for whole sets that the
presets were not trained on, though `camera` knows intcatch.
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import keras_water as kw
from keras_water.arrays import IGNORE, LAND, WATER, Array
from keras_water.cli.console import print_table
from keras_water.data.pair import Pair
from keras_water.runtime.doubt import MOST_DOUBT

SETS = ("usvinland", "sift-flow", "flood-area")
LEFT_OUT = {"intcatch": "train", "dubai": "train", "water-bodies": "val"}
_LEAST_UNION = 0.02  # of a picture; so a dry one is under 70 when 0.6% of it is called water


def afloat(labels: Array) -> Array:
    """The patches of land that lie beside water, and touch no edge of the picture."""
    _, patches = cv2.connectedComponents((labels == LAND).view(np.uint8))
    near = cv2.dilate((labels == WATER).view(np.uint8), np.ones((15, 15), np.uint8)) > 0
    rim = np.concatenate([[0], patches[0], patches[-1], patches[:, 0], patches[:, -1]])
    return np.isin(patches, np.setdiff1d(patches[near], rim))


def iou(mask: Array, labels: Array) -> float:
    counted, water = labels != IGNORE, labels == WATER
    union = max(((mask | water) & counted).mean(), _LEAST_UNION)
    return float(100 * (1 - ((mask != water) & counted).mean() / union))


def warned(found: Sequence[tuple[Array, float]], labels: Sequence[Array]) -> dict[str, float]:
    masks, doubts = zip(*found, strict=True)
    scores, flagged = np.array(list(map(iou, masks, labels))), np.array(doubts) > MOST_DOUBT
    return {
        "under 70": int((scores < 70).sum()),
        "% of those flagged": 100 * float(flagged[scores < 70].mean()),
        "over 90": int((scores > 90).sum()),
        "% of these flagged": 100 * float(flagged[scores > 90].mean()),
    }


def predicted(pairs: Sequence[Pair]) -> tuple[dict[str, list[Any]], Sequence[Array]]:
    """Each model's masks and doubts, and the labels."""
    pictures, labels = zip(*(pair.read() for pair in pairs), strict=True)
    found = {
        name: [(result.mask, result.doubt) for result in map(kw.load(name).predict, pictures)]
        for name in ("camera-large", "camera")
    }
    frames = kw.track(pictures, "camera", kw.VideoOptions(smooth=False))
    found["camera, as frames"] = [(frame.mask, frame.doubt) for frame in frames]
    return found, labels


def main(data: Path, split: str = "val") -> None:
    things, rows = kw.open_dataset(data / "msrc").splits["val"], []
    known = [pair for name in SETS for pair in kw.open_dataset(data / name).splits[split]]
    found, labels = predicted([*things, *known])
    for name, own in found.items():
        wet = [own[number][0][afloat(labels[number])] for number in range(len(things))]
        share = 100 * float(np.concatenate(wet).mean())
        rows.append({"model": name, "afloat, % water": share, **warned(own, labels)})
    print_table(rows)
    new = [p for name, part in LEFT_OUT.items() for p in kw.open_dataset(data / name).splits[part]]
    found, labels = predicted(new)
    print_table([{"model": name, **warned(own, labels)} for name, own in found.items()])


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
