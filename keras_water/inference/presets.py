"""The models that come with the package."""

from pathlib import Path

PRESETS = {
    "camera": "photos and video from a boat, a bank or a drone",
    "camera-large": "the same, more accurate on unfamiliar scenes and far slower; needs [train]",
    "satellite": "true-colour pictures from straight above",
    "multispectral": "reflectance in blue, green, red and NIR, and SWIR if there is any",
}


def preset_file(name: str, suffix: str) -> Path:
    """A preset's `.tflite` model, `.safetensors` weights or `.json` card."""
    package = Path(__file__).parents[1]
    installed = package / "saved_models"
    folder = installed if installed.is_dir() else package.parent / "saved_models"  # a checkout
    return folder / f"{name}{suffix}"
