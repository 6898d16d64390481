"""From a taught set to a small int8 model. Its functions load Keras."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib.figure import Figure

from keras_water.arrays import Array, StrPath
from keras_water.card import ModelCard
from keras_water.data.opening import open_dataset
from keras_water.errors import UsageError
from keras_water.files.figures import picture_grid
from keras_water.files.photos import read_photo
from keras_water.models.loading import load
from keras_water.runtime.drawing import overlay
from keras_water.runtime.preprocess import resize, within
from keras_water.runtime.presets import VIDEO_MODEL
from keras_water.training.settings import TrainingSettings

_SHOWN, _SHOWN_SHARE, _SHOWN_SIDE = 6, 5, 640
_TRAINING_SHARE = 0.9  # of the time


@dataclass(frozen=True)
class Distilled:
    """A model that was made from a lesson.

    Attributes:
        path: Its `.tflite` file.
        start: The preset that it was fine-tuned from.
        examples: For each picture that it did not learn from, the overlays before and after.
    """

    path: Path
    start: str
    examples: dict[str, tuple[Array, Array]] = field(repr=False)

    def figure(self) -> Figure:
        """The examples, each before and after."""
        return picture_grid(
            [
                [(f"{name[-30:]}: {self.start}", before), ("your model", after)]
                for name, (before, after) in self.examples.items()
            ],
            5,
        )


def distil(
    root: Path,
    untouched: Sequence[str],
    teacher: ModelCard,
    output: StrPath | None,
    steps: int,
    progress: Callable[[float, str], object],
) -> Distilled:
    """Trains on the set, less a few `untouched` pictures, or else a few of any kind."""
    import keras

    from keras_water.export.exporter import check_request, export_model
    from keras_water.training.own import Own
    from keras_water.training.trainer import train_on_splits

    dataset = open_dataset(root)
    if len(dataset.pairs) < 2:
        raise UsageError(f"{root}: a model needs at least two pictures; add some")
    free = (root / f"model-{number}.tflite" for number in count(1))
    path = Path(output) if output else next(path for path in free if not path.exists())
    check_request(path, "tflite", "int8", has_data=True)
    pairs = {pair.image.name: pair for pair in dataset.pairs}
    spare = [pairs[name] for name in untouched if name in pairs] or dataset.pairs[-1:]
    wanted = max(1, min(_SHOWN, len(pairs) // _SHOWN_SHARE))
    held = spare[:: -(-len(spare) // wanted)]
    learnt = [pair for pair in dataset.pairs if pair not in held]
    dataset = replace(dataset, splits={"train": learnt, "val": held})

    start = "satellite" if teacher.fit == "tile" else VIDEO_MODEL
    settings = TrainingSettings(
        model=start, epochs=1, steps_per_epoch=steps, learning_rate=1e-3, keep="last"
    )
    preset = load(start)
    if teacher.fit == "tile":  # small tiles train quickly, but would be mostly margin in use
        settings = replace(settings, size=(256, 256))
    told = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda step, logs: progress(_TRAINING_SHARE * step / steps, "training")
    )
    progress(0, "reading the pictures")
    with TemporaryDirectory() as folder:
        run = train_on_splits([dataset], Path(folder), settings, Own(callbacks=[told]))
        progress(_TRAINING_SHARE, "exporting")
        export_model(run.model, path, precision="int8", calibrate=dataset, size=preset.card.size)

    models, examples = (preset, load(path)), {}
    for pair in held:
        pixels = read_photo(pair.image)[0]
        small = resize(pixels, within(pixels.shape, _SHOWN_SIDE))
        before, after = (
            overlay(
                small, resize(model.probability(pixels), small.shape[:2]) > model.card.threshold
            )
            for model in models
        )
        examples[pair.image.name] = before, after
    progress(1, "done")
    return Distilled(path, start, examples)
