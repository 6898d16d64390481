"""`inspect`: what a data set holds, and what is wrong with it."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from keras_water.arrays import WATER, StrPath
from keras_water.data.dataset import Source
from keras_water.data.opening import open_dataset
from keras_water.data.survey import Survey, survey
from keras_water.errors import InputError
from keras_water.files.atomic import write_json
from keras_water.files.output import result_files

_SHEET = (4, 5)


def inspect(data: Source, output: StrPath | None = None) -> dict[str, Any]:
    """Reads every pair of a set and reports on it.

    Args:
        data: A folder, "tfds:NAME", or the result of `open_dataset`.
        output: A folder for the report, histograms and a contact sheet.

    Returns:
        Counts, sizes and the share of water, and under "problems" each bad file by name.
    """
    dataset = open_dataset(data)
    found = survey(dataset)
    looks = list(found.looks.values())
    if not looks:
        raise InputError(f"{dataset.name}: no pair can be used. The last: {found.problems[-1]}")
    sizes = Counter(f"{look.size[1]}x{look.size[0]}" for look in looks)
    counted, pixels = (
        sum(look.counted for look in looks),
        sum(look.size[0] * look.size[1] for look in looks),
    )
    report = {
        "name": dataset.name,
        "pairs": len(dataset.pairs),
        "usable_pairs": len(looks),
        "drafts": len(dataset.drafts),
        "splits": {split: len(pairs) for split, pairs in dataset.splits.items()},
        "bands": list(dataset.bands),
        "labels": dataset.labelling,
        "water_fraction": sum(look.water for look in looks) / max(counted, 1),
        "ignored_fraction": 1 - counted / pixels,
        "dry_pairs": sum(not look.water for look in looks),
        "sizes": dict(sizes.most_common(10)),
        "problems": [asdict(problem) for problem in found.problems],
    }
    if output is not None:
        with result_files(output, "inspect", dataset.identity) as desk:
            _draw(found, desk)
            write_json(desk / "inspection.json", report)
    return report


def _draw(found: Survey, folder: Path) -> None:
    from matplotlib.figure import Figure

    from keras_water.evaluation.plots import panel_sized
    from keras_water.files.figures import picture_grid, save_figure
    from keras_water.runtime.drawing import overlay

    pairs, looks = list(found.looks), list(found.looks.values())
    figure = Figure(figsize=(12, 3.6), layout="constrained")
    shares, sizes, levels = figure.subplots(1, 3)
    shares.hist([look.water_fraction for look in looks], np.linspace(0, 1, 21))
    shares.set(xlabel="share of water", ylabel="pictures")
    sizes.scatter(*np.array([look.size[::-1] for look in looks]).T, s=10, alpha=0.4)
    sizes.set(xlabel="width", ylabel="height")
    histogram = np.sum([look.histogram for look in looks], axis=0)
    for counts, colour in zip(histogram, ("red", "green", "blue"), strict=True):
        levels.stairs(counts / counts.sum(), np.arange(0, 257, 4), color=colour)
    levels.set(xlabel="pixel value", ylabel="share of pixels")
    save_figure(figure, folder / "histograms.png")

    panels = []
    for pair in pairs[:: -(-len(pairs) // (_SHEET[0] * _SHEET[1]))]:
        picture, labels = panel_sized(pair, *pair.read())
        panels.append((pair.name[-32:], overlay(picture, labels == WATER)))
    rows = [panels[start : start + _SHEET[1]] for start in range(0, len(panels), _SHEET[1])]
    save_figure(picture_grid(rows, 2.5), folder / "contact_sheet.png")
