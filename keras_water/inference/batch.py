"""`predict`: any mix of photos, scenes and videos, to files."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from keras_water.arrays import StrPath
from keras_water.errors import InputError, UsageError
from keras_water.inference.loading import load
from keras_water.inference.methods import Method
from keras_water.inference.products import SceneProducts
from keras_water.inference.segmenter import Segmenter
from keras_water.inference.video_options import VideoOptions
from keras_water.media.inputs import Source, find_sources, with_free_stems
from keras_water.media.photos import write_picture
from keras_water.media.scene_options import SceneOptions
from keras_water.media.tables import write_csv
from keras_water.parallel import ordered_map, thread_count
from keras_water.progress import progress_bar, say

SUMMARY = "summary.csv"
Row = dict[str, Any]


@dataclass(frozen=True)
class Batch:
    """The outcome of `predict`: the output folder, and the rows of its `summary.csv`."""

    folder: Path
    rows: list[Row] = field(repr=False)

    @property
    def failed(self) -> list[str]:
        """A message for each input that got no result."""
        return [row["error"] for row in self.rows if row["status"] == "failed"]


def predict(
    inputs: StrPath | int | Sequence[StrPath | int],
    output: StrPath,
    model: Any = None,
    *,
    threshold: float | str | None = None,
    threads: int | None = None,
    overlay: bool = True,
    scenes: SceneOptions | None = None,
    products: SceneProducts | None = None,
    video: VideoOptions | None = None,
    scheduler: str | None = None,
    sign: StrPath | None = None,
) -> Batch:
    """Finds the water in each input and writes the results. One that fails stops no other.

    Args:
        inputs: Photos, rasters, videos, folders of them, camera indices or stream URLs.
        output: The folder to write to; it mirrors the inputs' subfolders.
        model: Anything that `load` takes; by default the best for each input.
        threshold: A probability; for an index, a value of that index or "otsu".
        threads: How many to use; by default one for each core, up to eight.
        overlay: Whether photos and videos get an overlay.
        scenes: How to read rasters.
        products: What else to write for rasters.
        video: How to treat videos and cameras.
        scheduler: The address of a Dask cluster on which to run the rasters.
        sign: A private key with which to sign the output folder.
    """
    folder, threads = Path(output), thread_count(threads)
    scenes, products, video = (
        scenes or SceneOptions(),
        products or SceneProducts(),
        video or VideoOptions(),
    )
    given = [inputs] if isinstance(inputs, str | int | os.PathLike) else list(inputs)

    def endings(source: Source) -> list[str]:
        if source.kind == "photo":
            return ["_mask.png", *["_overlay.jpg"] * overlay]
        return products.endings if source.kind == "raster" else video.endings(overlay)

    sources = with_free_stems(find_sources(given, folder, video.takes_sequences), folder, endings)
    _check_summary(folder / SUMMARY)
    method = Method(model, threshold)
    if model is not None and not scheduler:
        method = replace(method, model=load(model, threads))  # once, and before any work
    with ExitStack() as stack:
        if sign:
            from keras_water.signing import manifest, session

            settings = {
                "threshold": threshold,
                "overlay": overlay,
                **asdict(scenes),
                **asdict(products),
                **video.described(),
            }
            own = {SUMMARY, *(source.stem + e for source in sources for e in endings(source))}
            made = session.Provenance(settings=settings)
            stack.enter_context(session.signing(folder, Path(sign), own, made))

        if scheduler:  # workers have working directories of their own
            method, scenes = (
                replace(method, model=_absolute(model)),
                replace(scenes, aoi=_absolute(scenes.aoi), cloud_mask=_absolute(scenes.cloud_mask)),
            )
        scene_job = partial(
            _scene_row, folder=folder, method=method, options=scenes, products=products
        )
        results = {}
        for source, row in _run(
            sources, folder, method, threads, overlay, video, scene_job, scheduler
        ):
            if "error" in row:
                say(f"error: {row['error']}")
            status = "failed" if "error" in row else row.pop("status", "ok")
            first = None if "error" in row else source.stem + endings(source)[0]
            results[source.stem] = {"input": source.name, "status": status, "output": first, **row}
        done = [source for source in sources if source.stem in results]
        batch = Batch(folder, [results[source.stem] for source in done])
        write_csv(folder / SUMMARY, batch.rows)

        if sign:
            good = [source for source in done if results[source.stem]["status"] != "failed"]
            session.refuse_unrelated(
                folder, {SUMMARY, *(s.stem + e for s in good for e in endings(s))}
            )
            made.inputs = [file for source in good for file in source.files]
            named = isinstance(model, str | os.PathLike)
            chosen = {results[s.stem]["model"] for s in good} if model is None else [model] * named
            made.models = [manifest.describe_model(name) for name in sorted(chosen)]
    return batch


def _absolute(value: Any) -> Any:
    is_file = isinstance(value, str | os.PathLike) and Path(value).is_file()
    return Path(value).absolute() if is_file else value


def _check_summary(path: Path) -> None:
    if path.is_file():
        with path.open("rb") as file:
            if (
                not file.read(64)
                .removeprefix(b"\xef\xbb\xbf")
                .startswith((b"input,status", b"input;status"))
            ):
                raise UsageError(
                    f"{path}: is not ours and would be replaced; choose another folder"
                )


def _run(
    sources: Sequence[Source],
    folder: Path,
    method: Method,
    threads: int,
    overlay: bool,
    video: VideoOptions,
    scene_job: Callable[..., Row],
    scheduler: str | None,
) -> Iterator[tuple[Source, Row]]:
    photos, rasters = ([s for s in sources if s.kind == kind] for kind in ("photo", "raster"))
    moving = [source for source in sources if source.kind not in ("photo", "raster")]
    if photos or moving:
        segmenter = method.segmenter(threads)
        if method.model is None:
            say("model camera; for pictures from straight above, use --model satellite")
    if photos:
        # Each thread takes one photo from decoding to writing, so the three stages overlap.
        job = partial(_guarded, _photo_row, segmenter.shared_by(len(photos)), folder, overlay)
        with progress_bar("photos", len(photos)) as advance:
            for source, row in zip(photos, ordered_map(job, photos, threads), strict=True):
                advance()
                yield source, row
    if rasters and scheduler:
        from keras_water.inference.cluster import map_on_cluster

        yield from map_on_cluster(scheduler, scene_job, rasters, folder)
    elif rasters:
        yield from ((source, scene_job(source, threads=threads)) for source in rasters)
    for source in moving:
        from keras_water.inference.video_job import predict_video

        row = _guarded(predict_video, segmenter, folder, overlay, video, source)
        stopped = row.get("status") == "interrupted"
        yield source, row
        if stopped:
            return


def _guarded(job: Callable[..., Row], *arguments: Any) -> Row:
    try:
        return job(*arguments)
    except InputError as error:
        return {"error": str(error)}


def _scene_row(
    source: Source,
    folder: Path,
    method: Method,
    options: SceneOptions,
    products: SceneProducts,
    threads: int,
) -> Row:
    from keras_water.inference.scene_job import predict_scene

    return _guarded(predict_scene, source, folder, method, options, products, threads)


def _photo_row(segmenter: Segmenter, folder: Path, overlay: bool, source: Source) -> Row:
    result = segmenter.predict(source.path)
    if overlay:
        write_picture(folder / f"{source.stem}_overlay.jpg", result.overlay())
    write_picture(folder / f"{source.stem}_mask.png", result.mask.view(np.uint8) * np.uint8(255))
    height, width = result.mask.shape
    return {
        "model": segmenter.card.name,
        "width": width,
        "height": height,
        "water_fraction": result.water_fraction,
    }
