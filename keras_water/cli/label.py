"""`keras-water label` and `keras-water app`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import keras_water as kw
from keras_water.cli import options
from keras_water.cli.console import print_table

_SHOWN_ROWS = 5


def label(
    inputs: Annotated[
        list[Path], Argument(metavar="PHOTOS...", help="Photos, videos, or folders of them.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="The set to write, or to add to.")],
    model: options.Model = None,
    every: Annotated[float, Option(help="Seconds between the frames taken from a video.")] = 1.0,
    threads: options.Threads = None,
) -> None:
    """Draft masks for unlabelled photos, to be corrected and trained on."""
    made = kw.label(inputs, output, model, every_s=every, threads=threads)
    if drafts := [row for row in made.rows if row["status"] == "draft"]:
        print("look at these first:")
        print_table(
            [{key: row[key] for key in ("picture", "doubt")} for row in drafts[:_SHOWN_ROWS]]
        )
    if counts := Counter(row["status"] for row in made.rows):
        held = ", ".join(f"{status}: {number}" for status, number in counts.items())
        print(f"{made.folder} holds {counts.total()} pictures ({held}); see its review.csv")
        print("correct them with `keras-water app`, labelme or CVAT")
    raise Exit(1 if made.failed else 0)


def page(
    folder: Annotated[Path | None, Argument(help="Photos to teach on, or a set of drafts.")] = None,
    model: Annotated[str | None, Option(help="A model to offer and to teach on.")] = None,
    port: Annotated[
        int | None, Option(min=1, max=65_535, help="By default the first free.")
    ] = None,
    browser: Annotated[bool, Option(help="Open the page in your browser.")] = True,
    threads: options.Threads = None,
) -> None:
    """Try, teach and measure in a page that only this computer can open."""
    with kw.app(folder, model, port=port, browser=browser, threads=threads) as served:
        print(f"open {served.url} in a browser; Ctrl-C stops it", flush=True)
        served.wait()
