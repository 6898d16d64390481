"""labelme's files: one for each picture."""

from base64 import b64decode
from functools import partial
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image

from keras_water.arrays import Array, Size
from keras_water.data.outlines import Drawing, Shape, rectangle, stated_size, unit_circle

# labelme keeps a key that it does not know, and shows a flag as a box to tick.
DRAFT_KEY, ACCEPTED_FLAG = "keras_water", "accepted"


def read_labelme(content: dict[str, Any]) -> Drawing:
    """The shapes that have an area."""
    size = stated_size(content.get("imageHeight"), content.get("imageWidth"))
    return Drawing(
        size,
        tuple(filter(None, map(_shape, content["shapes"]))),
        drafted=tuple(content.get(DRAFT_KEY, {}).get("drafted", ())),
        ticked=bool((content.get("flags") or {}).get(ACCEPTED_FLAG)),
    )


def _shape(shape: dict[str, Any]) -> Shape | None:
    name, kind = shape["label"].strip().lower(), shape.get("shape_type") or "polygon"
    points = np.array(shape["points"], np.float32).reshape(-1, 2)
    if kind == "rectangle" and len(points) == 2:
        points = rectangle(*points.ravel())
    elif kind == "circle":
        points = points[0] + np.linalg.norm(points[1] - points[0]) * unit_circle()
    elif kind == "mask":
        left, top = map(int, points[0])
        return Shape(name, partial(_painted, shape["mask"], left, top))
    return Shape(name, points) if len(points) > 2 and kind not in ("linestrip", "points") else None


def _painted(encoded: str, left: int, top: int, size: Size) -> Array:
    """A mask shape is a PNG of its own bounding box."""
    whole = Image.new("L", size[::-1])
    whole.paste(Image.open(BytesIO(b64decode(encoded)), formats=["PNG"]).convert("L"), (left, top))
    return np.asarray(whole) > 0
