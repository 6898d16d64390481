"""Labels drawn as named shapes over a picture, whichever tool saved them."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from keras_water.arrays import IGNORE, LAND, WATER, Array, Size
from keras_water.card import WATER_CLASS
from keras_water.errors import InputError
from keras_water.limits import MAX_PHOTO_PIXELS

WATER_NAMES = frozenset({"water", "river", "lake", "sea", "ocean", "pond", "canal", "flood"})
IGNORE_NAMES = frozenset({"__ignore__", "ignore"})
# What parsing raises when a label file does not hold what its format prescribes.
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Shape:
    """One object.

    Attributes:
        name: Its class, in lower case.
        outline: (N, 2) corners; or, for a painted one, a call that gives its pixels at a size.
        boxed: Whether the outline is only a bounding box around it.
    """

    name: str
    outline: Array | Callable[[Size], Array]
    boxed: bool = False


@dataclass(frozen=True)
class Drawing:
    """One picture's shapes.

    Attributes:
        size: The size that they were drawn at, if the file says.
        relative: Whether corners are shares of the width and height, rather than pixels.
        upright: Whether the tool is known to show a photo as its EXIF tag turns it.
        drafted: The digests of the shapes that a model has drawn for this picture, the latest last.
        ticked: Whether someone has said that the shapes are right.
    """

    size: Size | None
    shapes: tuple[Shape, ...]
    relative: bool = False
    upright: bool = True
    drafted: tuple[str, ...] = ()
    ticked: bool = False

    @cached_property
    def digest(self) -> str:
        """The same for the same shapes, in whatever order a tool has saved them."""
        shapes = sorted(
            (shape.name, [] if callable(shape.outline) else np.rint(shape.outline * 10).tolist())
            for shape in self.shapes
        )
        return hashlib.sha256(ascii(shapes).encode()).hexdigest()[:16]

    @property
    def is_unchanged(self) -> bool:
        """Whether its shapes are as a model last drew them."""
        return bool(self.drafted) and self.digest == self.drafted[-1]

    @property
    def is_draft(self) -> bool:
        """Whether a model drew it, and nobody has changed or accepted it since."""
        return self.is_unchanged and not self.ticked

    def labels(
        self,
        size: Size,
        water: frozenset[str],
        ignore: frozenset[str],
        named: Mapping[str | None, int],
    ) -> Array:
        """Paints the shapes from large to small, so that a boat drawn on a lake stays a boat.

        `named` gives the label of other shapes by name, and under None that of undrawn ground.
        """
        if any(shape.boxed and shape.name in water for shape in self.shapes):
            raise InputError("its water is only a bounding box; export the labels as segmentation")
        labels = np.full(self.size or size, named.get(None, LAND), np.uint8)
        try:
            brushes = [(shape, *self._brush(shape, labels)) for shape in self.shapes]
        except (*DAMAGE, OSError) as error:
            raise InputError(f"a painted shape is damaged ({error}); export it again") from error
        for shape, _, paint in sorted(brushes, key=lambda brush: -brush[1]):
            unknown = shape.boxed or shape.name in ignore  # a box holds what is around it too
            paint(
                WATER if shape.name in water else IGNORE if unknown else named.get(shape.name, LAND)
            )
        return labels

    def _brush(self, shape: Shape, labels: Array) -> tuple[float, Callable[[int], Any]]:
        """A shape's area, and the call that paints it with a value."""
        if callable(shape.outline):
            inside = np.ascontiguousarray(shape.outline(labels.shape), bool)
            if inside.shape != labels.shape:
                raise ValueError(f"it is {inside.shape}, and its picture is {labels.shape}")
            left, top, width, height = cv2.boundingRect(inside.view(np.uint8))
            box = np.s_[top : top + height, left : left + width]
            kept = inside[box].copy()
            return int(kept.sum()), lambda value: np.putmask(labels[box], kept, value)
        points = np.float32(shape.outline * (labels.shape[::-1] if self.relative else 1))
        corners = np.rint((points - 0.5) * (1 << _SUBPIXEL_BITS)).astype(np.int32)
        return cv2.contourArea(points), lambda value: cv2.fillPoly(
            labels, [corners], value, shift=_SUBPIXEL_BITS
        )


def stated_size(height: Any, width: Any) -> Size | None:
    """The size of a picture that a label file gives, if it gives one."""
    if height and width and not 0 < int(height) * int(width) <= MAX_PHOTO_PIXELS:
        raise ValueError(f"a picture of {width}x{height} is over the limit")
    return (int(height), int(width)) if height and width else None


def rectangle(left: float, top: float, right: float, bottom: float) -> Array:
    """Its four corners."""
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32)


def unit_circle() -> Array:
    """Enough corners to pass for one."""
    angles = np.linspace(0, 2 * np.pi, 90, dtype=np.float32)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def decide_classes(
    counts: Counter[str], source: object, water: str | None, ignore: str | None
) -> tuple[frozenset[str], frozenset[str]]:
    """Of the names that shapes have, those that are water and those that are ignored."""
    ignored = IGNORE_NAMES | parse_names(ignore)
    found = set(counts) - ignored
    chosen = parse_names(water) & found if water else found & WATER_NAMES
    if chosen or not found:
        return frozenset(chosen), ignored
    listed = [f"{name} ({n / counts.total():.0%})" for name, n in counts.most_common(12)]
    raise InputError(
        f"{source}: cannot tell which class is water. The shapes are {', '.join(listed)}; add the "
        f"right one, as in --water '{min(found)}'"
    )


def classes_of_shapes(
    names: Iterable[str], classes: Mapping[str, str | None]
) -> tuple[tuple[str | None, str], ...]:
    """Pairs shapes' names with the classes beside water. If one is never drawn, None gets it."""
    drawn = set(names)
    others = {
        name: parse_names(shapes or name) & drawn
        for name, shapes in classes.items()
        if name != WATER_CLASS
    }
    pairs: list[tuple[str | None, str]] = [
        (s, name) for name in others for s in sorted(others[name])
    ]
    undrawn = [name for name in others if not others[name]]
    return (*pairs, (None, undrawn[0])) if len(undrawn) == 1 else tuple(pairs)


def parse_names(text: str | None) -> frozenset[str]:
    """Class names with commas between them."""
    return frozenset(name.strip().lower() for name in str(text).split(",")) if text else frozenset()
