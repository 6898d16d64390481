"""Whole scenes, end to end on two threads, beside the bare model calls of a U-Net loop.

With --tenfold, also a scene of ten times the area, which takes 4 GB of disk.
"""

import math
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import inputs
from measuring import CLI, in_turns, run
from peers import peer

from keras_water.cli.console import print_table

SIDE, TILE, OVERLAP = 10_980, 512, 64


def main(folder: Path) -> None:
    call = in_turns({"unet": peer("unet", (TILE, TILE), int8=False, threads=2)}, 8)["unet"]
    jobs = [
        ("RGB", SIDE, False, []),
        ("RGB, polygons", SIDE, False, ["--polygons"]),
        ("six bands", SIDE, True, []),
        ("six bands, MNDWI", SIDE, True, ["--model", "mndwi"]),
    ]
    if "--tenfold" in sys.argv:
        jobs.append(("RGB, ten times the area", round(SIDE * 10**0.5), False, []))
    rows = []
    for number, (name, side, six_bands, flags) in enumerate(jobs):
        path = folder / f"{side}-{six_bands}.tif"
        if not path.exists():
            inputs.scene(path, side, six_bands)
        seconds, mib = run(
            *CLI, "predict", path, "-o", folder / str(number), "--threads", 2, *flags
        )
        loop = call * math.ceil((side - OVERLAP) / (TILE - OVERLAP)) ** 2
        rows.append({"scene": name, "seconds": seconds, "peak MiB": mib, "x U-Net": loop / seconds})
    print(f"one U-Net call: {1000 * call:.0f} ms")
    print_table(rows)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
