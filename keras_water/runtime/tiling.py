"""Covering a picture with windows whose kept parts meet exactly."""

from dataclasses import dataclass
from itertools import product

from keras_water.arrays import Size, Window

STRIDE = 32  # every architecture's stride divides this


@dataclass(frozen=True)
class Tile:
    """A window to read, and the part of it whose output is kept; both in the picture's pixels."""

    read: Window
    keep: Window

    @property
    def inner(self) -> Window:
        """`keep`, counted from the corner of `read`."""
        return within(self.keep, self.read)


def tile_grid(shape: tuple[int, ...], size: Size, margin: int) -> list[Tile]:
    """Tiles of at most `size`, row by row, that keep each pixel once.

    A kept pixel has `margin` pixels of context, or a quarter of the tile if that is less, on
    every side but the picture's own edge.
    """
    rows, columns = (_spans(shape[axis], size[axis], margin) for axis in (0, 1))
    return [Tile((y[0], x[0]), (y[1], x[1])) for y, x in product(rows, columns)]


def steady_tiles(shape: tuple[int, ...], size: Size, margin: int) -> list[Tile]:
    """As `tile_grid`, but the last tiles are cut short, so as to start at a whole stride.

    A network answers differently when its input moves by part of a stride, and a seam would show.
    """
    whole = (slice(0, shape[0]), slice(0, shape[1]))
    padded = tuple(shape[axis] + min(0, size[axis] - shape[axis]) % STRIDE for axis in (0, 1))
    return [
        Tile(overlap(tile.read, whole), overlap(tile.keep, whole))
        for tile in tile_grid(padded, size, margin)
        if all(span.start < side for span, side in zip(tile.keep, shape[:2], strict=True))
    ]


def _spans(length: int, side: int, margin: int) -> list[tuple[slice, slice]]:
    margin = min(margin, side // 4)
    spans, done = [], 0
    while done < length:
        start = max(0, min(done - margin, length - side))
        stop = min(start + side, length)
        kept = stop if stop == length else stop - margin
        spans.append((slice(start, stop), slice(done, kept)))
        done = kept
    return spans


def overlap(first: Window, second: Window) -> Window:
    """What two windows share. Where that is nothing, a span stops before it starts."""
    rows, columns = (
        slice(max(a.start, b.start), min(a.stop, b.stop))
        for a, b in zip(first, second, strict=True)
    )
    return rows, columns


def within(part: Window, whole: Window) -> Window:
    """`part`, counted from the corner of `whole`."""
    rows, columns = (
        slice(a.start - b.start, a.stop - b.start) for a, b in zip(part, whole, strict=True)
    )
    return rows, columns
