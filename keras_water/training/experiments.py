"""The papers' experiments, on any data: cross-validation, comparisons and ablations."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
from scipy import stats

from keras_water.arrays import WATER, StrPath
from keras_water.card import SplitDigests
from keras_water.data.dataset import ACCEPT_SOME, Dataset, Source
from keras_water.data.pair import Pair
from keras_water.data.preparation import fold_splits, with_splits
from keras_water.errors import InputError
from keras_water.evaluation.plots import panel_sized
from keras_water.evaluation.scoring import score_pairs
from keras_water.files.atomic import write_json
from keras_water.files.figures import Panel, picture_grid, save_figure
from keras_water.files.output import result_files
from keras_water.files.tables import write_csv
from keras_water.models.cost import count_flops
from keras_water.models.factory import check_options
from keras_water.models.loading import load
from keras_water.models.registry import published_weights
from keras_water.progress import say
from keras_water.runtime.drawing import error_map, overlay
from keras_water.runtime.segmenter import Segmenter
from keras_water.runtime.timing import latencies_ms
from keras_water.training.lineage import starting_digests, unseen_tests
from keras_water.training.own import Own, planned
from keras_water.training.settings import TrainingSettings
from keras_water.training.trainer import checked_sets, train_on_splits

_HEADLINES = ("water_iou", "miou", "mpa_mean_recall", "mpa_accuracy", "mf1", "f1")
_PICTURES = 4
Row = dict[str, Any]
Variants = Mapping[str, Mapping[str, Any]]


def summarise(values: Sequence[float]) -> dict[str, float]:
    """The mean, the sample standard deviation, and Student's 95% interval of the mean."""
    mean, deviation = float(np.mean(values)), float(np.std(values, ddof=1))
    reach = float(stats.t.ppf(0.975, len(values) - 1)) * deviation / len(values) ** 0.5
    return {"mean": mean, "std": deviation, "ci95_low": mean - reach, "ci95_high": mean + reach}


def _tests(datasets: Sequence[Dataset], *records: SplitDigests | None) -> list[Pair]:
    if pairs := [pair for data in datasets for pair in unseen_tests(data, *records)]:
        return pairs
    raise InputError("the starting model has seen every test picture; start from another one")


def cross_validate(
    data: Source | Sequence[Source],
    output: StrPath,
    settings: TrainingSettings | None = None,
    *,
    folds: int = 5,
    **changes: Any,
) -> list[dict[str, Any]]:
    """Stratified k-fold, with a video's frames in one fold. Takes what `train` does.

    Returns:
        A row of scores for each fold, then their mean, deviation and 95% interval.
    """
    settings, own = planned(settings, changes)
    settings.check_start(own.model is not None)
    splits = fold_splits(checked_sets(data, settings), folds, settings.seed)
    rows = _folds(splits, Path(output), settings, own)[0]
    own.take(None)
    return rows


def _folds(
    splits: Sequence[Sequence[Dataset]],
    output: Path,
    settings: TrainingSettings,
    own: Own,
    starts: Sequence[SplitDigests | None] = (),
) -> tuple[list[Row], Segmenter, list[Pair]]:
    """The rows of `folds.csv`, and the last fold's model with the pairs that it was scored on."""
    rows: list[Row] = []
    for number, datasets in enumerate(splits, 1):
        say(f"fold {number} of {len(splits)}")
        segmenter = _trained(datasets, output / f"fold-{number}", settings, own)
        fitted = [data.for_card(segmenter.card) for data in datasets]
        held = _tests(fitted, segmenter.card.splits, *starts)
        scores = score_pairs(segmenter, held).scores
        rows.append({"fold": number, **{key: scores[key] for key in _HEADLINES}})
    defined = {key: [row[key] for row in rows if row[key] is not None] for key in _HEADLINES}
    summary = {key: summarise(values) for key, values in defined.items() if len(values) > 1}
    rows += [
        {"fold": name, **{key: figures[name] for key, figures in summary.items()}}
        for name in summary["mpa_accuracy"]
    ]
    with result_files(output, "folds") as desk:
        write_csv(desk / "folds.csv", rows)
        write_json(desk / "folds.json", rows)
    return rows, segmenter, held


def _trained(
    datasets: Sequence[Dataset], folder: Path, settings: TrainingSettings, own: Own
) -> Segmenter:
    keras.backend.clear_session()
    return load(train_on_splits(datasets, folder, replace(settings, score_test=False), own).model)


