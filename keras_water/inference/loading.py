"""From whatever names a model to a Segmenter."""

import os
from pathlib import Path
from typing import Any

from keras_water.arrays import StrPath
from keras_water.errors import UsageError
from keras_water.extras import require_keras
from keras_water.inference.indices import INDICES, IndexRuntime, index_card
from keras_water.inference.presets import PRESETS, preset_file
from keras_water.inference.segmenter import Segmenter
from keras_water.parallel import thread_count
from keras_water.records import suggestion


def model_path(model: StrPath, preset_suffix: str = ".tflite") -> Path:
    """The file or folder behind a preset's name, a training run's folder or a path."""
    if isinstance(model, str) and model in PRESETS:
        packed = preset_file(model, preset_suffix)
        return packed if packed.exists() else preset_file(model, ".safetensors")
    path = Path(model)
    if not path.exists():
        raise UsageError(
            f"{model}: no such model file or preset; {suggestion(str(model), [*PRESETS, *INDICES])}"
        )
    return path / "model.keras" if (path / "model.keras").is_file() else path


def load(
    model: Any = "camera", threads: int | None = None, delegate: StrPath | None = None
) -> Segmenter:
    """Opens a model for prediction.

    Args:
        model: A preset, an index, a `.tflite` or `.keras` file, a SavedModel, or a Keras model.
        threads: How many to use; by default one for each core, up to eight.
        delegate: The shared library of a LiteRT delegate, for a `.tflite` model.
    """
    if isinstance(model, Segmenter):
        return model
    threads = thread_count(threads)
    if isinstance(model, str) and model in INDICES:
        return Segmenter(index_card(model), IndexRuntime(INDICES[model]), threads)
    path = model_path(model) if isinstance(model, str | os.PathLike) else None
    runtime: Any
    if path and path.suffix.lower() == ".tflite":
        from keras_water.inference.litert import LiteRuntime

        runtime = LiteRuntime(path, Path(delegate) if delegate else None)
        return Segmenter(runtime.card, runtime, threads, path)
    if delegate:
        raise UsageError(f"{model}: a delegate runs .tflite files only; export one first")
    require_keras(f"{model}: this kind of model")
    if path and path.is_dir():
        from keras_water.export.saved_model import SavedModelRuntime

        runtime = SavedModelRuntime(path)
    else:
        from keras_water.models.runtime import KerasRuntime
        from keras_water.models.storage import load_keras

        runtime = KerasRuntime(load_keras(path or model))
    return Segmenter(runtime.card, runtime, threads, path)
