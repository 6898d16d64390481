"""The `keras-water` command."""

import signal
import sys
from typing import Annotated

import typer

from keras_water import __version__
from keras_water.cli.benchmark import benchmark
from keras_water.cli.change import FloodCommand, change, flood
from keras_water.cli.compare import compare
from keras_water.cli.console import run_command, tune_process
from keras_water.cli.evaluate import evaluate, sample
from keras_water.cli.explain import explain
from keras_water.cli.export import export
from keras_water.cli.inspect import inspect
from keras_water.cli.label import label, page
from keras_water.cli.models import models
from keras_water.cli.predict import predict
from keras_water.cli.signatures import keygen, sign, verify
from keras_water.cli.train import train

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (predict, change, flood, label, inspect, train, compare, evaluate, sample, explain):
    app.command(cls=FloodCommand if command is flood else None)(command)
app.command("app")(page)
for other in (export, keygen, sign, verify, benchmark, models):
    app.command()(other)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"keras-water {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print it.")
    ] = False,
) -> None:
    """Find the water in any picture, from a boat's camera to a satellite scene."""


def main() -> None:
    """The entry point."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that partial files are removed
    tune_process()
    run_command(app)
