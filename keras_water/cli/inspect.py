"""`keras-water inspect`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import keras_water as kw
from keras_water.cli import options
from keras_water.cli.console import print_json, print_table
from keras_water.cli.signed import signed
from keras_water.cli.train import files_of


def inspect(
    data: options.OneSet,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A folder for histograms and a contact sheet.")
    ] = None,
    as_json: options.Json = False,
    water: options.Water = None,
    ignore: options.Ignore = None,
    classes: options.Classes = None,
    bands: options.Bands = None,
    scale: options.Scale = None,
    offset: options.Offset = None,
    sign: options.Sign = None,
) -> None:
    """Show what a data set holds, and what is wrong with it."""
    dataset = kw.open_dataset(data, water, ignore, kw.SceneOptions(bands, scale, offset), classes)
    with signed(output, sign, files_of([dataset]), None, {"labels": dataset.labelling}):
        report = kw.inspect(dataset, output)
    if as_json:
        return print_json(report)
    splits, sizes = (
        ", ".join(f"{n} {key}" for key, n in report[part].items()) for part in ("splits", "sizes")
    )
    print(f"{report['name']}: {report['pairs']} pairs ({splits}), {report['usable_pairs']} usable")
    if report["drafts"]:
        print(f"drafts: {report['drafts']}, which nobody has corrected or accepted")
    print(f"bands: {', '.join(report['bands'])}\nlabels: {report['labels']}\nsizes: {sizes}")
    print(
        f"water: {report['water_fraction']:.1%} of the pixels that count; "
        f"{report['ignored_fraction']:.1%} ignored; {report['dry_pairs']} dry pictures\n"
    )
    if report["problems"]:
        print_table(report["problems"])
    else:
        print("no problems found")
    print(f"\nplots: {output or 'add -o DIR to draw them'}")
