"""The overhead presets beside the indices, on ground that they were not trained on.

Usage: score_overhead.py DATA [MODEL ...], where DATA holds sen1floods11, europe and overhead-tiles.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from overhead import held_out

import keras_water as kw
from keras_water.card import SWIR
from keras_water.cli.console import print_table
from keras_water.data.dataset import Dataset

MODELS = ("multispectral", "satellite", "ndwi", "mndwi", "awei")


def without_swir(dataset: Dataset) -> Dataset:
    pairs = [
        replace(
            p,
            scene=replace(p.scene, bands={n: b for n, b in p.scene.bands.items() if n not in SWIR}),
        )
        for p in dataset.splits["val"]
        if p.scene
    ]
    return replace(dataset, splits={"val": pairs})


def row(model: kw.Segmenter, floods: Dataset, europe: Dataset) -> dict[str, float | None]:
    flooded = kw.evaluate(floods, model, split="val")
    chips = {Path(p["name"]).stem.split("_")[0]: p["water_iou"] for p in flooded.pictures}
    towns = replace(europe, splits={"val": [p for p in europe.splits["val"] if "town" in p.name]})
    (land, false_water), _ = kw.evaluate(towns, model, split="val").scores["confusion_matrix"]
    return {
        **dict(sorted(chips.items())),
        "pooled": flooded.scores["water_iou"],
        "europe": kw.evaluate(europe, model, split="val").scores["water_iou"],
        "towns, % water": 100 * false_water / (land + false_water),
    }


def main(data: Path, names: Sequence[str]) -> None:
    sets, rows = [kw.open_dataset(data / name) for name in ("sen1floods11", "europe")], []
    dry = {
        source: list(filter(held_out, sorted(data.glob(f"overhead-tiles/{source}/*/*"))))
        for source in ("eurosat", "resisc")
    }
    for name in names:
        model = kw.load(name)
        rows.append({"model": Path(name).name, **row(model, *sets)})
        if model.card.optional_bands:
            rows.append({"model": "  without SWIR", **row(model, *map(without_swir, sets))})
        for source, tiles in dry.items() if model.card.kind.is_picture else ():
            shares = [model.predict(path).water_fraction for path in tiles]
            rows[-1][f"{len(tiles)} dry of {source}, % water"] = 100 * float(np.mean(shares))
    print_table(rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or MODELS)
