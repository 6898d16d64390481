"""How much of a model's error five strokes on each of five pictures remove from the others.

Usage: teaching.py [--distil] SET/SPLIT ...
Each split's pictures are shuffled, and dealt into folders of up to sixty.
"""

import random
import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from strokes import stroke_for

import keras_water as kw
from keras_water.arrays import Array
from keras_water.cli.console import print_table
from keras_water.data.pair import Pair
from keras_water.evaluation.scores import confusion_matrix, confusion_scores
from keras_water.runtime.preprocess import resize, resize_labels
from keras_water.teaching.strokes import painted

FOLDERS, PHOTOS, PAINTED, STROKES, SIZE = 5, 60, 5, 5, (252, 336)


def iou(masks: dict[str, Array], truths: dict[str, Array]) -> float:
    counts = np.sum([confusion_matrix(truths[name], mask) for name, mask in masks.items()], axis=0)
    return confusion_scores(counts)["water_iou"] or 0.0


def taught(pairs: list[Pair], folder: Path, distil: bool) -> dict[str, float]:
    for pair in pairs:
        shutil.copy(pair.image, folder)
    labels = {pair.image.stem: pair.read()[1] for pair in pairs}
    lesson, seconds = kw.teach(folder), []
    truths = {name: resize_labels(labels[Path(name).stem], SIZE) for name in lesson.names}
    first, rest = lesson.names[:PAINTED], lesson.names[PAINTED:]
    row = {"before": iou({name: lesson.mask(name, SIZE) for name in rest}, truths)}
    for name in np.repeat(first, STROKES).tolist():
        brushed = painted(lesson.strokes(name), SIZE)
        if stroke := stroke_for(lesson.mask(name, SIZE), truths[name], brushed):
            started = time.perf_counter()
            lesson.paint(name, stroke)
            seconds.append(time.perf_counter() - started)
    started = time.perf_counter()
    row["after"] = iou({name: lesson.mask(name, SIZE) for name in rest}, truths)
    row |= {
        "slowest stroke, s": max(seconds),
        "a mask, s": (time.perf_counter() - started) / len(rest),
    }
    if distil:
        started = time.perf_counter()
        made = lesson.distil()
        row["distil, s"] = time.perf_counter() - started
        for title, model in (("camera", kw.load(made.start)), ("distilled", kw.load(made.path))):
            found = {name: model.predict(lesson.image(name)).probability for name in rest}
            row[title] = iou({name: resize(p, SIZE) > 0.5 for name, p in found.items()}, truths)
    return row


def main(splits: list[Path], distil: bool) -> None:
    rows = []
    for split in splits:
        pairs, runs = list(kw.open_dataset(split.parent).splits[split.name]), []
        random.Random(0).shuffle(pairs)
        for start in range(0, len(pairs), PHOTOS)[: 1 if distil else FOLDERS]:
            with TemporaryDirectory() as folder:
                runs.append(taught(pairs[start : start + PHOTOS], Path(folder), distil))
        mean = {key: float(np.mean([run[key] for run in runs])) for key in runs[0]}
        removed = 100 * (mean["after"] - mean["before"]) / (100 - mean["before"])
        rows.append(
            {"set": split.parent.name, "folders": len(runs), "error removed, %": removed, **mean}
        )
    print_table(rows)


if __name__ == "__main__":
    main([Path(given) for given in sys.argv[1:] if given != "--distil"], "--distil" in sys.argv)
