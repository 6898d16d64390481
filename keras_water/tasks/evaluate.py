"""`evaluate`: the scores of a model or of finished masks, and their worst cases."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from keras_water.arrays import StrPath
from keras_water.data.dataset import ACCEPT_SOME, UNSOUND, Dataset, Source
from keras_water.data.opening import open_dataset
from keras_water.data.other_masks import OtherMasks
from keras_water.data.pair import Pair
from keras_water.data.record import with_recorded_splits
from keras_water.errors import InputError, UsageError
from keras_water.evaluation.conditions import CONDITIONS, under_condition
from keras_water.evaluation.plots import case_panels, mask_panels
from keras_water.evaluation.scoring import Evaluation, score_masks, score_pairs
from keras_water.files.addresses import place_of
from keras_water.files.atomic import write_json
from keras_water.files.output import result_files
from keras_water.files.tables import write_csv
from keras_water.models.loading import load
from keras_water.parallel import thread_count
from keras_water.progress import say
from keras_water.runtime.indices import is_index
from keras_water.scenes.methods import choose_method

_WORST_CASES = 6
_UNCLEAR = ("unmatched_entry", "empty_list", "two_splits", "two_masks")


def _accepted(dataset: Dataset) -> Dataset:
    if not (drafts := len(dataset.drafts)):
        return dataset
    if drafts == len(dataset.pairs):
        raise InputError(f"{dataset.name}: all its {drafts} masks are drafts; {ACCEPT_SOME}")
    say(f"{drafts} drafts are not scored")
    return dataset.without_drafts()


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
    masks: StrPath | None = None,
    water: str | int | None = None,
    ignore: str | int | None = None,
    map_water: str | int | None = None,
    aoi: StrPath | Sequence[float] | None = None,
) -> Evaluation:
    """Scores a model or finished masks on a labelled set, or a map against a reference.

    Args:
        data: A folder, "tfds:NAME", or the result of `open_dataset`. With `masks`, it may also be
            a reference raster, or a file of reference polygons or points.
        model: Anything that `load` takes; by default the preset for the set's bands.
        output: A folder for the scores and for error maps of the worst cases.
        split: By default the test split (the set's, or the model's own), and else every pair.
        conditions: Also scores the pictures under simulated low light, glare, rain and fog.
        threads: How many to use.
        masks: In place of a model, a folder with a mask for each picture; or for a reference, a
            georeferenced map.
        water: As for `open_dataset`, like `ignore`: what is water in the labels or the reference.
        map_water: The values that are water in `masks`, where that is in doubt.
        aoi: A file of polygons, or (west, south, east, north); a map is scored only there.
    """
    if masks is None:
        refuse_options("applies only with --masks", map_water=map_water, aoi=aoi)
        if is_reference(data):
            raise UsageError(
                "that is no labelled folder; to score a map against it, add --masks MAP"
            )
        return _evaluate_model(data, model, output, split, conditions, threads, water, ignore)
    refuse_options("does not apply to finished masks", model=model, conditions=conditions)
    if is_reference(data):
        from keras_water.data.map_values import MapRules
        from keras_water.tasks.accuracy import evaluate_map

        refuse_options("applies only to a labelled set", split=split)
        assert not isinstance(data, Dataset)
        rules, threads = MapRules(water, ignore), thread_count(threads)
        return Evaluation(evaluate_map(data, masks, output, rules, map_water, aoi, threads), [], [])

    refuse_options("applies only to a map", aoi=aoi)
    if not Path(masks).is_dir():
        raise UsageError(f"--masks {place_of(masks)}: for a labelled set, give a folder of masks")
    dataset = _accepted(open_dataset(data, water, ignore))
    split, pairs = _held_out(dataset, split)
    found = OtherMasks(Path(masks), pairs, dataset, None if map_water is None else str(map_water))
    say(f"{masks}: {found.encoding}")
    result = score_masks(found, pairs, thread_count(threads))
    _describe(result, dataset, Path(masks).absolute().name, split)
    if output is not None:

        def panels(pair: Pair) -> list[Any]:
            pixels, labels = pair.read()
            return mask_panels(pair, pixels, labels, found.read(pair, labels.shape))

        _write(result, pairs, panels, output, [dataset.identity, Path(masks)])
    return result


def is_reference(data: Source) -> bool:
    """Whether it is one file or an address, rather than a labelled set."""
    if isinstance(data, Dataset):
        return False
    return not isinstance(place := place_of(data), Path) or place.is_file()


def refuse_options(cause: str, **options: Any) -> None:
    """Refuses the first that was given."""
    for name, value in options.items():
        if value is not None and value is not False:
            raise UsageError(f"--{name.replace('_', '-')} {cause}; leave it out")


def _evaluate_model(
    data: Source,
    model: Any,
    output: StrPath | None,
    split: str | None,
    conditions: bool,
    threads: int | None,
    water: str | int | None,
    ignore: str | int | None,
) -> Evaluation:
    named = None if model is None else load(model, threads)
    classes = named.card.classes if named else None
    opened = _accepted(open_dataset(data, water, ignore, classes=classes))
    segmenter = named or load(choose_method(opened.pairs[0].scene).model, threads)
    dataset = with_recorded_splits(opened, segmenter.path, segmenter.card.splits)
    doubts = [] if dataset is opened else [n for n in segmenter.card.notes if UNSOUND in n]
    if split in (None, "test"):
        if (seen := len(opened.splits.get("test", [])) - len(dataset.splits.get("test", []))) > 0:
            say(f"{seen} test pictures are not scored, since the model has seen them")
        if split is None and dataset is not opened and "test" not in dataset.splits:
            split = "val" if "val" in dataset.splits else None
            doubts.append("the model has seen every picture here, so these scores flatter it")
    split, pairs = _held_out(dataset, split)
    chosen = Dataset(dataset.name, {split: pairs})
    pairs = chosen.for_card(segmenter.card, not is_index(segmenter.card)).pairs
    if conditions and not segmenter.card.kind.is_picture:
        raise UsageError("conditions are simulated on 8-bit pictures only")
    result = score_pairs(segmenter, pairs)
    if doubts:
        result.scores["doubt"] = " ".join(doubts)
        say(result.scores["doubt"])
    _describe(result, dataset, segmenter.card.name, split)
    if conditions:
        changed = {
            name: score_pairs(segmenter, pairs, under_condition(name)) for name in CONDITIONS
        }
        result.scores["conditions"] = {
            name: {key: scored.scores[key] for key in ("water_iou", "miou", "boundary_f")}
            for name, scored in changed.items()
        }
    if output is not None:
        _write(result, pairs, partial(case_panels, segmenter), output, [opened.identity])
    return result


def _describe(result: Evaluation, dataset: Dataset, name: str, split: str) -> None:
    """Adds what was scored, what could not be, and the worst cases."""
    result.failed += [
        problem.detail for problem in dataset.problems if problem.kind == "unreadable"
    ]
    if orphans := sum(problem.kind.startswith("orphan") for problem in dataset.problems):
        say(f"{orphans} files have no partner and were left out; `keras-water inspect` names them")
    if unclear := [problem for problem in dataset.problems if problem.kind in _UNCLEAR]:
        say(f"{unclear[0]}; `keras-water inspect` names all {len(unclear)} such problems")
    result.scores = {"model": name, "split": split, **result.scores}
    result.scores["worst"] = result.pictures[:_WORST_CASES]


def _write(
    result: Evaluation,
    pairs: Sequence[Pair],
    panels: Callable[[Pair], list[Any]],
    output: StrPath,
    inputs: Sequence[Path],
) -> None:
    from keras_water.files.figures import picture_grid, save_figure

    by_name = {pair.name: pair for pair in pairs}
    rows = [panels(by_name[row["name"]]) for row in result.scores["worst"]]
    with result_files(output, "evaluate", *inputs) as desk:
        save_figure(picture_grid(rows), desk / "worst_cases.png")
        write_csv(desk / "pictures.csv", result.pictures)
        write_json(desk / "evaluation.json", result.scores)
