"""The trainer's samples as a `tf.data.Dataset`, for a user's own `fit`."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_water.arrays import Array, Size
from keras_water.augmentation import Augmentation
from keras_water.card import Fit, ModelCard
from keras_water.data.classes import parse_classes
from keras_water.data.dataset import ACCEPT_SOME, SPLITS, Dataset, Source
from keras_water.data.preparation import with_splits
from keras_water.data.samples import read_samples
from keras_water.errors import InputError, UsageError
from keras_water.fields import suggestion
from keras_water.layers import RandomAugmentation
from keras_water.losses.targets import as_labels
from keras_water.models.contract import card_of
from keras_water.training.cache import SampleCache
from keras_water.training.pipeline import prefetched
from keras_water.training.settings import TrainingSettings
from keras_water.training.trainer import checked_sets


def tf_dataset(
    data: Source | Sequence[Source],
    split: str = "train",
    size: Size | None = None,
    batch_size: int = 8,
    *,
    model: keras.Model | None = None,
    fit: Fit | None = None,
    classes: str | Sequence[str] = (),
    augment: bool | Augmentation = False,
    shuffle: bool | None = None,
    seed: int = 0,
) -> Any:
    """One split as a `tf.data.Dataset` of `(pixels, labels)`, checked and cut as `train` does.

    Pixels are float32 (N, H, W, bands), and are not normalised, since our models do that. Labels
    are float32 (N, H, W, 1), as `kw.losses` and `kw.metrics` take them: 255 is ignored.

    Args:
        data: One or several labelled sets: folders, "tfds:NAME", or results of `open_dataset`.
        split: "train", "val" or "test". A set without splits gets those that `train` would draw.
        size: Height and width; by default 256x256.
        batch_size: The samples in a batch. The last may have fewer.
        model: A model whose card gives the size, fit, bands and classes, in place of those here.
        fit: "resize" or "tile"; by default "tile" for rasters and "resize" for photos.
        classes: The classes to tell apart.
        augment: True for the trainer's usual augmentation, or an `Augmentation`.
        shuffle: Whether each pass has a new order; by default only for "train".
        seed: Seeds the splits, the order and the augmentation.

    Example:
        >>> model.fit(kw.tf_dataset("my_river", "train", size=(256, 256), batch_size=8))
    """
    if split not in SPLITS:
        raise UsageError(f"unknown split '{split}'; {suggestion(split, SPLITS)}")
    card = None if model is None else card_of(model)
    if card and (size or fit or classes):
        raise UsageError("the model's card gives size, fit and classes; leave them out")
    given: dict[str, Any] = {"size": size, "fit": fit, "batch_size": batch_size, "seed": seed}
    given |= {"classes": card.classes if card else classes}
    given |= {"augmentation": None if isinstance(augment, bool) else augment}
    settings = TrainingSettings().changed(given)

    sets = checked_sets(data, settings)
    datasets = [checked.dataset.without_drafts() for checked in sets]
    if split != "test" or not all(split in dataset.splits for dataset in datasets):
        datasets = with_splits(sets, seed, settings.shares, card.splits if card else None)
    card = card or _card_for(datasets, settings)
    held = {d.name: d.for_card(card).splits.get(split, []) for d in datasets}
    if split != "train" and any(pair.is_draft for pairs in held.values() for pair in pairs):
        raise InputError(f"{', '.join(held)}: has only drafts for a {split} split; {ACCEPT_SOME}")
    cut = {name: read_samples(name, pairs, card, split != "train") for name, pairs in held.items()}
    samples = SampleCache(cut, Path(tempfile.gettempdir()))
    if not len(samples):
        raise InputError(f"{', '.join(held)}: no labelled picture is in a {split} split")
    return _batches(
        samples, card, settings, split == "train" if shuffle is None else shuffle, augment
    )


def _card_for(datasets: Sequence[Dataset], settings: TrainingSettings) -> ModelCard:
    first, rasters = datasets[0], any(pair.scene for data in datasets for pair in data.pairs)
    classes = tuple(parse_classes(settings.classes)) or first.classes
    card = ModelCard(bands=first.bands, values=first.values, classes=classes)
    fit = settings.fit or ("tile" if rasters else "resize")
    return replace(card, size=settings.size or card.size, fit=fit)


def _batches(
    samples: SampleCache,
    card: ModelCard,
    settings: TrainingSettings,
    shuffle: bool,
    augment: object,
) -> Any:
    import tensorflow as tf

    layer = RandomAugmentation(
        settings.augmentation_for(card.fit), card.bands, card.values, card.classes, settings.seed
    )

    def finished(pixels: Any, target: Any) -> tuple[Any, Any]:
        labels = as_labels(keras.ops.cast(target, "float32") / 255, card)
        return layer(keras.ops.cast(pixels, "float32"), labels, training=bool(augment))

    def outside(numbers: Array) -> list[Array]:
        return [np.asarray(part) for part in finished(*samples.read(numbers))]

    def fetch(numbers: Any) -> tuple[Any, ...]:
        inside = keras.backend.backend() == "tensorflow"  # else Keras's ops cannot join the graph
        kinds = [samples.record[name] for name in samples.record.names or ()]
        types = [kind.base if inside else tf.float32 for kind in kinds]
        pixels, second = tf.numpy_function(samples.read if inside else outside, [numbers], types)
        pixels.set_shape((None, *kinds[0].shape))
        second.set_shape((None, *(kinds[1].shape if inside else (*card.size, 1))))
        return finished(pixels, second) if inside else (pixels, second)

    order = tf.data.Dataset.range(len(samples))
    order = order.shuffle(len(samples), settings.seed) if shuffle else order
    return prefetched(order.batch(settings.batch_size).map(fetch))
