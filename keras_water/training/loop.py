"""The loop over epochs: train, validate, keep the best model, write a checkpoint."""

import math
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import keras
from keras import ops

from keras_water.data.composer import Composer
from keras_water.errors import ModelError
from keras_water.models.contract import card_of
from keras_water.models.storage import save_keras
from keras_water.progress import progress_bar, say
from keras_water.training.cache import SampleCache
from keras_water.training.callbacks import Audience
from keras_water.training.checkpoint import Checkpoint
from keras_water.training.devices import choose_hardware, device_scope
from keras_water.training.distil import Teacher
from keras_water.training.learner import make_learner, trained_part, training_copy
from keras_water.training.norms import steady_norms
from keras_water.training.own import Own
from keras_water.training.pipeline import epoch_batches, steps_per_epoch
from keras_water.training.schedules import plateau_rate
from keras_water.training.settings import TrainingSettings
from keras_water.training.validation import validate

MODEL_FILE, CHECKPOINT_FILE = "model.keras", "checkpoint.npz"


def run_epochs(
    model: keras.Model,
    samples: tuple[SampleCache, SampleCache],
    settings: TrainingSettings,
    state: Checkpoint,
    folder: Path,
    teacher: Teacher | None,
    composer: Composer | None,
    own: Own,
    scored: bool,
) -> Iterator[dict[str, Any]]:
    """Trains on from `state` with (training, validation) samples. Yields each epoch's row."""
    training, validation = samples
    hardware = choose_hardware(settings)
    if settings.batch_size % len(hardware.devices):
        raise ModelError(f"batch_size must be a multiple of the {len(hardware.devices)} devices")
    steps = steps_per_epoch(training, settings)
    say(
        f"{len(training)} training samples, {steps} steps an epoch, on "
        f"{', '.join(hardware.devices)} in {hardware.policy}{' with XLA' * hardware.xla}"
    )
    part, spread = trained_part(model, settings), device_scope(hardware)
    part.jit_compile = hardware.xla
    with spread():
        copy, worker = training_copy(model, settings, hardware, teacher.hints if teacher else 0)
        live = teacher.live(hardware.policy) if teacher and settings.live else None
    learning = trained_part(copy, settings)
    steady_norms(worker, steps)
    if state.weights:
        worker.set_weights(state.weights)

    thaw = round(settings.frozen_share * settings.epochs)
    audience = Audience(own.callbacks, copy, settings, steps, folder)
    shared = not set(map(id, model.weights)).isdisjoint(map(id, copy.weights))
    learner = saving = None
    with ThreadPoolExecutor(1) as saver:  # an epoch is written while the next one trains
        for epoch in range(len(state.history), settings.epochs):
            started = time.perf_counter()
            with spread():
                if learner is None or epoch == thaw:
                    span = (0 if epoch < thaw else thaw * steps, settings.epochs * steps)
                    learner = make_learner(
                        worker, settings, hardware, span, epoch < thaw, live, own.loss
                    )
                    if settings.schedule == "constant" and state.history:  # a callback may set it
                        learner.optimizer.learning_rate = state.history[-1]["learning_rate"]
                    if state.optimizer and epoch != thaw:
                        learner.optimizer.set_weights(state.optimizer)
                if settings.schedule == "plateau":
                    losses = [row["val_loss"] for row in state.history]
                    learner.optimizer.learning_rate = plateau_rate(settings.peak_rate, losses)
                audience.begin_epoch(epoch, learner.optimizer)
                rate = float(ops.convert_to_numpy(learner.optimizer.learning_rate))
                batches = epoch_batches(training, settings, epoch, composer)
                title = f"epoch {epoch + 1}/{settings.epochs}"
                loss = _fit(learner, batches, steps, title, audience.relays())
            if saving:
                saving.result()
            if not math.isfinite(loss):
                raise ModelError(f"the loss is {loss} in epoch {epoch + 1}; lower learning_rate")

            part.set_weights(learning.get_weights())
            row = {"epoch": epoch + 1, "learning_rate": rate, "loss": loss}
            audience.begin_validation()
            row |= validate(part, validation, settings, own.loss, scored)
            row["seconds"] = time.perf_counter() - started
            audience.end_epoch(row)
            state.weights = worker.get_weights()
            state.optimizer = [ops.convert_to_numpy(value) for value in learner.optimizer.variables]
            state.history.append(row)
            state.stopped_of = settings.epochs if copy.stop_training else None
            saving = saver.submit(_save, model, state, folder, settings.keep)
            if shared:  # a layer that could not be copied must hold still while it is written
                saving.result()
            yield row
            if is_over(model, state, settings):
                break
        if saving:
            saving.result()
    if audience.end(state.history[-1]):
        part.set_weights(learning.get_weights())
        save_keras(model, folder / MODEL_FILE)


def is_over(model: keras.Model, state: Checkpoint, settings: TrainingSettings) -> bool:
    """Whether the run has had its epochs, has lost patience, or was ended by a callback."""
    if len(state.history) >= settings.epochs or state.stopped_of == settings.epochs:
        return True
    merits = _merits(model, state)
    waited = len(merits) - 1 - merits.index(max(merits)) if merits else 0
    return waited >= (settings.patience or math.inf)


def _merits(model: keras.Model, state: Checkpoint) -> list[float]:
    # Water's mIoU says nothing of the other classes or of a dry set, and the loss covers them all.
    mious = [v for row in state.history for key, v in row.items() if key.startswith("val_miou")]
    by_loss = card_of(model).classes or None in mious
    return [-row["val_loss"] if by_loss else row["val_miou"] for row in state.history]


def _save(model: keras.Model, state: Checkpoint, folder: Path, keep: str) -> None:
    merits = _merits(model, state)
    if keep == "last" or merits[-1] >= max(merits):
        save_keras(model, folder / MODEL_FILE)
    state.save(folder / CHECKPOINT_FILE)


def _fit(learner: keras.Model, batches: Any, steps: int, title: str, more: list[Any]) -> float:
    with progress_bar(title, steps) as advance:
        tick = keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: advance())
        tick.async_safe = True  # or Keras waits for each step's loss before it starts the next
        fitted = learner.fit(
            batches, steps_per_epoch=steps, shuffle=False, verbose=0, callbacks=[tick, *more]
        )
    return float(fitted.history["loss"][0])
