"""`keras-water train`."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import keras_water as kw
from keras_water.cli import options
from keras_water.cli.console import print_table
from keras_water.cli.signed import signed
from keras_water.errors import UsageError

if TYPE_CHECKING:
    from keras_water.data.dataset import Dataset
    from keras_water.training.settings import TrainingSettings
    from keras_water.training.trainer import Run

LearningRate = Annotated[float | None, Option(help="The peak of the learning rate's schedule.")]
Patience = Annotated[
    int | None, Option(min=1, help="Stop after this many epochs without a better one.")
]
TensorBoard = Annotated[
    bool | None, Option("--tensorboard", help="Log each epoch to the run's folder tensorboard.")
]


def train(
    data: options.Data,
    output: options.Output,
    arch: Annotated[str | None, Option(help="Train this architecture from scratch.")] = None,
    model: Annotated[str | None, Option(help="Fine-tune this preset or .keras file.")] = None,
    config: options.Config = None,
    epochs: options.Epochs = None,
    batch_size: options.BatchSize = None,
    learning_rate: LearningRate = None,
    patience: Patience = None,
    tensorboard: TensorBoard = None,
    size: options.InputSize = None,
    seed: options.Seed = None,
    folds: options.Folds = None,
    pretrained: options.Pretrained = None,
    encoder: Annotated[
        str | None,
        Option(metavar="DIR", help="As --pretrained, from a folder's model.safetensors."),
    ] = None,
    teacher: Annotated[str | None, Option(help="Also learn from this model's outputs.")] = None,
    unlabelled: Annotated[
        str | None, Option(metavar="DIR", help="Photos, videos or scenes for the teacher to label.")
    ] = None,
    outlines: Annotated[
        str | None, Option(metavar="DIR", help="Masks of real water, to compose samples from.")
    ] = None,
    spectra: Annotated[
        str | None, Option(metavar="CSV", help="Spectra of water, snow and cloud, likewise.")
    ] = None,
    option: options.Options = None,
    fit: Annotated[
        str | None, Option(help="'resize' for a camera's view, 'tile' for one from above.")
    ] = None,
    water: options.Water = None,
    ignore: options.Ignore = None,
    classes: options.Classes = None,
    bands: options.Bands = None,
    scale: options.Scale = None,
    offset: options.Offset = None,
    sign: options.Sign = None,
) -> None:
    """Train a model, or fine-tune one. Repeat the command to resume a stopped run."""
    if arch and model:
        raise UsageError("give --arch or --model, not both")
    if encoder and not Path(encoder).is_dir():
        raise UsageError(
            f"--encoder {encoder}: not a folder of weights; to choose an encoder, write "
            f"--option encoder={encoder}"
        )
    settings = settings_from(
        config,
        size,
        option,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        patience=patience,
        tensorboard=tensorboard,
        seed=seed,
        pretrained=encoder or pretrained,
        teacher=teacher,
        unlabelled=unlabelled,
        fit=fit,
        classes=classes,
    )
    if ingredients := options.given(outlines=outlines, spectra=spectra):
        known = asdict(settings.composition) if settings.composition else {}
        if len({"outlines", "spectra"} & (known | ingredients).keys()) < 2:
            raise UsageError("composed samples need both --outlines DIR and --spectra FILE")
        settings = settings.changed({"composition": known | ingredients})
    if arch or model:
        settings = replace(settings, architecture=arch, model=model)
    settings.check_start()
    scenes = kw.SceneOptions(bands, scale, offset)
    sets = [kw.open_dataset(d, water, ignore, scenes, settings.classes) for d in data]
    with signed(output, sign, files_of(sets), settings.model, asdict(settings)):
        if folds:
            print_table(kw.cross_validate(sets, output, settings, folds=folds))
        else:
            print_run(kw.train(sets, output, settings))


def settings_from(
    config: Path | None, size: str | None, switches: list[str] | None, **flags: Any
) -> "TrainingSettings":
    """The config file's settings, with the flags that were given on top."""
    from keras_water.training.settings import TrainingSettings, read_settings

    settings = read_settings(config) if config else TrainingSettings()
    switched = settings.options | options.parse_options(switches)
    return settings.changed(options.given(size=options.parse_size(size), options=switched, **flags))


def files_of(sets: Sequence["Dataset"]) -> list[Path]:
    """Every picture and label file of these sets."""
    return [path for data in sets for pair in data.pairs for path in (pair.image, pair.mask)]


def print_run(run: "Run") -> None:
    """Prints a run's scores, and where its model is."""
    keys = ("pairs", "water_iou", "miou", "precision", "recall")
    rows = [
        {"split": name, **{k: row[k] for k in keys}}
        | {f"{kind}_iou": iou for kind, iou in row.get("class_iou", {}).items()}
        for name, row in run.scores.items()
    ]
    if rows:
        print_table(rows)
    print(f"wrote {run.model_path}")
