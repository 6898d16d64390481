"""One scene, from its files to its mask, quick-look picture and polygons."""

import hashlib
import json
import math
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import rasterio

from keras_water import __version__
from keras_water.analysis.drawing import displayable, overlay
from keras_water.arrays import IGNORE, WATER, Size
from keras_water.errors import InputError
from keras_water.inference.indices import is_index
from keras_water.inference.methods import OTSU, Method, with_otsu
from keras_water.inference.products import SceneProducts
from keras_water.inference.scene_tiles import Piece, scene_tiles, stream_scene
from keras_water.inference.segmenter import Segmenter
from keras_water.media.cog import MASK_COLOURS, PERCENT_COLOURS, Layer, write_cog
from keras_water.media.dates import scene_date
from keras_water.media.inputs import Source
from keras_water.media.photos import write_picture
from keras_water.media.rasters import open_raster
from keras_water.media.scene import Scene
from keras_water.media.scene_options import SceneOptions
from keras_water.media.scene_reader import SceneReader, open_scene
from keras_water.progress import progress_bar, say

CACHE_BYTES = 96 << 20  # GDAL's own default is a twentieth of the machine's memory
_QUICKLOOK_SIDE = 1400


def predict_scene(
    source: Source,
    folder: Path,
    method: Method,
    options: SceneOptions,
    products: SceneProducts,
    threads: int,
) -> dict[str, Any]:
    """Writes a scene's outputs, unless this same job already has. Returns its summary row."""
    with rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES):
        scene = open_scene(source.path, options, source.band_files)
        method = method.for_scene(scene)
        segmenter = method.segmenter(threads)
        scene.check_fits(segmenter.card, not is_index(segmenter.card))
        job = _job_digest(scene, segmenter, method, products)
        paths = [folder / (source.stem + ending) for ending in products.endings]
        if job and (row := _finished(paths, job)):
            say(f"{source.name}: already done")
            return row
        how = ""
        if method.threshold == OTSU:
            segmenter, how = with_otsu(segmenter, scene)
    with SceneReader(scene, segmenter.card.bands) as reader:
        say(f"{source.name}: {_plan_in_words(reader, segmenter, how)}")
        # A striped file is decoded whole rows at a time, so a row of tiles must stay cached.
        cache = max(CACHE_BYTES, int(1.4 * reader.row_bytes * segmenter.card.size[0]))
        with rasterio.Env(GDAL_CACHEMAX=cache):
            return _write_outputs(reader, segmenter, folder / source.stem, products, job)


def _plan_in_words(reader: SceneReader, segmenter: Segmenter, how: str) -> str:
    scene, card = reader.scene, segmenter.card
    used = [name for name in card.bands if name in scene.bands]
    words = [f"model {card.name} {how}".strip() + f" on {', '.join(used)}"]
    if missing := [name for name in card.bands if name not in used]:
        words.append(f"it is trained to do without {', '.join(missing)}")
    if known := scene.bands[used[0]].rescaling:
        words.append(
            f"reflectance = value x {known.scale:.6g} {known.offset:+.4g} ({known.origin})"
        )
    elif card.values == "reflectance":
        words.append("the values are raw counts; give --scale and --offset if you know them")
    metres, trained = reader.grid.resolution_m, card.ground_resolution_m
    if metres and trained and not trained[0] / 4 <= metres <= trained[1] * 4:
        words.append(
            f"its pixels are {metres:.3g} m, and those of training {trained[0]:g}-{trained[1]:g} m"
        )
    return "; ".join(words)


def _job_digest(scene: Scene, segmenter: Segmenter, method: Method, products: SceneProducts) -> str:
    """Changes with anything that the outputs depend on. Empty for a model that has no file."""
    if not (segmenter.path or is_index(segmenter.card)):
        return ""
    named = (segmenter.path, scene.options.aoi, scene.options.cloud_mask)
    files = [Path(name) for name in named if isinstance(name, str | Path) and Path(name).exists()]
    for file in scene.files:
        with open_raster(file) as dataset:
            files += [path for path in map(Path, dataset.files) if path.exists()]  # a VRT's sources
    stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    bands = {name: (band.index, band.rescaling) for name, band in scene.bands.items()}
    parts = [
        __version__,
        stamps,
        bands,
        segmenter.card,
        method.threshold,
        scene.options.aoi,
        asdict(products),
    ]
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _finished(paths: list[Path], job: str) -> dict[str, Any] | None:
    """The summary row stored in the mask, which is the last output to be written."""
    if not all(path.is_file() for path in paths):
        return None
    try:
        with open_raster(paths[0]) as mask:
            return json.loads(mask.tags()["SUMMARY"]) if mask.tags().get("JOB") == job else None
    except InputError:
        return None