def compare(
    data: Source | Sequence[Source],
    variants: Sequence[str] | Variants,
    output: StrPath,
    settings: TrainingSettings | None = None,
    *,
    folds: int | None = None,
    **changes: Any,
) -> list[dict[str, Any]]:
    """Trains several models alike, on the same splits and batches, and tabulates them.

    Args:
        data: As for `train`.
        variants: Names of architectures; or, for an ablation, a name for each row and the
            settings in which it differs. Its `options` add to the shared ones.
        output: Takes a run for each, `comparison.csv` and `comparison.png`.
        settings: What they share.
        folds: Cross-validates each on the same folds, and gives means with their intervals.
        **changes: As for `train`.

    Returns:
        For each: scores on the test split (else validation), parameters, FLOPs and frame rate.
    """
    shared, shared_own = planned(settings, changes)
    plans = _plans(variants, shared, shared_own)
    starts = [
        starting_digests(*plan) for plan in plans.values()
    ]  # all are scored on the same pairs
    sets = checked_sets(data, shared)
    if folds:
        splits = fold_splits(sets, folds, shared.seed)
    else:
        splits = [
            with_splits(sets, shared.seed, shared.shares, starting_digests(shared, shared_own))
        ]
    if any(dataset.validates_on_drafts for dataset in splits[0]):
        raise InputError(f"there is nothing to compare the models on; {ACCEPT_SOME}")
    split = "test" if shared.score_test and any("test" in d.splits for d in splits[0]) else "val"
    rows: list[Row] = []
    figure: dict[str, list[Panel]] = {}
    for name, (plan, own) in plans.items():
        say(f"training {name}")
        if folds:
            by_fold, segmenter, pairs = _folds(splits, Path(output, name), plan, own, starts)
            mean, *spread = by_fold[folds:]
            scores = {"split": f"{folds} folds", **{key: mean.get(key) for key in _HEADLINES}}
            scores |= {f"miou_{row['fold']}": row.get("miou") for row in spread}
        else:
            segmenter = _trained(splits[0], Path(output, name), plan, own)
            fitted = [data.for_card(segmenter.card) for data in splits[0]]
            if split == "test":
                pairs = _tests(fitted, segmenter.card.splits, *starts)
            else:
                pairs = [pair for data in fitted for pair in data.splits.get(split, [])]
            scores = score_pairs(segmenter, pairs).scores
            scores = {"split": split, **{key: scores[key] for key in _HEADLINES}}
        rows.append({"model": name, **scores, **_costs(segmenter)})
        for pair in pairs[:: -(-len(pairs) // _PICTURES)]:
            pixels, labels = pair.read()
            mask = segmenter.probability(pixels) > segmenter.card.threshold
            picture, labels, mask = panel_sized(pair, pixels, labels, mask)
            truth = ("labels", overlay(picture, labels == WATER))
            figure.setdefault(str(pair.image) + pair.name, [truth]).append(
                (name, error_map(picture, labels, mask))
            )
        own.take(None)
    with result_files(output, "compare", *(dataset.identity for dataset in splits[0])) as desk:
        write_csv(desk / "comparison.csv", rows)
        save_figure(picture_grid(list(figure.values()), 2.6), desk / "comparison.png")
    return rows


def _plans(
    variants: Sequence[str] | Variants, shared: TrainingSettings, own: Own
) -> dict[str, tuple[TrainingSettings, Own]]:
    """Each row's settings, all checked before the first is trained."""
    if not isinstance(variants, Mapping):
        variants = {name: {"architecture": name} for name in variants}
    plans = {}
    for name, changes in variants.items():
        options = shared.options | changes.get("options", {})
        plan, its_own = planned(shared, {**changes, "options": options}, own)
        if "pretrained" not in changes and not (
            plan.architecture and published_weights(plan.architecture, plan.options)
        ):
            # Freezing is for weights that know something. Random ones would only stay random.
            thawed = 0.0 if plan.pretrained else plan.frozen_share
            plan = replace(plan, pretrained=False, frozen_share=thawed)
        plan.check_start(its_own.model is not None)
        if plan.architecture:
            check_options(plan.architecture, plan.options)
        plans[name] = plan, its_own
    return plans


def _costs(segmenter: Segmenter) -> Row:
    runtime: Any = segmenter.runtime
    return {
        "parameters": runtime.model.count_params(),
        "gflops": count_flops(runtime.model) / 1e9,
        "frames_per_second": 1000 / float(np.median(latencies_ms(segmenter, 0.5))),
    }
