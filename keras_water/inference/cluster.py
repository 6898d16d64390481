"""Spreads scenes over a Dask cluster whose workers share this machine's files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from keras_water.errors import UsageError, WaterError
from keras_water.media.inputs import Source
from keras_water.progress import progress_bar


def map_on_cluster(
    address: str, job: Callable[..., dict[str, Any]], sources: Sequence[Source], folder: Path
) -> Iterator[tuple[Source, dict[str, Any]]]:
    """Runs `job` on each source, one thread each. Dask reruns those of a worker that dies."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise UsageError(
            '--scheduler needs Dask: in a checkout, run pip install ".[dask]"'
        ) from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WaterError(f"{address}: no Dask scheduler answers there") from error
    with client, progress_bar("scenes", len(sources)) as advance:
        futures = {
            client.submit(
                job, _absolute(source), folder=folder.absolute(), threads=1, pure=False
            ): source
            for source in sources
        }
        for future in as_completed(futures, loop=client.loop):
            source = futures[future]
            try:
                yield source, future.result()
            except KilledWorker:
                yield (
                    source,
                    {"error": f"{source.name}: each worker that took it died"},
                )
            advance()


def _absolute(source: Source) -> Source:
    """Workers have working directories of their own."""
    files = source.band_files and {
        label: path.absolute() for label, path in source.band_files.items()
    }
    return replace(source, path=source.path.absolute(), band_files=files)
