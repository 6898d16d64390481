"""1280x720 video, from decoding to the JSON line, beside LR-ASPP's bare model calls.

Given a video file, it also prints that file's flicker with and without smoothing.
"""

import sys
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import inputs
import numpy as np
from measuring import in_turns
from peers import peer

import keras_water as kw
from keras_water.cli.console import print_table

FRAMES = 300


def speed(folder: Path) -> None:
    camera, path = kw.load("camera", threads=2), inputs.video(folder / "pan.mp4", FRAMES)
    lraspp = peer("lraspp", camera.card.size, int8=True, threads=1)
    whole = partial(kw.predict, path, folder / "out", camera, threads=2)
    calls: dict[str, Callable[[], object]] = {
        "ours, --no-overlay": partial(whole, overlay=False),
        "LR-ASPP int8, model alone": lambda: [lraspp() for _ in range(FRAMES)],
    }
    seconds = in_turns(calls, 2) | in_turns({"ours, with the overlay": whole}, 1)
    print_table([{"path": name, "frames a second": FRAMES / s} for name, s in seconds.items()])


def flicker(path: str, smooth: bool) -> float:
    """The mean share of pixels whose class changes from one frame to the next."""
    masks = (r.view.water for r in kw.track(path, options=kw.VideoOptions(smooth=smooth)))
    return float(np.mean([np.mean(before != after) for before, after in pairwise(masks)]))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        speed(Path(scratch))
    for given in sys.argv[1:]:
        print(f"flicker: {flicker(given, False):.3%} raw, {flicker(given, True):.3%} smoothed")
