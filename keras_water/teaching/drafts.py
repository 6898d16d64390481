"""A set of drafts on disk: each picture in `images`, and beside it a labelme file.

That file is the only record of the picture, so any tool that keeps it keeps all our notes.
"""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from keras_water.data.label_files import find_labels
from keras_water.data.labelme import ACCEPTED_FLAG, DRAFT_KEY, read_labelme
from keras_water.data.outlines import DAMAGE, Drawing
from keras_water.errors import InputError
from keras_water.files.atomic import write_bytes
from keras_water.files.folders import natural_order, visible_files
from keras_water.teaching.strokes import Stroke

IMAGES = "images"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Notes:
    """What we keep in a picture's labelme file.

    Attributes:
        source: A digest of the photo, or of the video and the frame, that it came from.
        model: The name of the model that drafted it.
        doubt: That model's doubt.
        look: A few numbers that are close for pictures that look alike.
        drafted: The digests of its drafts, the latest last.
        strokes: What has been brushed on it.
    """

    source: str
    model: str
    doubt: float
    look: tuple[float, ...]
    drafted: tuple[str, ...] = ()
    strokes: tuple[Stroke, ...] = ()
    format_version: int = FORMAT_VERSION


@dataclass(frozen=True)
class Draft:
    """One picture of the set. Its `drawing` is None if a mask's file has taken its place."""

    image: Path
    notes: Notes
    drawing: Drawing | None

    @property
    def status(self) -> str:
        """Is "draft", "accepted" as the model drew it, or "corrected" in another tool."""
        if not (self.drawing and self.drawing.is_unchanged):
            return "corrected"
        return "draft" if self.drawing.is_draft else "accepted"


def _file_of(image: Path) -> Path:
    return image.with_suffix(".json")


def _read(image: Path) -> tuple[dict[str, Any], Draft | None]:
    """A picture's file as it is now, and its draft if the file has our notes."""
    path = _file_of(image)
    try:
        content = json.loads(path.read_bytes()) if path.exists() else {}
        if DRAFT_KEY not in content:
            return content, None
        if content[DRAFT_KEY]["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path}: was written by a newer keras-water; upgrade to open it")
        return content, Draft(
            image, msgspec.convert(content[DRAFT_KEY], Notes), read_labelme(content)
        )
    except (*DAMAGE, msgspec.ValidationError) as error:
        raise InputError(f"{path}: is damaged ({error}); restore it, or delete it") from error


def read_drafts(root: Path) -> dict[str, Draft]:
    """The pictures that were drafted, by name, each with the labels that `train` would read."""
    files = [path.relative_to(root) for path in visible_files(root)] if root.is_dir() else []
    found, drafts = find_labels(root, files), {}
    for image in sorted({*found.files, *found.lone}, key=lambda path: natural_order(path.name)):
        if image.parent == Path(IMAGES) and (draft := _read(root / image)[1]):
            drafts[image.name] = replace(draft, drawing=found.drawings.get(image))
    return drafts


def holds_drafts(root: Path) -> bool:
    """Whether `label` has written to this folder."""
    return any(DRAFT_KEY.encode() in path.read_bytes() for path in root.glob(f"{IMAGES}/*.json"))


def corners_of(drawing: Drawing) -> list[tuple[str, list[list[float]]]]:
    """The name and the corners of each polygon."""
    polygons = [shape for shape in drawing.shapes if not callable(shape.outline)]
    return [(s.name, np.asarray(s.outline, float).round(2).tolist()) for s in polygons]


def write_draft(
    image: Path, notes: Notes, drawing: Drawing, accepted: bool = False, reopen: bool = False
) -> Draft:
    """Writes new shapes, unless a person has been at the file. Returns what it now holds.

    Args:
        image: The picture.
        notes: Its notes.
        drawing: Its shapes.
        accepted: Ticks them.
        reopen: Also replaces shapes that were ticked, if they were not changed.
    """
    content, present = _read(image)
    replaceable = ("draft", "accepted") if reopen else ("draft",)
    if present and present.status not in replaceable:
        return present
    if content and not present:
        raise InputError(f"{_file_of(image)}: is yours, and would be replaced; move it away")
    assert drawing.size
    earlier = (digest for digest in notes.drafted if digest != drawing.digest)
    notes = replace(notes, drafted=(*earlier, drawing.digest))
    shape: dict[str, Any] = {"group_id": None, "shape_type": "polygon", "flags": {}}
    content |= {
        "version": "5.0.0",
        "flags": (content.get("flags") or {}) | {ACCEPTED_FLAG: accepted},
        "shapes": [{"label": name, "points": at, **shape} for name, at in corners_of(drawing)],
        "imagePath": image.name,
        "imageData": None,
        "imageHeight": drawing.size[0],
        "imageWidth": drawing.size[1],
        DRAFT_KEY: msgspec.to_builtins(notes),
    }
    write_bytes(_file_of(image), json.dumps(content).encode())
    return Draft(image, notes, read_labelme(content))
