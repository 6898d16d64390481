"""Streams a scene through a model, tile by tile."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from keras_water.arrays import Array, Size, Window
from keras_water.card import LAND_CLASS, WATER_CLASS, ModelCard
from keras_water.files import inflated
from keras_water.parallel import ordered_map
from keras_water.runtime.classes import water_and_cloud_in, water_in
from keras_water.runtime.preprocess import equalise
from keras_water.runtime.segmenter import Segmenter
from keras_water.runtime.tiling import STRIDE, Tile, overlap, tile_grid
from keras_water.scenes.cells import Cutting
from keras_water.scenes.rasters import Grid
from keras_water.scenes.reader import SceneReader

_FAINT = 0.005  # a probability that is written as 0
_PANEL = 12_288  # a wider scene is done in panels, since memory follows the width of a row of tiles


@dataclass(frozen=True)
class Piece:
    """The kept part of one tile: where it lies, its pixels, which are valid, and the output.

    Attributes:
        clouded: The pixels that have data, but that a quality layer or a cloud mask hides.
    """

    window: Window
    pixels: Array
    valid: Array
    output: Array
    clouded: Array


def scene_tiles(grid: Grid, size: Size, margin: int) -> list[Tile]:
    """Tiles whose corners lie on a lattice that is fixed to the ground; they overhang the scene.

    A strided network answers a little differently when its input moves by part of a stride. On
    this lattice, a scene and any cutting from it meet the network in the same phase.
    """
    columns, rows = (round(-origin) for origin in ~grid.transform * (0, 0))
    lead = (rows % STRIDE, columns % STRIDE)
    padded = [
        -(-(side + extra) // STRIDE) * STRIDE for side, extra in zip(grid.shape, lead, strict=True)
    ]
    tiles = []
    for tile in tile_grid(tuple(padded), size, margin):
        read, keep = (
            [
                slice(span.start - extra, span.stop - extra)
                for span, extra in zip(window, lead, strict=True)
            ]
            for window in (tile.read, tile.keep)
        )
        kept = overlap((keep[0], keep[1]), grid.whole)
        if all(span.start < span.stop for span in kept):
            tiles.append(Tile((read[0], read[1]), kept))
    return tiles


def stream_scene(reader: SceneReader, segmenter: Segmenter, tiles: list[Tile]) -> Iterator[Piece]:
    """Decodes on some threads while the model runs on others."""
    card, whole = segmenter.card, reader.grid.whole
    worker = segmenter.shared_by(len(tiles))

    def segment(tile: Tile, part: SceneReader, cuttings: list[Cutting]) -> Piece:
        planes, valid, clouded = part.decode(cuttings)
        present = Tile(overlap(tile.read, whole), tile.keep)
        pixels, kept = part.to_pixels(planes, valid, card.values), valid[present.inner]
        if kept.any():
            overhang = [
                (have.start - want.start, want.start + side - have.stop)
                for have, want, side in zip(present.read, tile.read, card.size, strict=True)
            ]
            own = pixels[..., : len(card.bands)]  # a reader may have more, for other uses
            filled = np.pad(own, [*overhang, (0, 0)], "symmetric") if np.any(overhang) else own
            output = worker.run_all(equalise(filled, card))[tile.inner]
        else:
            output = np.zeros(card.output_shape(kept.shape), np.float32)
        return Piece(tile.keep, pixels[present.inner], kept, output, clouded[present.inner])

    def finish(job: tuple[Tile, list[tuple[SceneReader, list[Cutting]]]]) -> Piece:
        tile, parts = job
        piece = segment(tile, *parts[0]) if parts else _empty(tile.keep, len(reader.names), card)
        for part in parts[1:]:
            if _clear(piece, card).all():
                break
            piece = _merged(piece, segment(tile, *part), card)
        if reader.terrain and (water_in(piece.output, card) > _FAINT).any():
            piece = replace(piece, output=_dry(piece.output, reader.terrain.steep(tile.keep), card))
        return piece

    def jobs() -> Iterator[tuple[Tile, list[tuple[SceneReader, list[Cutting]]]]]:
        panels: dict[int, list[Tile]] = defaultdict(list)
        for tile in tiles:
            panels[tile.keep[1].start // _PANEL].append(tile)
        for panel in panels.values():
            streams = {
                part: part.stream(windows, segmenter.threads)
                for part in reader.parts
                if (windows := [overlap(t.read, whole) for t in panel if part.reaches(t.keep)])
            }
            last = {part: tile for tile in panel for part in streams if part.reaches(tile.keep)}
            for tile in panel:
                yield tile, [(p, next(own)) for p, own in streams.items() if p.reaches(tile.keep)]
                # A stream that is dropped lets go of its cells and threads.
                streams = {part: own for part, own in streams.items() if last[part] is not tile}

    try:
        yield from ordered_map(finish, jobs(), segmenter.threads)
    finally:
        inflated.release()


def _empty(window: Window, bands: int, card: ModelCard) -> Piece:
    nothing = np.zeros([span.stop - span.start for span in window], bool)
    pixels = np.zeros((*nothing.shape, bands), card.input_dtype)
    output = np.zeros(card.output_shape(nothing.shape), np.float32)
    return Piece(window, pixels, nothing, output, nothing)


def _clear(piece: Piece, card: ModelCard) -> Array:
    hidden = water_and_cloud_in(piece.output, card)[1]
    return piece.valid if hidden is None else piece.valid & ~hidden


def _merged(first: Piece, second: Piece, card: ModelCard) -> Piece:
    """Clear pixels beat those in which the model finds cloud, and those beat gaps."""
    better = (second.valid & ~first.valid) | (_clear(second, card) & ~_clear(first, card))
    pixels, output = (
        np.where(better.reshape(better.shape + (1,) * (old.ndim - 2)), new, old)
        for new, old in ((second.pixels, first.pixels), (second.output, first.output))
    )
    valid = first.valid | second.valid
    return Piece(first.window, pixels, valid, output, (first.clouded | second.clouded) & ~valid)


def _dry(output: Array, where: Array, card: ModelCard) -> Array:
    """The output without any water there. Its probability goes to land, if that is a class."""
    if not card.classes:
        return output * ~where
    output, water = output.copy(), card.classes.index(WATER_CLASS)
    if LAND_CLASS in card.classes:
        output[..., card.classes.index(LAND_CLASS)] += output[..., water] * where
    output[..., water] *= ~where
    return output
