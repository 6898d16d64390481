"""Find the water in any picture.

Example:
    >>> import keras_water as kw
    >>> result = kw.load().predict("river.jpg")
    >>> result.mask, result.probability, result.water_fraction
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each name is imported on first use, so that `import keras_water` loads nothing heavy.
_PUBLIC = {
    "Augmentation": "augmentation",
    "Camera": "video.camera",
    "Composition": "data.composition",
    "Frame": "video.frames",
    "Gauge": "video.gauge",
    "Lesson": "teaching.lesson",
    "ModelCard": "card",
    "Prediction": "runtime.segmenter",
    "SceneOptions": "scenes.options",
    "SceneProducts": "scenes.options",
    "Segmenter": "runtime.segmenter",
    "Stroke": "teaching.strokes",
    "TrainingSettings": "training.settings",
    "VideoOptions": "video.options",
    "WaterError": "errors",
    "app": "page.server",
    "attach_card": "models.contract",
    "benchmark": "tasks.benchmark",
    "change": "tasks.change",
    "compare": "training.experiments",
    "create_model": "models.factory",
    "cross_validate": "training.experiments",
    "evaluate": "tasks.evaluate",
    "export_model": "export.exporter",
    "flood": "tasks.flood",
    "generate_dataset": "data.generated",
    "grad_cam": "explain.explanation",
    "inspect": "tasks.inspect",
    "keygen": "signing.keys",
    "label": "tasks.label",
    "laser_scan": "video.camera",
    "list_models": "tasks.models",
    "load": "models.loading",
    "load_keras": "models.storage",
    "open_dataset": "data.opening",
    "predict": "tasks.predict",
    "predict_xarray": "tasks.cubes",
    "sample": "tasks.accuracy",
    "sign": "signing.session",
    "teach": "tasks.teach",
    "tf_dataset": "training.batches",
    "track": "tasks.track",
    "train": "training.trainer",
    "verify": "signing.verification",
}
_KERAS_FOLDERS = ("explain.", "export.", "models.", "training.")
_WITHOUT_KERAS = ("models.loading", "training.settings")
_KERAS_MODULES = ("layers", "losses", "metrics")
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name in _KERAS_MODULES:
        import_module(f"{__name__}.extras").require_keras(f"kw.{name}")
        return import_module(f"{__name__}.{name}")
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if _PUBLIC[name].startswith(_KERAS_FOLDERS) and _PUBLIC[name] not in _WITHOUT_KERAS:
        import_module(f"{__name__}.extras").require_keras(name)
    return getattr(import_module(f"{__name__}.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*__all__, *_KERAS_MODULES])
