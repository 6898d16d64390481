"""`--sign` for any command that loads a Keras model or works on whole sets."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any


def signed(
    folder: Path,
    key: Path | None,
    own: Sequence[str],
    inputs: Iterable[Path],
    model: str | None,
    settings: Mapping[str, Any],
    preset_suffix: str = ".safetensors",
) -> AbstractContextManager[Any]:
    """Signs `folder` when the block ends, if there is a key. `own` are its outputs' patterns."""
    if key is None:
        return nullcontext()
    from keras_water.signing.manifest import describe_model
    from keras_water.signing.session import Provenance, signing

    models = [describe_model(model, preset_suffix)] if model else []
    return signing(folder, key, own, Provenance(list(inputs), models, settings))
