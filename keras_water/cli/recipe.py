"""The command line that every paper's recipe shares."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

import keras_water as kw
from keras_water.cli import options
from keras_water.cli.console import print_table, run_command, tune_process
from keras_water.cli.train import print_run
from keras_water.errors import UsageError
from keras_water.files.output import result_files
from keras_water.files.tables import write_csv
from keras_water.models.registry import architecture
from keras_water.progress import say

_SHORT_RUN: dict[str, Any] = {
    "size": (64, 64),
    "epochs": 4,
    "steps_per_epoch": 25,
    "batch_size": 8,
    "pretrained": False,
    "learning_rate": 3e-3,
}


@dataclass(frozen=True)
class Entrant:
    """A row of a paper's table: what we train for it, and the figures that the paper prints."""

    architecture: str
    printed: Mapping[str, float] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Recipe:
    """A paper's settings, the rows of its ablation as changes to them, and its line-up.

    Attributes:
        source: Says where the `table`'s printed figures are from, and on what they were measured.
    """

    settings: kw.TrainingSettings
    ablation: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    table: Mapping[str, Entrant] = field(default_factory=dict)
    source: str = ""

    def main(self) -> None:
        """Runs it from the command line."""
        app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
        app.command()(self._run)
        tune_process()
        run_command(app)

    def line_up(
        self,
        data: Any,
        folder: Path,
        settings: kw.TrainingSettings,
        folds: int | None = None,
        small: bool = False,
    ) -> list[dict[str, Any]]:
        """Trains the table's networks alike. Each of our scores is followed by the paper's.

        The settings' `options` are those of the paper's own network, and go to no other.
        """
        variants = {
            name: {
                "architecture": entrant.architecture,
                "options": dict(entrant.options)
                | (architecture(entrant.architecture).small if small else {}),
            }
            for name, entrant in self.table.items()
        }
        variants[str(settings.architecture)]["options"] |= settings.options
        rows = []
        for ours in kw.compare(data, variants, folder, replace(settings, options={}), folds=folds):
            printed, row = self.table[ours["model"]].printed, {}
            for key, value in ours.items():
                row[key] = value
                if any(key in entrant.printed for entrant in self.table.values()):
                    row[f"paper_{key}"] = printed.get(key)
            rows.append(row)
        with result_files(folder, "table") as desk:
            write_csv(desk / "table.csv", rows)
        return rows

    def _run(
        self,
        data: Annotated[
            list[str] | None, typer.Option(help="A labelled folder; else generated scenes.")
        ] = None,
        output: Annotated[
            Path | None, typer.Option("--output", "-o", help="The run's folder.")
        ] = None,
        config: options.Config = None,
        epochs: options.Epochs = None,
        steps_per_epoch: Annotated[int | None, typer.Option(min=1)] = None,
        batch_size: options.BatchSize = None,
        size: options.InputSize = None,
        seed: options.Seed = None,
        pretrained: options.Pretrained = None,
        learning_rate: float | None = None,
        precision: Annotated[str | None, typer.Option(help="A Keras precision policy.")] = None,
        option: options.Options = None,
        folds: options.Folds = None,
        ablation: Annotated[
            bool, typer.Option("--ablation", help="Train with and without each of its parts.")
        ] = False,
        table: Annotated[
            bool, typer.Option("--table", help="Train the paper's line-up, beside its figures.")
        ] = False,
        water: options.Water = None,
    ) -> None:
        """Train with the paper's settings, score the result, and export it to int8."""
        from keras_water.training.settings import read_settings

        if ablation and not self.ablation:
            raise UsageError("this paper has no ablation")
        if ablation and table:
            raise UsageError("give --ablation or --table, not both")
        settings = read_settings(config, self.settings) if config else self.settings
        name = str(settings.architecture)
        folder = output or Path("runs", name + "-table" * table + "-generated" * (not data))
        small = not data
        with TemporaryDirectory() as scratch:
            if not data:
                say("no --data: this is a short run of a small model on generated scenes")
                scenes = Path(scratch, "generated")
                data = [kw.generate_dataset(scenes, 48, (64, 64), settings.fit == "tile")]
                settings = replace(settings, options=architecture(name).small, **_SHORT_RUN)
            flags = options.given(
                epochs=epochs,
                steps_per_epoch=steps_per_epoch,
                batch_size=batch_size,
                size=options.parse_size(size),
                seed=seed,
                pretrained=pretrained,
                learning_rate=learning_rate,
                precision=precision,
                options=settings.options | options.parse_options(option),
            )
            settings = settings.changed(flags)
            sets = [kw.open_dataset(source, water) for source in data]
            if ablation:
                print_table(kw.compare(sets, self.ablation, folder, settings, folds=folds))
            elif table:
                print_table(self.line_up(sets, folder, settings, folds, small))
                say(f"paper_* is from {self.source}; the rest is ours, on this run's data")
            elif folds:
                print_table(kw.cross_validate(sets, folder, settings, folds=folds))
            else:
                run = kw.train(sets, folder, settings)
                print_run(run)
                import keras

                if keras.backend.backend() != "tensorflow":
                    say("to export it, run this again with KERAS_BACKEND=tensorflow")
                    return
                target = folder / "model_int8.tflite"
                print(kw.export_model(run.model_path, target, precision="int8", calibrate=sets))
