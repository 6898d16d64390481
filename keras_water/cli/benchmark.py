"""`keras-water benchmark`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import keras_water as kw
from keras_water.cli import options
from keras_water.cli.console import print_json, print_table


def benchmark(
    model: Annotated[list[str] | None, Option(help="A preset or file; repeat for more.")] = None,
    threads: Annotated[list[int] | None, Option(min=1, help="A count; repeat for more.")] = None,
    delegate: Annotated[Path | None, Option(help="A LiteRT delegate's shared library.")] = None,
    seconds: Annotated[float, Option(min=0, max=600, help="How long to time each row.")] = 1.0,
    as_json: options.Json = False,
) -> None:
    """Time the models on this device."""
    rows = kw.benchmark(model or (), threads or (), delegate=delegate, seconds=seconds)
    print_json(rows) if as_json else print_table(rows)
