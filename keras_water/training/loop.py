"""The loop over epochs: train, validate, keep the best model, write a checkpoint."""

import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_water.analysis.scores import Tally, mean_of_defined
from keras_water.errors import ModelError
from keras_water.models.contract import card_of
from keras_water.models.storage import save_keras
from keras_water.progress import progress_bar, say
from keras_water.training.checkpoint import Checkpoint
from keras_water.training.devices import choose_hardware, device_scope
from keras_water.training.learner import make_learner, trained_part, training_copy
from keras_water.training.losses import segmentation_loss
from keras_water.training.pipeline import epoch_batches, steps_per_epoch
from keras_water.training.samples import SampleCache, target_labels
from keras_water.training.schedules import plateau_rate
from keras_water.training.settings import TrainingSettings

MODEL_FILE, CHECKPOINT_FILE = "model.keras", "checkpoint.npz"


def run_epochs(
    model: keras.Model,
    samples: tuple[SampleCache, SampleCache],
    settings: TrainingSettings,
    state: Checkpoint,
    folder: Path,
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
    hints = training.record[2].shape[-1] if settings.feature_weight else 0
    with spread():
        copy, worker = training_copy(model, settings, hardware, hints)
    if state.weights:
        worker.set_weights(state.weights)

    thaw = round(settings.frozen_share * settings.epochs)
    learner = None
    for epoch in range(len(state.history), settings.epochs):
        started = time.perf_counter()
        with spread():
            if learner is None or epoch == thaw:
                span = (0 if epoch < thaw else thaw * steps, settings.epochs * steps)
                learner = make_learner(worker, settings, hardware, span, frozen=epoch < thaw)
                if state.optimizer and epoch != thaw:
                    learner.optimizer.set_weights(state.optimizer)
            if settings.schedule == "plateau":
                losses = [row["val_loss"] for row in state.history]
                learner.optimizer.learning_rate = plateau_rate(settings.peak_rate, losses)
            rate = float(ops.convert_to_numpy(learner.optimizer.learning_rate))
            batches = epoch_batches(training, settings, epoch)
            loss = _fit(learner, batches, steps, f"epoch {epoch + 1}/{settings.epochs}")
        if not math.isfinite(loss):
            raise ModelError(f"the loss is {loss} in epoch {epoch + 1}; lower learning_rate")

        state.weights = worker.get_weights()
        state.optimizer = [ops.convert_to_numpy(value) for value in learner.optimizer.variables]
        part.set_weights(copy.get_weights())
        row = {"epoch": epoch + 1, "learning_rate": rate, "loss": loss}
        row |= _validate(part, validation, settings)
        row["seconds"] = time.perf_counter() - started
        if all(row["val_miou"] >= earlier["val_miou"] for earlier in state.history):
            save_keras(model, folder / MODEL_FILE)
        state.history.append(row)
        state.save(folder / CHECKPOINT_FILE)
        yield row


def _fit(learner: keras.Model, batches: Any, steps: int, title: str) -> float:
    with progress_bar(title, steps) as advance:
        tick = keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: advance())
        fitted = learner.fit(
            batches, steps_per_epoch=steps, shuffle=False, verbose=0, callbacks=[tick]
        )
    return float(fitted.history["loss"][0])


def _validate(
    model: keras.Model, samples: SampleCache, settings: TrainingSettings
) -> dict[str, Any]:
    """Scores each set by itself and averages them, so that a large set cannot hide a small one."""
    threshold, size = card_of(model).threshold, settings.batch_size
    by_set = {}
    for name, numbers in samples.sets.items():
        tally, losses = Tally(), []
        for start in range(0, len(numbers), size):
            chosen = numbers[start : start + size]
            # A short last batch is filled up, since a new shape would be compiled again.
            pixels, targets, *features = samples.read(np.resize(chosen, size))
            inputs = [part.astype(np.float32) for part in (pixels, *features)]
            logits = model.predict_on_batch(inputs if features else inputs[0])[: len(chosen)]
            targets = targets[: len(chosen)]
            loss = segmentation_loss(logits, targets / np.float32(255), settings.dice_weight)
            losses += [float(loss)] * len(chosen)
            probabilities = ops.convert_to_numpy(ops.sigmoid(logits[..., 0]))
            for probability, target in zip(np.nan_to_num(probabilities), targets, strict=True):
                tally += Tally.of(target_labels(target), probability, threshold)
        by_set[name] = {"loss": float(np.mean(losses)), **tally.scores()}
    keys = next(iter(by_set.values()))
    row = {f"val_{key}": mean_of_defined(*(s[key] for s in by_set.values())) for key in keys}
    if len(by_set) > 1:
        row |= {f"val_water_iou/{name}": scores["water_iou"] for name, scores in by_set.items()}
    return row
