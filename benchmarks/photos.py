"""The `camera` preset beside its peers, its cold start, and the cost of signing."""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import inputs
import numpy as np
from measuring import CLI, in_turns, run
from peers import peer

import keras_water as kw
from keras_water.cli.console import print_table


def models() -> None:
    camera = kw.load("camera", threads=1)
    size = camera.card.size
    pixels = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
    calls = {"camera int8": partial(camera.run, pixels)} | {
        f"{name} {'int8' if int8 else 'float32'}": peer(name, size, int8, threads=1)
        for name in ("lraspp", "deeplab", "unet")
        for int8 in (True, False)
    }
    seconds = in_turns(calls, 20)
    print(f"one {size[0]}x{size[1]} frame on one thread")
    ours = seconds["camera int8"]
    print_table([{"model": n, "ms": 1000 * s, "times ours": s / ours} for n, s in seconds.items()])


def cold_start(folder: Path) -> None:
    commands = {
        "predict one photo": (
            *CLI,
            "predict",
            inputs.photos(folder / "one", 1),
            "-o",
            folder / "a",
        ),
        "import tensorflow": (sys.executable, "-c", "import tensorflow"),
    }
    measured = [[run(*command) for command in commands.values()] for _ in range(5)]
    rows = zip(commands, np.median(measured, axis=0).tolist(), strict=True)
    print_table([{"cold start": name, "seconds": s, "peak MiB": mib} for name, (s, mib) in rows])


def signing(folder: Path) -> None:
    """Signing is timed apart: as a difference of two runs it would drown in their noise."""
    source, key = inputs.photos(folder / "many", 1000, (320, 640)), kw.keygen(folder / "keys")[0]
    seconds = in_turns(
        {
            "predict": partial(kw.predict, source, folder / "b", "camera"),
            "sign": partial(kw.sign, folder / "b", key, inputs=[source], model="camera"),
        },
        1,
    )
    share = seconds["sign"] / seconds["predict"]
    print(f"1,000 photos: {seconds['predict']:.1f} s; signing adds {share:.1%}")


if __name__ == "__main__":
    models()
    with TemporaryDirectory() as scratch:
        cold_start(Path(scratch))
        signing(Path(scratch))
