"""Every command and its Python call, on a small input and on a large one.

A command's time includes its start; a call's does not. Name commands to time only those.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import inputs
from measuring import CLI, run

import keras_water as kw
from keras_water.cli.console import print_table
from keras_water.files.photos import write_picture

Job = tuple[str, list[Any], Callable[[Path], object]]  # the input, the arguments, the call


def jobs(folder: Path, large: bool, keys: tuple[Path, Path]) -> list[Job]:
    photo_count, frames, side, pairs = (1000, 1000, 6000, 300) if large else (1, 30, 600, 12)
    shape = (4000, 6000) if large else (480, 640)
    photos = inputs.photos(folder / "photos", photo_count, (480, 640))
    video = inputs.video(folder / "pan.mp4", frames)
    scenes = [inputs.scene(folder / f"202{n}-06-30.tif", side, seed=n) for n in (0, 1)]
    data = kw.generate_dataset(folder / "set", pairs)
    photo = folder / "photo.jpg"
    write_picture(photo, inputs.picture(0, kw.ModelCard(size=shape)))
    (private, public), both = keys, f"{pairs} pairs"
    fit: dict[str, Any] = {"size": (64, 64), "epochs": 1}
    flags, pixels = ["--size", 64, "--epochs", 1], f"{shape[1]}x{shape[0]} photo"
    return [
        (f"{photo_count} photos", ["predict", photos], lambda o: kw.predict(photos, o)),
        (pixels, ["predict", photo], lambda o: kw.predict(photo, o)),
        (
            f"{frames} frames",
            ["predict", video, "--no-overlay"],
            lambda o: kw.predict(video, o, overlay=False),
        ),
        (f"{side}² scene", ["predict", scenes[0]], lambda o: kw.predict(scenes[0], o)),
        (f"two {side}² scenes", ["change", *scenes], lambda o: kw.change(scenes, o)),
        (f"{photo_count} photos", ["label", photos], lambda o: kw.label(photos, o)),
        (both, ["inspect", data], lambda o: kw.inspect(data, o)),
        (
            both,
            ["evaluate", data, "--split", "all"],
            lambda o: kw.evaluate(data, None, o, split="all"),
        ),
        (
            f"{photo_count} files",
            ["sign", photos, "--key", private],
            lambda _: kw.sign(photos, private),
        ),
        (
            f"{photo_count} files",
            ["verify", photos, "--key", public],
            lambda _: kw.verify(photos, public),
        ),
        (pixels, ["explain", photo], lambda o: kw.grad_cam(photo, None, o)),
        (
            both,
            ["train", data, "--model", "camera", *flags],
            lambda o: kw.train(data, o, model="camera", **fit),
        ),
        (
            both,
            ["compare", data, "--arch", "unet", "--option", "width=4", *flags],
            lambda o: kw.compare(data, ["unet"], o, options={"width": 4}, **fit),
        ),
        (
            both,
            ["export", "camera", "--int8", "--calibrate", data],
            lambda o: kw.export_model("camera", o, precision="int8", calibrate=data),
        ),
    ]


def main(folder: Path) -> None:
    keys, rows = kw.keygen(folder / "keys"), []
    for large in (False, True):
        place = folder / str(large)
        for number, (what, arguments, call) in enumerate(jobs(place, large, keys)):
            name = arguments[0]
            if sys.argv[1:] and name not in sys.argv:
                continue
            ending = ".tflite" if name == "export" else ""
            first, second = (place / f"{way}-{number}{ending}" for way in ("command", "call"))
            output: list[Any] = [] if name in ("sign", "verify") else ["-o", first]
            seconds, mib = run(*CLI, *arguments, *output)
            started = time.perf_counter()
            call(second)
            timed = {"command s": seconds, "Python s": time.perf_counter() - started, "MiB": mib}
            rows.append({"command": name, "input": what, **timed})
    print_table(rows)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
