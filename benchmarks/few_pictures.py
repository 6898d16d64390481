"""What `camera-large` learns from twenty pictures of a set, and how long that takes.

Usage: few_pictures.py SET, where SET has train and test splits and is new to the preset.
"""

import random
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import CLI, run

import keras_water as kw
from keras_water.cli.console import print_table

PICTURES = 20


def main(source: Path, folder: Path) -> None:
    dataset = kw.open_dataset(source)
    for kind in ("images", "masks"):
        (folder / "few" / kind).mkdir(parents=True)
    for pair in random.Random(0).sample(dataset.splits["train"], PICTURES):
        shutil.copy(pair.image, folder / "few/images")
        shutil.copy(pair.mask, folder / "few/masks")
    seconds, mib = run(
        *CLI, "train", folder / "few", "-o", folder / "run", "--model", "camera-large"
    )
    print(f"{PICTURES} pictures: {seconds:.0f} s, {mib:.0f} MiB")
    rows = []
    for name, model in (("before", "camera-large"), ("after", str(folder / "run"))):
        scores = kw.evaluate(dataset, model, split="test").scores
        rows.append({"model": name, "water IoU": scores["water_iou"], "mIoU": scores["miou"]})
    print_table(rows)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
