"""The one trainer behind the command line, Python and every recipe."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import keras

from keras_water.arrays import StrPath
from keras_water.data.composer import Composer
from keras_water.data.dataset import Dataset, Source, as_sources
from keras_water.data.opening import open_dataset
from keras_water.data.preparation import Checked, check, with_splits
from keras_water.data.record import SPLIT_FILE, write_record
from keras_water.data.samples import read_samples
from keras_water.errors import UsageError
from keras_water.fields import suggestion
from keras_water.files.output import growing_files
from keras_water.files.tables import write_csv
from keras_water.models.contract import card_of
from keras_water.progress import say
from keras_water.training.cache import SampleCache
from keras_water.training.callbacks import record_logs
from keras_water.training.checkpoint import Checkpoint
from keras_water.training.compiling import compilation_cache
from keras_water.training.distil import UNLABELLED, Teacher
from keras_water.training.frozen import caches_features, with_decoder_rate, with_features
from keras_water.training.identity import identity_of
from keras_water.training.lineage import starting_digests
from keras_water.training.loop import CHECKPOINT_FILE, MODEL_FILE, is_over, run_epochs
from keras_water.training.own import Own, planned
from keras_water.training.report import REPORT_FILES, epoch_line, write_report
from keras_water.training.settings import TrainingSettings
from keras_water.training.start import as_stored, starting_model

_FILES = (MODEL_FILE, CHECKPOINT_FILE, SPLIT_FILE, *REPORT_FILES)


@dataclass(frozen=True)
class Run:
    """A finished training run.

    Attributes:
        folder: Where its files are.
        model: The model from the epoch with the best validation mIoU.
        history: One row of losses and validation scores for each epoch.
        scores: That model's scores, under `<set>/<split>`.
    """

    folder: Path
    model: keras.Model
    history: list[dict[str, Any]]
    scores: dict[str, dict[str, Any]]

    @property
    def model_path(self) -> Path:
        """The `.keras` file."""
        return self.folder / MODEL_FILE


def train(
    data: Source | Sequence[Source],
    output: StrPath,
    settings: TrainingSettings | None = None,
    *,
    loss: Any = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    **changes: Any,
) -> Run:
    """Trains a model. Called again with the same arguments, it goes on where it stopped.

    Args:
        data: One or several labelled sets: folders, "tfds:NAME", or results of `open_dataset`.
        output: The run's folder.
        settings: How to train.
        loss: A Keras loss, its name or a function, in place of cross-entropy and Dice.
        callbacks: Keras callbacks, which see the run as one `fit`.
        **changes: Fields of `TrainingSettings` that replace those in `settings`. Here `model` may
            also be any `keras.Model` that gives logits, which ends with the run's weights. And
            `encoder` is short for the option of that name.

    Example:
        >>> run = kw.train("my_river", "runs/river", model="camera", epochs=20)
    """
    settings, own = planned(settings, changes | {"loss": loss, "callbacks": callbacks})
    settings.check_start(own.model is not None)
    sets = checked_sets(data, settings)
    datasets = with_splits(sets, settings.seed, settings.shares, starting_digests(settings, own))
    run = train_on_splits(datasets, Path(output), settings, own)
    own.take(run.model)
    return run


def checked_sets(data: Source | Sequence[Source], settings: TrainingSettings) -> list[Checked]:
    """Opens and checks each set, and gives each a name of its own."""
    sets: list[Checked] = []
    for source in as_sources(data):
        dataset = open_dataset(source, classes=settings.classes)
        if any(other.dataset.name == dataset.name for other in sets):
            dataset = replace(dataset, name=f"{dataset.name}-{len(sets) + 1}")
        sets.append(check(dataset))
    return sets


def train_on_splits(
    datasets: Sequence[Dataset], folder: Path, settings: TrainingSettings, own: Own
) -> Run:
    """Trains on sets that are already checked and split."""
    names = [dataset.name for dataset in datasets] + [UNLABELLED] * bool(settings.unlabelled)
    for name in settings.set_weights.keys() - set(names):
        raise UsageError(f"set_weights names no set '{name}'; {suggestion(name, names)}")
    with growing_files(folder, "train", _FILES, proof=CHECKPOINT_FILE), compilation_cache():
        run = _run(datasets, folder, settings, own)
        record_logs(folder)
    return run


def _run(datasets: Sequence[Dataset], folder: Path, settings: TrainingSettings, own: Own) -> Run:
    identity = identity_of(settings, datasets, own.outline())
    state = Checkpoint.resume(folder / CHECKPOINT_FILE, identity)
    if state.history:
        say(f"resuming {folder} after epoch {len(state.history)}")
    elif (folder / MODEL_FILE).exists() and not (folder / CHECKPOINT_FILE).exists():
        raise UsageError(f"{folder}: already holds a trained model; choose another output folder")
    keras.utils.set_random_seed(settings.seed)
    model = starting_model(settings, datasets, own)
    if state.history and settings.architecture:
        model = as_stored(model, state.weights, folder / MODEL_FILE)
    card = card_of(model)
    datasets = [dataset.for_card(card) for dataset in datasets]
    composer = Composer(settings.composition, card) if settings.composition else None
    write_record(folder, datasets)
    state.save(folder / CHECKPOINT_FILE)  # from here on, the folder is known as this run's

    if not is_over(model, state, settings):
        with ExitStack() as caches:
            plan = with_decoder_rate(model, settings)
            teacher = Teacher(model, settings) if settings.teacher else None
            samples = _cached_samples(model, datasets, settings, teacher, composer, folder, caches)
            live = None if caches_features(model, settings) else composer
            scored = not any(dataset.validates_on_drafts for dataset in datasets)
            for row in run_epochs(model, samples, plan, state, folder, teacher, live, own, scored):
                write_csv(folder / "history.csv", state.history)
                say(epoch_line(row, settings.epochs))
    if len(state.history) < settings.epochs:
        cause, more = ("a callback", "epochs") if state.stopped_of else ("patience", "patience")
        say(f"{cause} ended the run after epoch {len(state.history)}; with more {more} it goes on")
    best, scores = write_report(folder, datasets, state.history, settings, model)
    return Run(folder, best, state.history, scores)


def _cached_samples(
    model: keras.Model,
    datasets: Sequence[Dataset],
    settings: TrainingSettings,
    teacher: Teacher | None,
    composer: Composer | None,
    folder: Path,
    caches: ExitStack,
) -> tuple[SampleCache, SampleCache]:
    """The training and validation samples, with all that is computed only once."""
    frozen = caches_features(model, settings)
    if frozen and settings.feature_weight:
        raise UsageError("feature_weight needs a student whose encoder is trained; set it to 0")

    def kept(cache: SampleCache) -> SampleCache:
        return caches.enter_context(closing(cache))

    def read(split: str) -> SampleCache:
        card, scoring = card_of(model), split == "val"
        sets = {
            d.name: read_samples(d.name, d.splits.get(split, []), card, scoring) for d in datasets
        }
        return kept(SampleCache(sets, folder))

    training, validation = read("train"), read("val")
    if teacher:
        training = kept(teacher.teach(training, folder))
    if frozen:
        training = kept(with_features(model, training, folder, settings, composer))
        validation = kept(with_features(model, validation, folder))
    return training, validation
