"""What the page does with an uploaded file, in a private folder that goes when the page closes."""

import re
import shutil
import tempfile
import zipfile
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keras_water.errors import InputError, UsageError
from keras_water.files.suffixes import PHOTO_SUFFIXES, TIFF_SUFFIXES, VIDEO_SUFFIXES
from keras_water.files.summary import SUMMARY, Row
from keras_water.files.tables import write_csv
from keras_water.models.loading import load
from keras_water.runtime.indices import INDICES
from keras_water.runtime.presets import PRESETS
from keras_water.scenes.options import SceneOptions
from keras_water.tasks.predict import predict

DEFAULT = "default"
# Others, such as VRT and STAC, can name any file on this computer, or an address.
_DRIVERS = dict.fromkeys(TIFF_SUFFIXES, "GTiff") | {".jp2": "JP2OpenJPEG"}
SUFFIXES = sorted(PHOTO_SUFFIXES | VIDEO_SUFFIXES | _DRIVERS.keys())
_KEPT = 16  # the latest results


@dataclass(frozen=True)
class Found:
    """One upload's row of the summary, the overlay or quick-look, and a zip of all its files."""

    row: Row
    view: Path
    archive: Path


def scene_options(bands: str | None, scale: str | None, offset: str | None) -> SceneOptions:
    """From text, of which any may be empty."""
    try:
        numbers = [float(text) if text and text.strip() else None for text in (scale, offset)]
    except ValueError:
        raise UsageError("give the scale and the offset as numbers, as in 0.0001") from None
    return SceneOptions((bands or "").strip() or None, numbers[0], numbers[1])


class Desk:
    """The models on offer, and the folder for uploads and results."""

    def __init__(self, model: Any, threads: int | None) -> None:
        self.threads = threads
        self.models: dict[str, Any] = {DEFAULT: None, **{n: n for n in (*PRESETS, *INDICES)}}
        self.first = DEFAULT if model is None else self.offer(model)
        self.folder = Path(tempfile.mkdtemp(prefix="keras-water-")).resolve()
        self._results: deque[Path] = deque()

    def offer(self, model: Any) -> str:
        """Adds a model to those that can be chosen, and returns its name there."""
        name = Path(model).name if isinstance(model, str | Path) else "yours"
        load(model, self.threads)
        self.models[name] = model
        return name

    def model(self, name: str) -> Any:
        """The model of this name. A path is never taken from a request."""
        if name not in self.models:
            raise UsageError(f"model '{name}': choose one of {', '.join(self.models)}")
        return self.models[name]

    def new_folder(self) -> Path:
        """An empty folder, which takes the place of the oldest."""
        self._results.append(folder := Path(tempfile.mkdtemp(dir=self.folder)))
        if len(self._results) > _KEPT:
            shutil.rmtree(self._results.popleft(), ignore_errors=True)
        return folder

    def checked(self, upload: str | Path) -> Path:
        """An uploaded file, if it is whole in itself."""
        path = Path(upload)
        if path.suffix.lower() not in SUFFIXES:
            raise InputError(
                f"{path.name}: the page takes a photo, a video, a GeoTIFF or a JPEG 2000 file; for "
                "other inputs, use keras-water predict"
            )
        if driver := _DRIVERS.get(path.suffix.lower()):
            from keras_water.files.gdal import open_quietly, raster_errors

            with raster_errors(path):
                open_quietly(path, driver=driver).close()
        return path

    def find(self, upload: str | Path, model: str, threshold: str, scenes: SceneOptions) -> Found:
        """Runs `predict` on an upload."""
        path, folder = self.checked(upload), self.new_folder()
        batch = predict(
            path,
            folder,
            self.model(model),
            threshold=None if threshold == DEFAULT else threshold,
            threads=self.threads,
            scenes=scenes,
        )
        if batch.failed:
            raise InputError(batch.failed[0])
        files = sorted(file for file in folder.iterdir() if not file.name.startswith("."))
        view = next(file for file in files if file.stem.endswith(("_overlay", "_quicklook")))
        write_csv(folder / SUMMARY, [batch.rows[0] | {"input": path.name}])
        with zipfile.ZipFile(archive := folder / "water.zip", "w") as zipped:
            for file in files:
                zipped.write(file, file.name)
        return Found(batch.rows[0], view, archive)

    def message(self, error: Exception) -> str:
        """An error, in which an upload has just its name."""
        return re.sub(rf"{re.escape(str(self.folder))}[/\\][^/\\]+[/\\]", "", str(error))

    def close(self) -> None:
        """Removes all uploads and results."""
        shutil.rmtree(self.folder, ignore_errors=True)
