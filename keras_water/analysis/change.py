"""Water gained and lost between dates."""

from collections.abc import Sequence
from contextlib import ExitStack
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from matplotlib.figure import Figure

from keras_water.analysis.plots import save_figure
from keras_water.arrays import IGNORE, LAND, WATER, Array, StrPath
from keras_water.errors import InputError, UsageError
from keras_water.inference.methods import Method
from keras_water.inference.products import SceneProducts
from keras_water.inference.scene_job import CACHE_BYTES, predict_scene
from keras_water.media.cog import MASK_COLOURS, PERCENT_COLOURS, write_cog
from keras_water.media.dates import scene_date
from keras_water.media.inputs import Source, find_sources, with_free_stems
from keras_water.media.rasters import Grid, on_grid, open_raster, raster_errors, read_window
from keras_water.media.scene_options import SceneOptions
from keras_water.media.tables import write_csv
from keras_water.parallel import thread_count

GAINED, LOST = 2, 3
_CHANGE_COLOURS = {**MASK_COLOURS, GAINED: (0, 200, 120), LOST: (225, 60, 40)}
_BLOCK = (512, 2048)


def change(
    inputs: Sequence[StrPath],
    output: StrPath,
    model: Any = None,
    *,
    dates: Sequence[str | date] | None = None,
    threshold: float | str | None = None,
    scenes: SceneOptions | None = None,
    threads: int | None = None,
) -> list[dict[str, Any]]:
    """Compares scenes or finished masks of one place, on the finest of their grids.

    Writes `change.tif` (first date against last), `frequency.tif`, `area.csv` and `area.png`.

    Args:
        inputs: Two or more scenes, or masks of 0, 1 and 255.
        output: The folder to write to.
        model: For the scenes; as for `predict`, like `threshold`, `scenes` and `threads`.
        dates: One for each input, if their metadata and names hold none.

    Returns:
        The rows of `area.csv`, by date.
    """
    folder, products = Path(output), SceneProducts()
    sources = find_sources([path for given in inputs for path in _masks_or(given)], None, False)
    if len(sources) < 2 or any(source.kind != "raster" for source in sources):
        raise UsageError("change needs two or more georeferenced scenes or masks that exist")
    days = _dates(sources, dates)
    masks: list[Path] = []
    models: list[str | None] = []
    for source in with_free_stems(sources, folder / "masks", lambda _: products.endings):
        if _is_mask(source):
            masks.append(source.path)
            models.append(None)
        else:
            options, method = scenes or SceneOptions(), Method(model, threshold)
            row = predict_scene(
                source, folder / "masks", method, options, products, thread_count(threads)
            )
            models.append(row["model"])
            masks.append(folder / "masks" / f"{source.stem}_mask.tif")
    order = sorted(range(len(days)), key=days.__getitem__)
    with rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES):
        areas = _compare([masks[index] for index in order], folder)
    rows = [
        {
            "date": days[index].isoformat(),
            "input": sources[index].name,
            "model": models[index],
            **measured,
        }
        for index, measured in zip(order, areas, strict=True)
    ]
    write_csv(folder / "area.csv", rows)
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axis = figure.subplots()
    wet = np.array([row["water_km2"] for row in rows], float)
    axis.plot(np.array(sorted(days)), wet, marker="o")
    axis.set(ylabel="water, km²", ylim=(0, None), title="Where the ground was seen on every date")
    figure.autofmt_xdate()
    save_figure(figure, folder / "area.png")
    return rows


def _masks_or(given: StrPath) -> list[StrPath]:
    """The masks in a folder that `predict` wrote, which a search would pass over."""
    return [*sorted(Path(given).glob("[!.]*_mask.tif"))] or [given]


def _is_mask(source: Source) -> bool:
    if source.band_files:
        return False
    with open_raster(source.path) as dataset:
        return bool(dataset.count == 1)


def _dates(sources: Sequence[Source], given: Sequence[str | date] | None) -> list[date]:
    if given is not None:
        try:
            days = [date.fromisoformat(str(day).strip()) for day in given]
        except ValueError as error:
            raise UsageError(f"--dates: {error}; write them as 2024-06-30") from None
        if len(days) != len(sources):
            raise UsageError(f"--dates gives {len(days)} dates for {len(sources)} inputs")
        return days
    found = [scene_date(source.files[0], source.path) for source in sources]
    if None in found:
        raise UsageError(
            f"{sources[found.index(None)].name}: no date in its metadata or name; give one for "
            "each input, as in --dates 2023-06-30,2024-06-30"
        )
    return [day for day in found if day]


def _classes(view: Any, window: Any, path: Path) -> Array:
    with raster_errors(path):
        values = read_window(view, 1, window)
    known = (values == LAND) | (values == WATER)
    if not (known | (values == IGNORE) | (values == view.nodata) | ~(values >= 0)).all():
        raise InputError(f"{path}: has one band, but is no mask of 0 (land), 1 (water) and 255")
    return np.where(known, values, IGNORE).astype(np.uint8)


def _compare(masks: Sequence[Path], folder: Path) -> list[dict[str, float | None]]:
    with ExitStack() as stack:
        datasets = [stack.enter_context(open_raster(path)) for path in masks]
        for path, dataset in zip(masks, datasets, strict=True):
            if not dataset.crs:
                raise InputError(f"{path}: has no CRS, so it cannot be aligned or measured")
        grid = min(map(Grid.of, datasets), key=lambda grid: round(grid.resolution_m or np.inf, 2))
        # A declared nodata of 0 is a writer's slip: that is land.
        views = [
            stack.enter_context(
                on_grid(data, grid, src_nodata=data.nodata or None, nodata=IGNORE, dtype="int16")
            )
            for data in datasets
        ]
        changes = stack.enter_context(write_cog(folder / "change.tif", grid, _CHANGE_COLOURS))
        frequency = stack.enter_context(write_cog(folder / "frequency.tif", grid, PERCENT_COLOURS))
        areas, overlap = np.zeros((len(masks), 6)), False
        for window in grid.blocks(_BLOCK):
            series = np.stack(
                [_classes(view, window, path) for view, path in zip(views, masks, strict=True)]
            )
            seen, wet = series != IGNORE, series == WATER
            always, times = seen.all(axis=0), seen.sum(axis=0)
            overlap |= bool((times > 1).any())
            for index, (now, before) in enumerate(zip(series, [series[0], *series], strict=False)):
                gained, lost = wet[index] & (before == LAND), (now == LAND) & (before == WATER)
                counted = (wet[index] & always, gained, lost, always, wet[index], seen[index])
                areas[index] += [grid.area_m2(window, where) / 1e6 for where in counted]
            moved = np.where(wet[0] == wet[-1], wet[0], np.where(wet[-1], GAINED, LOST))
            changes.write(window, np.where(seen[0] & seen[-1], moved, IGNORE).astype(np.uint8))
            percent = np.rint(100 * wet.sum(axis=0) / np.maximum(times, 1))
            frequency.write(window, np.where(times, percent, IGNORE).astype(np.uint8))
        if not overlap:
            raise InputError(f"{masks[0]} and the other inputs show no ground in common")
    names = ("water_km2", "gain_km2", "loss_km2", "compared_km2", "own_water_km2", "own_valid_km2")
    rows: list[dict[str, float | None]] = [
        dict(zip(names, row, strict=True)) for row in areas.tolist()
    ]
    rows[0] |= {"gain_km2": None, "loss_km2": None}
    return rows
