"""The scores after each epoch, on the cached validation samples."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np

from keras_water.arrays import Array
from keras_water.data.samples import target_labels
from keras_water.evaluation.scores import Tally, mean_of_defined
from keras_water.models.contract import card_of
from keras_water.models.runtime import probabilities
from keras_water.parallel import ordered_map
from keras_water.runtime.classes import water_in
from keras_water.training.cache import SampleCache
from keras_water.training.objective import objective
from keras_water.training.settings import TrainingSettings


def validate(
    model: keras.Model,
    samples: SampleCache,
    settings: TrainingSettings,
    own_loss: Any = None,
    scored: bool = True,
) -> dict[str, Any]:
    """Scores each set by itself and averages them, so that a large set cannot hide a small one.

    Samples that are not to be `scored` give only the loss.
    """
    card = card_of(model)

    def score(batch: tuple[Array, Array]) -> tuple[list[float], Tally]:
        logits, targets = batch
        loss = objective(logits, targets / np.float32(255), card, settings, own_loss)
        waters = water_in(np.nan_to_num(probabilities(logits)), card)
        tallies = (
            Tally.of(target_labels(target), probability, card.threshold)
            for probability, target in zip(waters, targets, strict=True)
        )
        return [float(loss)] * len(logits), sum(tallies, Tally())

    by_set = {}
    for name, numbers in samples.sets.items():
        batches = _predicted(model, samples, numbers, settings.batch_size)
        losses, tally = [], Tally()
        for more_losses, more in ordered_map(score, batches):
            losses += more_losses
            tally += more
        scores = tally.scores() if scored else dict.fromkeys(tally.scores())
        by_set[name] = {"loss": float(np.mean(losses)), **scores}
    keys = next(iter(by_set.values()))
    row = {f"val_{key}": mean_of_defined(*(s[key] for s in by_set.values())) for key in keys}
    if len(by_set) > 1:
        for key in ("water_iou", "miou"):
            row |= {f"val_{key}/{name}": scores[key] for name, scores in by_set.items()}
    return row


def _predicted(
    model: keras.Model, samples: SampleCache, numbers: range, size: int
) -> Iterator[tuple[Array, Array]]:
    """Yields batches of logits and targets."""
    for start in range(0, len(numbers), size):
        chosen = numbers[start : start + size]
        # A short last batch is filled up, since a new shape would be compiled again.
        pixels, targets, *features = samples.read(np.resize(chosen, size))
        inputs = [part.astype(np.float32) for part in (pixels, *features)]
        logits = model.predict_on_batch(inputs if features else inputs[0])
        yield logits[: len(chosen)], targets[: len(chosen)]
