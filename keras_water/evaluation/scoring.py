"""Scores a model, or another tool's masks, on labelled pictures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from keras_water.arrays import IGNORE, LAND, NAMED, WATER, Array
from keras_water.data.dataset import ACCEPT_SOME
from keras_water.data.other_masks import OtherMasks
from keras_water.data.pair import Pair
from keras_water.errors import InputError
from keras_water.evaluation.scores import (
    Tally,
    class_confusion,
    class_scores,
    confusion_scores,
    percent,
)
from keras_water.parallel import ordered_map
from keras_water.progress import progress_bar
from keras_water.runtime.classes import classes_in, water_in
from keras_water.runtime.preprocess import resize_labels
from keras_water.runtime.segmenter import Segmenter
from keras_water.video.waterline import waterline_errors

_CONSTANT_GRID = (128, 128)
_Scored = tuple[Tally, Array, Array, Any] | str  # what one pair adds to the scores, or its error


@dataclass
class Evaluation:
    """A model's scores on one split.

    Attributes:
        scores: Pooled over all valid pixels; docs/evaluation.md defines each key.
        pictures: Each pair's name, wrong pixels and IoU, the worst first.
        failed: A message for each pair that could not be scored.
    """

    scores: dict[str, Any]
    pictures: list[dict[str, Any]] = field(repr=False)
    failed: list[str]


def score_pairs(
    segmenter: Segmenter,
    pairs: Sequence[Pair],
    change: Callable[[Array, int], Array] | None = None,
) -> Evaluation:
    """Scores these pairs, after `change(pixels, number)` if that is given."""
    worker, card = segmenter.shared_by(len(pairs)), segmenter.card
    threshold = card.threshold

    def score(numbered: tuple[int, Pair]) -> _Scored:
        number, pair = numbered
        try:
            pixels, labels = pair.read(card.other_classes)
        except InputError as error:
            return str(error)
        try:
            output = worker.output(change(pixels, number) if change else pixels)
        except InputError as error:
            return f"{pair.image}: {error}"
        probability, by_class = water_in(output, card), None
        if card.classes:
            by_class = class_confusion(labels, classes_in(output, card), card)
            labels = np.where((labels >= NAMED) & (labels != IGNORE), np.uint8(LAND), labels)
        from_the_side = card.fit == "resize"
        errors = waterline_errors(labels, probability > threshold) if from_the_side else np.empty(0)
        return Tally.of(labels, probability, threshold), _class_map(labels), errors, by_class

    return _pooled(pairs, score, segmenter.threads, card.classes)


def score_masks(masks: OtherMasks, pairs: Sequence[Pair], threads: int) -> Evaluation:
    """Scores the masks that another tool made for these pairs."""

    def score(numbered: tuple[int, Pair]) -> _Scored:
        pair = numbered[1]
        try:
            labels = pair.read()[1]
            mask = masks.read(pair, labels.shape)
        except InputError as error:
            return str(error)
        errors = np.empty(0) if pair.scene else waterline_errors(labels, mask)
        return Tally.of(labels, mask.astype(np.float32)), _class_map(labels), errors, None

    result = _pooled(pairs, score, threads)
    result.scores |= {"auc": None, "mae": None}  # they need probabilities
    return result


def _pooled(
    pairs: Sequence[Pair],
    score: Callable[[tuple[int, Pair]], _Scored],
    threads: int,
    class_names: Sequence[str] = (),
) -> Evaluation:
    if draft := next((pair for pair in pairs if pair.is_draft), None):
        raise InputError(f"{draft.mask}: cannot be scored on; {ACCEPT_SOME}")
    total, dry, classes = Tally(), Tally(), np.zeros((*_CONSTANT_GRID, 2))
    pictures, failed, line_error, columns = [], [], 0.0, 0
    named = np.zeros((len(class_names) + 1, len(class_names)), np.int64)
    with progress_bar("scoring", len(pairs)) as advance:
        results = ordered_map(score, enumerate(pairs), threads)
        for pair, result in zip(pairs, results, strict=True):
            advance()
            if isinstance(result, str):
                failed.append(result)
                continue
            tally, class_map, errors, by_class = result
            named += 0 if by_class is None else by_class
            total, classes = total + tally, classes + class_map
            if not tally.confusion[WATER].any():
                dry += tally
            line_error, columns = line_error + float(errors.sum()), columns + len(errors)
            own = confusion_scores(tally.confusion)
            wrong = 100 - (100 if own["mpa_accuracy"] is None else own["mpa_accuracy"])
            pictures.append(
                {"name": pair.name, "wrong_percent": wrong, "water_iou": own["water_iou"]}
            )
    if not pictures:
        raise InputError(failed[0])
    scores = {
        "pairs": len(pictures),
        **total.scores(),
        "waterline_error_px": line_error / columns if columns else None,
        "dry_false_water": percent(dry.confusion[LAND, WATER], dry.confusion.sum()),
        "confusion_matrix": total.confusion.tolist(),
        "constant_mask": _constant_mask_scores(classes),
    }
    if class_names:
        scores["class_iou"] = class_scores(named, class_names)
    return Evaluation(scores, sorted(pictures, key=lambda row: -row["wrong_percent"]), failed)


def _class_map(labels: Array) -> Array:
    """How many land and water pixels fall in each cell of a coarse grid over the picture."""
    coarse = resize_labels(labels, _CONSTANT_GRID)
    return np.dstack([coarse == LAND, coarse == WATER]) * (labels.size / coarse.size)


def _constant_mask_scores(classes: Array) -> dict[str, float | None]:
    """The scores of calling water wherever most of these labels do, without a look at any photo."""
    water = classes[..., 1] > classes[..., 0]
    return confusion_scores(
        np.column_stack([classes[~water].sum(axis=0), classes[water].sum(axis=0)])
    )
