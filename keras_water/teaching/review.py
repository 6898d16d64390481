"""The order in which drafts are worth a look, and the files that list them for people and tools."""

import json
import zipfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from keras_water.arrays import Array
from keras_water.card import LAND_CLASS, WATER_CLASS
from keras_water.files.output import result_files
from keras_water.files.tables import write_csv
from keras_water.teaching.drafts import IMAGES, Draft, corners_of
from keras_water.teaching.impression import Impression

_LOOK, _LEAST_DOUBT = 32, 0.01
_CHOSEN, _COMPARED = 100, 300  # pictures; with these bounds the time grows only as the set does


@cache
def _projection(channels: int) -> Array:
    return np.random.RandomState(0).standard_normal((channels, _LOOK))  # its stream never changes


def look_of(seen: Impression) -> tuple[float, ...]:
    """The picture's mean features, brought down to a few numbers."""
    mean = seen.tokens.mean(axis=(0, 1), dtype=np.float32)
    return tuple((mean @ _projection(len(mean))).round(3).tolist())


def review_order(drafts: Mapping[str, Draft]) -> list[str]:
    """The drafts, and then the pictures that are done.

    Each of the first is doubtful itself, and like many doubtful pictures that nothing before it,
    and nothing that is done, is like. A lone oddity would teach little. The rest go by their doubt.
    """
    names = list(drafts)
    looks = np.array([draft.notes.look for draft in drafts.values()], np.float32)
    worth = np.sqrt([draft.notes.doubt + _LEAST_DOUBT for draft in drafts.values()])
    done = np.array([draft.status != "draft" for draft in drafts.values()])
    some = slice(None, None, -(-len(names) // _COMPARED))
    apart = np.array([np.linalg.norm(looks - look, axis=1) for look in looks[some]]).T
    gaps, left, order = apart[done].min(axis=0, initial=apart.max()), ~done, []
    for _ in range(min(_CHOSEN, left.sum())):
        gains = worth * ((gaps - apart).clip(0) @ worth[some])
        order.append(index := int(np.where(left, gains, -1).argmax()))
        gaps, left[index] = np.minimum(gaps, apart[index]), False
    order += sorted(np.flatnonzero(left).tolist(), key=lambda index: -worth[index])
    order += np.flatnonzero(done).tolist()
    return [names[index] for index in order]


def write_lists(root: Path, drafts: Mapping[str, Draft]) -> list[dict[str, Any]]:
    """Writes `review.csv` and `cvat.zip`, and returns the rows of the first."""
    rows = [
        {
            "picture": f"{IMAGES}/{name}",
            "status": drafts[name].status,
            "doubt": drafts[name].notes.doubt,
            "model": drafts[name].notes.model,
        }
        for name in review_order(drafts)
    ]
    with result_files(root, "label") as desk:
        write_csv(desk / "review.csv", rows)
        # In an archive, so that it is not read as a second copy of the labels.
        with zipfile.ZipFile(desk / "cvat.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("annotations/instances_default.json", json.dumps(_as_coco(drafts)))
    return rows


def _as_coco(drafts: Mapping[str, Draft]) -> dict[str, Any]:
    images, shapes = list[dict[str, Any]](), list[dict[str, Any]]()
    classes = {WATER_CLASS: 1, LAND_CLASS: 2}
    for number, (name, draft) in enumerate(drafts.items(), 1):
        if not (draft.drawing and draft.drawing.size):
            continue
        height, width = draft.drawing.size
        images.append({"id": number, "file_name": name, "height": height, "width": width})
        for kind, corners in corners_of(draft.drawing):
            points = np.array(corners)
            shapes.append(
                {
                    "id": len(shapes) + 1,
                    "image_id": number,
                    "category_id": classes.setdefault(kind, len(classes) + 1),
                    "segmentation": [points.ravel().tolist()],
                    "area": cv2.contourArea(points.astype(np.float32)),
                    "bbox": [*points.min(axis=0), *np.ptp(points, axis=0)],
                    "iscrowd": 0,
                }
            )
    categories = [{"id": number, "name": name} for name, number in classes.items()]
    return {
        "info": {},
        "licenses": [],
        "categories": categories,
        "images": images,
        "annotations": shapes,
    }
