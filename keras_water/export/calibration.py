"""Pictures on which an export is calibrated and checked. None comes from a test split."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from keras_water.arrays import Array, StrPath
from keras_water.card import ModelCard
from keras_water.data.dataset import Dataset
from keras_water.data.generated import generate_scene
from keras_water.data.opening import open_dataset
from keras_water.data.pair import Pair
from keras_water.data.record import with_recorded_splits
from keras_water.data.samples import cut_samples, target_labels
from keras_water.errors import InputError, NoPairsError
from keras_water.files.folders import visible_files
from keras_water.files.photos import read_photo
from keras_water.files.suffixes import PHOTO_SUFFIXES
from keras_water.runtime.preprocess import pad, prepare

Sample = tuple[Array, Array | None]  # prepared pixels, and their labels if there are any
_CALIBRATION_PICTURES, _CHECK_PICTURES, _GENERATED_PICTURES = 64, 32, 4


def export_samples(
    data: Sequence[StrPath | Dataset], card: ModelCard, model_path: Path | None
) -> tuple[list[Sample], list[Sample]]:
    """Returns samples to calibrate on and to check on; with no data, generated ones to check."""
    random = np.random.default_rng(0)
    if not data:
        scenes = [generate_scene(random, card) for _ in range(_GENERATED_PICTURES)]
        return [], [(prepare(pixels, card), labels) for pixels, labels in scenes]

    calibration: list[Sample] = []
    check: list[Sample] = []
    for source in data:
        fitting, checking = _pictures(source, card, model_path)
        for samples, pictures, count in (
            (calibration, fitting, _CALIBRATION_PICTURES),
            (check, checking, _CHECK_PICTURES),
        ):
            chosen = random.permutation(len(pictures))[: max(1, count // len(data))]
            samples += [s for index in chosen for s in _sample(pictures[index], card, random)]
    return calibration, check


def _pictures(
    source: StrPath | Dataset, card: ModelCard, model_path: Path | None
) -> tuple[Sequence[Pair | Path], Sequence[Pair | Path]]:
    try:
        dataset = with_recorded_splits(
            open_dataset(source, classes=card.classes), model_path, card.splits
        ).for_card(card)
    except NoPairsError:
        photos = [p for p in visible_files(Path(str(source))) if p.suffix.lower() in PHOTO_SUFFIXES]
        if not photos:
            raise
        return photos, photos
    usable = [pair for split, pairs in dataset.splits.items() if split != "test" for pair in pairs]
    if not usable:
        raise InputError(f"{dataset.name}: holds only a test split; calibrate on training pictures")
    return dataset.splits.get("train") or usable, dataset.splits.get("val") or usable


def _sample(picture: Pair | Path, card: ModelCard, random: np.random.Generator) -> list[Sample]:
    """One input from a picture, or none if all of it is ignored."""
    if isinstance(picture, Pair):
        tiles = list(cut_samples(*picture.read(), card, picture.image))
        chosen = random.permutation(len(tiles))[:1]
        return [
            (tiles[index][0], None if picture.is_draft else target_labels(tiles[index][1]))
            for index in chosen
        ]
    pixels = prepare(read_photo(picture)[0], card)
    height, width = card.size
    top, left = (random.integers(max(1, pixels.shape[n] - card.size[n])) for n in (0, 1))
    return [(pad(pixels[top : top + height, left : left + width], card.size), None)]
