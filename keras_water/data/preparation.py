"""Gets sets ready for training: runs the checks, leaves out what would harm, draws splits."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from keras_water.data.dataset import SPLITS, UNSPLIT, Dataset, Problem
from keras_water.data.pair import Pair
from keras_water.data.splits import divide
from keras_water.data.survey import Look, survey
from keras_water.errors import InputError, UsageError
from keras_water.progress import say

_NAMED = 5  # files that a message names for each kind of problem
_RARE = 0.2  # all-water masks below this share are more often slips than open sea


@dataclass(frozen=True)
class Checked:
    """A set without its unusable pairs, a look at each pair, and what was found."""

    dataset: Dataset
    looks: dict[Pair, Look]
    problems: list[Problem]


def check(dataset: Dataset, keep_doubtful: bool = False) -> Checked:
    """Runs the checks of `inspect` and says what is left out.

    Doubtful pairs are the rare all-water masks, and the copies of a later split's pictures.

    Raises:
        InputError: if half of the pairs or more are unusable, which points to a wrong layout.
    """
    found = survey(dataset)
    if 2 * len(found.looks) <= len(dataset.pairs):
        raise InputError(
            f"{dataset.name}: {len(dataset.pairs) - len(found.looks)} of its {len(dataset.pairs)} "
            f"pairs cannot be used; run `keras-water inspect` on it. The last: {found.problems[-1]}"
        )
    by_kind: dict[str, list[str]] = defaultdict(list)
    for problem in found.problems:
        by_kind[problem.kind].append(problem.file)
    dropped = set(by_kind["duplicate"])
    if len(by_kind["all_water"]) < _RARE * len(found.looks):
        held_out = {
            pair.name for split in ("val", "test") for pair in dataset.splits.get(split, [])
        }
        dropped |= set(by_kind["all_water"]) - held_out
    if keep_doubtful:
        dropped.clear()
    splits = {
        split: [pair for pair in pairs if pair in found.looks and pair.name not in dropped]
        for split, pairs in dataset.splits.items()
    }
    kept = {pair.name for pairs in splits.values() for pair in pairs}
    dataset = replace(
        dataset,
        splits={split: pairs for split, pairs in splits.items() if pairs},
        left_out=tuple(pair for pair in dataset.pairs if pair.name not in kept),
    )

    say(f"{dataset.name}: {len(kept)} pairs; {dataset.labelling}")
    for kind, files in by_kind.items():
        fate = "border ignored" if kind == "black_border" else "kept"
        for action, used in (("left out", False), (fate, True)):
            if names := [name for name in files if (name in kept) == used]:
                more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
                say(f"  {action}, {kind.replace('_', ' ')}: {', '.join(names[:_NAMED])}{more}")
    return Checked(dataset, found.looks, found.problems)


def with_splits(
    sets: Sequence[Checked], seed: int, shares: Sequence[float] = (0.7, 0.15, 0.15)
) -> list[Dataset]:
    """Keeps the splits that exist. Others are drawn in these shares; a tiny set gets no test."""
    validated = any({"train", "val"} <= checked.dataset.splits.keys() for checked in sets)
    result = []
    for checked in sets:
        splits = dict(checked.dataset.splits)
        if "train" not in splits or not (validated or "val" in splits):
            pairs = [pair for name in (UNSPLIT, "train", "val") for pair in splits.pop(name, [])]
            with_test = UNSPLIT in checked.dataset.splits and len(pairs) >= 10
            if pairs:
                sides = divide(pairs, checked.looks, shares[: 3 if with_test else 2], seed, least=2)
                splits |= {name: side for name, side in zip(SPLITS, sides, strict=False) if side}
        result.append(replace(checked.dataset, splits=splits))

    names = ", ".join(dataset.name for dataset in result)
    if not all(any(split in dataset.splits for dataset in result) for split in ("train", "val")):
        raise InputError(f"{names}: training needs at least two pairs outside the test split")
    if not any(look.water for checked in sets for look in checked.looks.values()):
        raise InputError(f"{names}: no mask holds any water; name its value with --water")
    return result


def fold_splits(sets: Sequence[Checked], folds: int, seed: int) -> list[list[Dataset]]:
    """For each fold, the sets with that fold as their test split. A real test split is untouched.

    The best epoch is chosen on a part of the other folds, so that a fold's score is unbiased.
    """
    if folds < 2:
        raise UsageError(f"folds is {folds}; it must be at least 2")
    runs: list[list[Checked]] = [[] for _ in range(folds)]
    for checked in sets:
        dataset = checked.dataset
        pool = [
            pair for split, pairs in dataset.splits.items() if split != "test" for pair in pairs
        ]
        if len(pool) < 2 * folds:
            raise InputError(f"{dataset.name}: {folds} folds need at least {2 * folds} pairs")
        sides = divide(pool, checked.looks, [1 / folds] * folds, seed, least=folds)
        for run, held in zip(runs, sides, strict=True):
            rest = [pair for side in sides if side is not held for pair in side]
            run.append(
                replace(checked, dataset=replace(dataset, splits={"train": rest, "test": held}))
            )
    return [with_splits(run, seed) for run in runs]
