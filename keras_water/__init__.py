"""Find the water in any picture.

Example:
    >>> import keras_water as kw
    >>> result = kw.load("camera").predict("river.jpg")
    >>> result.mask, result.probability, result.water_fraction
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each name is imported on first use, so that `import keras_water` loads nothing heavy.
_PUBLIC = {
    "Augmentation": "training.settings",
    "Camera": "analysis.camera",
    "Frame": "media.frames",
    "Gauge": "analysis.gauge",
    "ModelCard": "card",
    "Prediction": "inference.segmenter",
    "SceneOptions": "media.scene_options",
    "SceneProducts": "inference.products",
    "Segmenter": "inference.segmenter",
    "TrainingSettings": "training.settings",
    "VideoOptions": "inference.video_options",
    "WaterError": "errors",
    "attach_card": "models.contract",
    "benchmark": "analysis.benchmark",
    "change": "analysis.change",
    "compare": "training.experiments",
    "create_model": "models.factory",
    "cross_validate": "training.experiments",
    "evaluate": "analysis.evaluation",
    "export_model": "export.exporter",
    "generate_dataset": "data.generated",
    "grad_cam": "explain.explanation",
    "inspect": "data.inspection",
    "keygen": "signing.keys",
    "list_models": "inference.catalogue",
    "load": "inference.loading",
    "load_keras": "models.storage",
    "open_dataset": "data.dataset",
    "predict": "inference.batch",
    "sign": "signing.session",
    "track": "inference.tracking",
    "train": "training.trainer",
    "verify": "signing.verification",
}
_NEED_KERAS = ("explain.", "export.", "models.", "training.")
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if _PUBLIC[name].startswith(_NEED_KERAS) and _PUBLIC[name] != "training.settings":
        import_module(f"{__name__}.extras").require_keras(name)
    return getattr(import_module(f"{__name__}.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
