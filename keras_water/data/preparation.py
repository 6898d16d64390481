"""Gets sets ready for training: runs the checks, leaves out what would harm, draws splits."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from keras_water.card import SplitDigests
from keras_water.data.dataset import ACCEPT_SOME, SPLITS, UNSOUND, UNSPLIT, Dataset, Problem
from keras_water.data.digests import splits_in
from keras_water.data.pair import Pair
from keras_water.data.splits import divide, leakage, uneven_shares
from keras_water.data.survey import Look, survey
from keras_water.errors import InputError, UsageError
from keras_water.progress import say

_NAMED = 5  # files that a message names for each kind of problem
_RARE = 0.2  # all-water masks below this share are more often slips than open sea
_FEWEST_FOR_TEST = 10
_IF_DRY = {
    "val": ", so it has no mIoU, and the best epoch is chosen by the loss",
    "test": ", so it has no mIoU",
}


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
    sets: Sequence[Checked],
    seed: int,
    shares: Sequence[float] = (0.7, 0.15, 0.15),
    earlier: SplitDigests | None = None,
) -> list[Dataset]:
    """Keeps the splits that exist. Others are drawn in these shares; a tiny set gets no test.

    A picture that the starting model knows, by its `earlier` digests, is drawn as it was then.
    Drafts join the training split.
    """
    accepted = [replace(checked, dataset=checked.dataset.without_drafts()) for checked in sets]
    validated = any({"train", "val"} <= checked.dataset.splits.keys() for checked in accepted)
    result = [
        checked.dataset
        if "train" in checked.dataset.splits and (validated or "val" in checked.dataset.splits)
        else _drawn(checked, seed, shares, earlier)
        for checked in accepted
    ]
    validated = any("val" in dataset.splits for dataset in result)
    result = [
        _with_drafts(dataset, checked, seed, validated)
        for dataset, checked in zip(result, sets, strict=True)
    ]
    names = ", ".join(dataset.name for dataset in result)
    if not all(any(split in dataset.splits for dataset in result) for split in ("train", "val")):
        raise InputError(f"{names}: training needs at least two pairs outside the test split")
    if not any(look.water for checked in sets for look in checked.looks.values()):
        raise InputError(f"{names}: no mask holds any water; name its value with --water")
    for checked, dataset in zip(sets, result, strict=True):
        if dataset.doubt:
            say(f"{dataset.name}: {dataset.doubt}")
        for split, pairs in dataset.splits.items():
            if not any(pair.share or checked.looks[pair].water for pair in pairs):
                say(f"{dataset.name}: its {split} split holds no water{_IF_DRY.get(split, '')}")
    return result


def _with_drafts(dataset: Dataset, whole: Checked, seed: int, validated: bool) -> Dataset:
    """If nothing else can validate the run, some drafts give it a loss, but no score."""
    if not (drafts := whole.dataset.drafts):
        return dataset
    splits = {"train": [], **dataset.splits}
    if validated or len(drafts) < 2:
        say(f"{dataset.name}: its {len(drafts)} drafts are trained on, and not scored")
    else:
        say(f"{dataset.name}: this run gets no scores; {ACCEPT_SOME}")
        drafts, splits["val"] = divide(drafts, whole.looks, (0.85, 0.15), seed, 2)
    splits["train"] = [*splits["train"], *drafts]
    cause = leakage(list(splits.values()), whole.looks) if validated else ""
    return replace(dataset, splits=splits, doubt=dataset.doubt or _doubt(cause))


def _drawn(
    checked: Checked, seed: int, shares: Sequence[float], earlier: SplitDigests | None
) -> Dataset:
    dataset, looks = checked.dataset, checked.looks
    splits = dict(dataset.splits)
    pairs = [pair for name in (UNSPLIT, "train", "val") for pair in splits.pop(name, [])]
    if not pairs:
        return dataset
    names = SPLITS[: 3 if UNSPLIT in dataset.splits and len(pairs) >= _FEWEST_FOR_TEST else 2]
    known = splits_in(earlier, pairs)
    pinned = {pair: names.index(split) for pair, split in known.items() if split in names}
    sides = divide(pairs, looks, shares[: len(names)], seed, 2, pinned)

    if _too_few_polygons(sides, looks):
        edge = shares[0] / sum(shares[:2])
        sides = [[replace(pair, share=share) for pair in pairs] for share in ((0, edge), (edge, 1))]
        cause = "it has so few polygons that each is shared between training and validation"
    else:
        cause = leakage(sides, looks)
        if reason := uneven_shares(sides, looks, shares[: len(names)]):
            if pinned:
                reason = f"the {len(pinned)} pairs that the starting model knows keep their splits"
            counts = ", ".join(f"{len(side)} {n}" for n, side in zip(names, sides, strict=True))
            say(f"{dataset.name}: split as {counts}, and not in the shares asked for, as {reason}")
        if UNSPLIT in dataset.splits and "test" not in names:
            say(
                f"{dataset.name}: has fewer than {_FEWEST_FOR_TEST} pairs, so it gets no test split"
            )
    splits |= {name: side for name, side in zip(SPLITS, sides, strict=False) if side}
    return replace(dataset, splits=splits, doubt=dataset.doubt or _doubt(cause))


def _too_few_polygons(sides: Sequence[Sequence[Pair]], looks: Mapping[Pair, Look]) -> bool:
    """Whether whole scenes, or their parts, cannot give both training and validation each class."""
    pairs = [pair for side in sides for pair in side]
    if not all(pair.is_mapped for pair in pairs):
        return False
    whole = all(
        0 < sum(looks[pair].water for pair in side) < sum(looks[pair].counted for pair in side)
        for side in sides[:2]
    )
    return len(pairs) == 1 or (bool(pairs[0].rules.map_classes.land) and not whole)


def _doubt(cause: str) -> str:
    return cause and (
        f"{UNSOUND}: {cause}. Its scores flatter the model; for honest ones, label pictures of "
        "another place or day"
    )


def fold_splits(sets: Sequence[Checked], folds: int, seed: int) -> list[list[Dataset]]:
    """For each fold, the sets with that fold as their test split. A real test split is untouched.

    The best epoch is chosen on a part of the other folds, so that a fold's score is unbiased.
    """
    if folds < 2:
        raise UsageError(f"folds is {folds}; it must be at least 2")
    runs: list[list[Checked]] = [[] for _ in range(folds)]
    for checked in sets:
        dataset = checked.dataset
        accepted = dataset.without_drafts().splits
        pool = [pair for split, pairs in accepted.items() if split != "test" for pair in pairs]
        if len(pool) < 2 * folds:
            raise InputError(
                f"{dataset.name}: {folds} folds need at least {2 * folds} pairs"
                + ", not counting drafts" * bool(dataset.drafts)
            )
        sides = divide(pool, checked.looks, [1 / folds] * folds, seed, least=folds)
        dataset = replace(dataset, doubt=_doubt(leakage(sides, checked.looks)))
        for run, held in zip(runs, sides, strict=True):
            rest = [pair for side in sides if side is not held for pair in side] + dataset.drafts
            run.append(
                replace(checked, dataset=replace(dataset, splits={"train": rest, "test": held}))
            )
    return [with_splits(run, seed) for run in runs]
