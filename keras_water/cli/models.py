"""`keras-water models`."""

from typing import Annotated

from typer import Argument

import keras_water as kw
from keras_water.cli import options
from keras_water.cli.console import print_json, print_table


def models(
    model: Annotated[str | None, Argument(help="Print this model's card instead.")] = None,
    as_json: options.Json = False,
) -> None:
    """List the presets, indices and architectures."""
    if model:
        print(kw.load(model).card.to_json(), end="")
    elif as_json:
        print_json(kw.list_models())
    else:
        print_table(kw.list_models())
