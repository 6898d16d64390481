"""Scores a model on labelled pictures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from keras_water.analysis.conditions import CONDITIONS, under_condition
from keras_water.analysis.drawing import displayable, error_map, overlay
from keras_water.analysis.scores import Tally, confusion_scores, percent
from keras_water.analysis.waterline import waterline_errors
from keras_water.arrays import LAND, WATER, Array, StrPath
from keras_water.data.dataset import Dataset, Source, open_dataset
from keras_water.data.pair import Pair
from keras_water.data.record import with_recorded_splits
from keras_water.errors import InputError, UsageError
from keras_water.inference.indices import is_index
from keras_water.inference.loading import load
from keras_water.inference.methods import default_for_set
from keras_water.inference.preprocess import resize
from keras_water.inference.segmenter import Segmenter
from keras_water.media.atomic import write_json
from keras_water.media.tables import write_csv
from keras_water.parallel import ordered_map
from keras_water.progress import progress_bar, say

_CONSTANT_GRID = (128, 128)
_WORST_CASES = 6
_PANEL_SIDE = 480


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
    worker, threshold = segmenter.shared_by(len(pairs)), segmenter.card.threshold

    def score(numbered: tuple[int, Pair]) -> tuple[Tally, Array, Array] | str:
        number, pair = numbered
        try:
            pixels, labels = pair.read()
        except InputError as error:
            return str(error)
        try:
            probability = worker.probability(change(pixels, number) if change else pixels)
        except InputError as error:
            return f"{pair.image}: {error}"
        from_the_side = segmenter.card.fit == "resize"
        errors = waterline_errors(labels, probability > threshold) if from_the_side else np.empty(0)
        return Tally.of(labels, probability, threshold), _class_map(labels), errors

    total, dry, classes = Tally(), Tally(), np.zeros((*_CONSTANT_GRID, 2))
    pictures, failed, line_error, columns = [], [], 0.0, 0
    with progress_bar("scoring", len(pairs)) as advance:
        results = ordered_map(score, enumerate(pairs), segmenter.threads)
        for pair, result in zip(pairs, results, strict=True):
            advance()
            if isinstance(result, str):
                failed.append(result)
                continue
            tally, class_map, errors = result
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
    return Evaluation(scores, sorted(pictures, key=lambda row: -row["wrong_percent"]), failed)


def _class_map(labels: Array) -> Array:
    """How many land and water pixels fall in each cell of a coarse grid over the picture."""
    coarse = cv2.resize(labels, _CONSTANT_GRID, interpolation=cv2.INTER_NEAREST_EXACT)
    return np.dstack([coarse == LAND, coarse == WATER]) * (labels.size / coarse.size)


def _constant_mask_scores(classes: Array) -> dict[str, float | None]:
    """The scores of calling water wherever most of these labels do, without a look at any photo."""
    water = classes[..., 1] > classes[..., 0]
    return confusion_scores(
        np.column_stack([classes[~water].sum(axis=0), classes[water].sum(axis=0)])
    )


def panel_sized(pair: Pair, pixels: Array, *masks: Array) -> list[Array]:
    """A pair's picture in RGB, and masks of it, small enough for a figure."""
    scale = min(1.0, _PANEL_SIDE / max(pixels.shape[:2]))
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    small = [
        cv2.resize(mask.view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        for mask in masks
    ]
    picture = displayable(resize(pixels, (height, width)), pair.bands)
    return [picture, *(new.view(old.dtype) for new, old in zip(small, masks, strict=True))]


def case_panels(segmenter: Segmenter, pair: Pair) -> list[tuple[str, Array]]:
    """One row of a figure: the picture, the prediction and its errors."""
    pixels, labels = pair.read()
    mask = segmenter.probability(pixels) > segmenter.card.threshold
    picture, labels, mask = panel_sized(pair, pixels, labels, mask)
    return [
        (pair.name[-44:], picture),
        ("prediction", overlay(picture, mask)),
        ("green: false water; blue: missed", error_map(picture, labels, mask)),
    ]


def _held_out(dataset: Dataset, split: str | None) -> tuple[str, list[Pair]]:
    if split is None and "test" in dataset.splits:
        split = "test"
    if split in (None, "all"):
        return "all", dataset.pairs
    if split not in dataset.splits:
        raise UsageError(f"{dataset.name} has no split '{split}', only {', '.join(dataset.splits)}")
    return split, dataset.splits[split]


def evaluate(
    data: Source,
    model: Any = None,
    output: StrPath | None = None,
    *,
    split: str | None = None,
    conditions: bool = False,
    threads: int | None = None,
) -> Evaluation:
    """Scores a model on a labelled set.

    Args:
        data: A folder, "tfds:NAME", or the result of `open_dataset`.
        model: Anything that `load` takes; by default the preset for the set's bands.
        output: A folder for the scores and for error maps of the worst cases.
        split: By default the test split (the set's, or the model's own), and else every pair.
        conditions: Also scores the pictures under simulated low light, glare, rain and fog.
        threads: How many to use.
    """
    opened = open_dataset(data)
    segmenter = load(model or default_for_set(opened), threads)
    dataset = with_recorded_splits(opened, segmenter.path)
    if split is None and dataset is not opened and "test" not in dataset.splits:
        split = "val" if "val" in dataset.splits else None
        say("the model's run held out no test pictures of this set, so these scores flatter it")
    split, pairs = _held_out(dataset, split)
    chosen = Dataset(dataset.name, {split: pairs})
    pairs = chosen.for_card(segmenter.card, not is_index(segmenter.card)).pairs
    if conditions and segmenter.card.values != "8bit":
        raise UsageError("conditions are simulated on 8-bit pictures only")
    result = score_pairs(segmenter, pairs)
    result.failed += [
        problem.detail for problem in dataset.problems if problem.kind == "unreadable"
    ]
    if orphans := sum(problem.kind.startswith("orphan") for problem in dataset.problems):
        say(f"{orphans} files have no partner and were left out; `keras-water inspect` names them")
    result.scores = {"model": segmenter.card.name, "split": split, **result.scores}
    result.scores["worst"] = result.pictures[:_WORST_CASES]
    if conditions:
        changed = {
            name: score_pairs(segmenter, pairs, under_condition(name)) for name in CONDITIONS
        }
        result.scores["conditions"] = {
            name: {key: scored.scores[key] for key in ("water_iou", "miou", "boundary_f")}
            for name, scored in changed.items()
        }
    if output is not None:
        from keras_water.analysis.plots import picture_grid, save_figure

        by_name = {pair.name: pair for pair in pairs}
        rows = [case_panels(segmenter, by_name[row["name"]]) for row in result.scores["worst"]]
        save_figure(picture_grid(rows), Path(output, "worst_cases.png"))
        write_csv(Path(output, "pictures.csv"), result.pictures)
        write_json(Path(output, "evaluation.json"), result.scores)
    return result