class _QuickLook:
    """Every nth pixel of a scene and of its mask, gathered as the tiles pass."""

    def __init__(self, shape: Size, bands: int, dtype: str) -> None:
        self.step = math.ceil(max(shape) / _QUICKLOOK_SIDE)
        small = tuple(-(-side // self.step) for side in shape)
        self.pixels, self.classes = np.zeros((*small, bands), dtype), np.zeros(small, np.uint8)

    def add(self, piece: Piece, classes: np.ndarray) -> None:
        taken = tuple(slice(-span.start % self.step, None, self.step) for span in piece.window)
        place = tuple(
            slice(-(-span.start // self.step), -(-span.stop // self.step)) for span in piece.window
        )
        self.pixels[place], self.classes[place] = piece.pixels[taken], classes[taken]

    def picture(self, bands: tuple[str, ...]) -> np.ndarray:
        self.pixels[self.classes == IGNORE] = 0
        return overlay(displayable(self.pixels, bands), self.classes == WATER)


def _write_outputs(
    reader: SceneReader, segmenter: Segmenter, stem: Path, products: SceneProducts, job: str
) -> dict[str, Any]:
    grid, card, scene = reader.grid, segmenter.card, reader.scene
    if products.polygons and not grid.crs:
        raise InputError(
            f"{scene.path}: has no CRS, so polygons can be neither placed nor measured"
        )
    tiles = scene_tiles(grid, card.size, card.margin)
    look = _QuickLook(grid.shape, len(card.bands), card.input_dtype)
    water, seen, area = 0, 0, 0.0

    def output(ending: str) -> Path:
        return stem.with_name(stem.name + ending)

    with ExitStack() as stack:
        mask = stack.enter_context(
            write_cog(output("_mask.tif"), grid, MASK_COLOURS, segmenter.threads)
        )
        percent: Layer | None = None
        if products.probability:
            percent = stack.enter_context(
                write_cog(output("_probability.tif"), grid, PERCENT_COLOURS, segmenter.threads)
            )
        with progress_bar(scene.path.name, len(tiles)) as advance:
            for piece in stream_scene(reader, segmenter, tiles):
                wet, gaps = (piece.probability > card.threshold) & piece.valid, ~piece.valid
                water += int(np.count_nonzero(wet))
                seen += int(np.count_nonzero(piece.valid))
                area += grid.area_m2(piece.window, wet)
                nodata = gaps.view(np.uint8) * np.uint8(IGNORE)
                classes = wet.view(np.uint8) | nodata
                mask.write(piece.window, classes)
                look.add(piece, classes)
                if percent:
                    percent.write(
                        piece.window, np.rint(piece.probability * 100).astype(np.uint8) | nodata
                    )
                advance()
        row: dict[str, Any] = {
            "model": card.name,
            "width": grid.shape[1],
            "height": grid.shape[0],
            "water_fraction": float(water / seen) if seen else None,
            "water_km2": area / 1e6 if grid.crs else None,
            "valid_fraction": float(seen / math.prod(grid.shape)),
        }
        write_picture(output("_quicklook.jpg"), look.picture(card.bands))
        if products.polygons:
            from keras_water.analysis.polygons import write_polygons

            row["polygons"] = write_polygons(
                mask.dataset, output(products.endings[-1]), products.min_area_m2, segmenter.threads
            )
        mask.tags |= {"JOB": job, "SUMMARY": json.dumps(row)}
        if day := scene_date(scene.files[0], scene.path):
            mask.tags["ACQUISITION_DATE"] = day.isoformat()
    return row
