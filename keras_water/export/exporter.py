"""Exports a model, and keeps the result only if it agrees with its source."""

import math
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

import keras
import numpy as np

from keras_water.arrays import Size, StrPath
from keras_water.card import check_size
from keras_water.data.dataset import Dataset, as_sources
from keras_water.errors import ModelError, UsageError
from keras_water.export.calibration import export_samples
from keras_water.export.onnx import as_onnx
from keras_water.export.parity import Parity, measure_parity
from keras_water.export.saved_model import write_saved_model
from keras_water.export.tflite import convert
from keras_water.extras import require_onnx
from keras_water.files.atomic import atomic_path
from keras_water.models.contract import card_of, rebuild
from keras_water.models.cost import peak_bytes
from keras_water.models.header import CARD_FILE
from keras_water.models.loading import load
from keras_water.models.storage import load_keras
from keras_water.runtime.litert import CARD_METADATA
from keras_water.runtime.presets import model_path
from keras_water.runtime.timing import latencies_ms

Format = Literal["tflite", "onnx", "saved_model"]
Precision = Literal["float32", "float16", "int8"]
# The check runs the source and the export side by side, and each keeps buffers of its own.
_COPIES = 4
_OTHER_FORMATS = (
    ".keras",
    ".h5",
    ".pb",
    ".pt",
    ".pth",
    ".safetensors",
    ".mlmodel",
    ".zip",
    ".engine",
)
_FILES: dict[str, Format] = {".tflite": "tflite", ".onnx": "onnx"}


@dataclass(frozen=True)
class ExportReport:
    """An export's size in bytes, its median latency on one thread, and its parity."""

    path: Path
    precision: str
    size_bytes: int
    latency_ms: float
    parity: Parity
    checked_on: str

    def __str__(self) -> str:
        before, after = self.parity.source_iou, self.parity.export_iou
        return (
            f"{self.path}: {self.precision}, size {self.size_bytes / 1e6:.2f} MB, latency "
            f"{self.latency_ms:.1f} ms, water IoU {before:.2f} -> {after:.2f} "
            f"({after - before:+.2f}) on {self.checked_on}"
        )


def export_model(
    model: StrPath | keras.Model,
    output: StrPath,
    *,
    format: Format | None = None,
    precision: Precision = "float32",
    calibrate: StrPath | Dataset | Sequence[StrPath | Dataset] = (),
    size: Size | None = None,
) -> ExportReport:
    """Writes a `.tflite` or `.onnx` file or a SavedModel with the card inside, and checks it.

    Args:
        model: A preset, a `.keras` file or a Keras model with a card.
        output: The file or folder to write.
        format: By default "tflite" or "onnx" if `output` ends so, else "saved_model".
        precision: For TFLite. The others are always float32.
        calibrate: Data sets or folders of photos. "int8" needs them; any export is checked on them.
        size: The input's height and width, if not the model's own.

    Raises:
        ModelError: if the export disagrees with its source. Nothing is then written.
    """
    output, data = Path(output), as_sources(calibrate)
    if format is None and output.suffix.lower() in _OTHER_FORMATS:
        raise UsageError(
            f"{output}: export writes no {output.suffix} files; name a .tflite, .onnx or folder"
        )
    format = format or _FILES.get(output.suffix.lower(), "saved_model")
    check_request(output, format, precision, bool(data))
    check_size(size)
    origin = model_path(model) if isinstance(model, str | os.PathLike) else None
    source = rebuild(load_keras(model), size)
    _check_memory(source, output)
    card = card_of(source)
    # Scores belong to the file that they were measured on.
    card = replace(card, precision=precision, scores={})
    calibration, check = export_samples(data, card, origin)

    with atomic_path(output) as partial:
        if format == "tflite":
            partial.write_bytes(convert(source, card, [pixels for pixels, _ in calibration]))
        elif format == "onnx":
            partial.write_bytes(as_onnx(source, card))
        else:
            write_saved_model(source, card, partial)
        exported = load(partial, threads=1)
        parity = measure_parity(load(source), exported, check)
        if not parity.acceptable(precision):
            raise ModelError(
                f"{output}: not written, since it disagrees with its source (probability off by "
                f"{parity.drift:.3f}, {parity.flipped:.0%} of the water flipped); calibrate on "
                "pictures like those it was trained on, or choose a higher precision"
            )
        latency = float(np.median(latencies_ms(exported, 0.3)))
        if output.is_dir():
            shutil.rmtree(output)
    files = [output] if output.is_file() else [p for p in output.rglob("*") if p.is_file()]
    checked_on = f"{len(check)} {'pictures' if data else 'generated scenes'}"
    size_bytes = sum(path.stat().st_size for path in files)
    return ExportReport(output, precision, size_bytes, latency, parity, checked_on)


def _check_memory(model: keras.Model, output: Path) -> None:
    """Refuses a size at which the system would kill the process, and so leave no message."""
    needed, present = _COPIES * peak_bytes(model), _memory_bytes()
    if needed > present:
        height, width = card_of(model).size
        raise ModelError(
            f"{output}: checking an export of {height}x{width} takes about {needed / 1e9:.0f} GB "
            f"of memory, and there are {present / 1e9:.0f} GB; choose a smaller --size, since "
            "larger pictures are resized or tiled anyway"
        )


def _memory_bytes() -> float:
    """What the machine has, or a container's share of that."""
    limits = [math.inf]
    with suppress(AttributeError, ValueError):  # Windows has no `sysconf`
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)


def check_request(output: Path, format: str, precision: str, has_data: bool) -> None:
    """Refuses, before any work, an export that could not be written."""
    if format not in get_args(Format) or precision not in get_args(Precision):
        raise UsageError(f"choose from {get_args(Format)} and {get_args(Precision)}")
    if keras.backend.backend() != "tensorflow":
        raise UsageError("export runs on TensorFlow; set KERAS_BACKEND=tensorflow")
    if format != _FILES.get(output.suffix.lower(), "saved_model"):
        raise UsageError(
            f"{output}: is no name for the format {format}; a TFLite file's name must end in "
            ".tflite, an ONNX file's in .onnx, and a SavedModel's in neither"
        )
    if format != "tflite" and precision != "float32":
        kind = "an ONNX file" if format == "onnx" else "a SavedModel"
        raise UsageError(f"{output}: {kind} is float32; for {precision}, name a .tflite file")
    if format == "onnx":
        require_onnx(f"{output}: this export", "tf2onnx", "onnxruntime")
    if precision == "int8" and not has_data:
        raise UsageError("int8 needs pictures to calibrate on: add --calibrate DATA")
    if output.is_dir():
        ours = {"saved_model.pb", "fingerprint.pb", "variables", "assets", CARD_FILE.parts[0]}
        held = {path.name for path in output.iterdir()} - {"manifest.json", "manifest.sig"}
        in_the_way = bool(held) and not (held <= ours and (output / CARD_FILE).is_file())
    else:
        ours_already = (
            format != "saved_model"
            and output.is_file()
            and CARD_METADATA.encode() in output.read_bytes()
        )
        in_the_way = output.exists() and not ours_already
    if in_the_way:
        raise UsageError(f"{output}: holds something other than an export; choose another path")
