"""What the presets' recipes share: training in stages, and packing the result."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import keras_water as kw
from keras_water.arrays import IGNORE, Array
from keras_water.card import DataCredit
from keras_water.cli.console import print_table, run_command
from keras_water.errors import UsageError
from keras_water.extras import require_keras
from keras_water.files.atomic import write_bytes
from keras_water.files.photos import write_picture
from keras_water.parallel import ordered_map
from keras_water.runtime.litert import encoder_file

_RELEASE = "db5c780"
_NO_TERMS = "none found"
CREDITS = {
    "usvinland": ("ORCA-Tech: Cheng et al., USVInland, 2021", _NO_TERMS),
    "tampere": ("Taipalmaa et al., Tampere-WaterSeg, 2019", _NO_TERMS),
    "intcatch": ("Steccanella et al., IntCatch, 2020", "its repository is AGPL-3.0"),
    "sift-flow": ("Liu, Yuen and Torralba, SIFT Flow (LabelMe)", _NO_TERMS),
    "flood-area": (
        "Faizal Karim, Flood Area Segmentation (Kaggle)",
        "CC0, second-hand and doubtful",
    ),
    "water-bodies": (
        "Francisco Escobar, Satellite Images of Water Bodies (Kaggle)",
        "none found; treat as non-commercial",
    ),
    "msrc": ("Microsoft Research Cambridge, MSRC-v2", "non-commercial"),
    "photos": (
        "probably Roadway Flooding (Sazara et al.), FloodDET, SUN and AMOS; BSDS500; "
        "Marques et al.; RIVeR; model-labelled",
        "none found; RIVeR's repository is AGPL-3.0",
    ),
    "radar": ("Bonafilia et al., Sen1Floods11, 2020; DrivenData's STAC Overflow", _NO_TERMS),
    "dubai": ("Humans in the Loop with MBRSC", "CC0, second-hand"),
    "europe": ("Helber et al., EuroSAT; labelled by a rule", _NO_TERMS),
    "eurosat": ("Helber et al., EuroSAT", "MIT, second-hand"),
    "resisc": ("Cheng et al., NWPU-RESISC45", _NO_TERMS),
    "water-shapes": ("Luo et al., Earth Surface Water", _NO_TERMS),
    "spectra": (
        "Cloud to Street's Global Flood Database; Aberle et al.; ROSSyndicate's volunteers",
        "MIT",
    ),
    "six-band": ("probably the 2024 IEEE GRSS Data Fusion Contest, track 2", _NO_TERMS),
}
IMAGENET = DataCredit(
    "ImageNet-1k, through timm/mobilenetv4_conv_small.e2400_r224_in1k",
    "Deng et al.; weights by Ross Wightman",
    "weights Apache-2.0; ImageNet's terms are for non-commercial research",
)
DINOV2 = DataCredit(
    "LVD-142M, through facebook/dinov2-small", "Oquab et al., DINOv2, 2023", "weights Apache-2.0"
)
CAMERA_SETS = ("usvinland", "tampere", "sift-flow", "flood-area", "msrc")
CAMERA_AUGMENTATION = kw.Augmentation(
    flip=True,
    rotation=12,
    zoom=(0.85, 1.5),
    stretch=0.3,
    light=0.3,
    colour=0.2,
    grey=0.08,
    upright=0.12,
    night=0.08,
    blur=0.15,
    noise=0.03,
    paste=0.1,
)
NOMINAL_RESOLUTION = "The ground resolution is an estimate: the sets carry no georeference."
_SCORES_NOTE = "Scores are on copies of the sets that were scaled down and saved again."
_FALLING_EPOCHS = 12


def write_scenes(
    folder: Path, count: int, make: Callable[[int, np.random.Generator], tuple[Array, Array]]
) -> None:
    """Writes the pictures and labels that `make` gives for each number, with a seed of its own."""

    def write(number: int) -> None:
        write_pair(folder, str(number), *make(number, np.random.default_rng([count, number])))

    list(ordered_map(write, range(count)))


def write_pair(folder: Path, name: str, picture: Array | Path, labels: Array) -> None:
    """Adds a picture, or a copy of its file, and its mask to a derived set."""
    if isinstance(picture, Path):
        write_bytes(folder / "train/images" / f"{name}{picture.suffix}", picture.read_bytes())
    else:
        write_picture(folder / "train/images" / f"{name}.png", picture)
    write_mask(folder, name, labels)


def write_mask(folder: Path, name: str, labels: Array) -> None:
    """Adds a mask alone."""
    if labels.any():  # or the checks would take the all-water mask of open sea for a slip
        labels[0, 0] = IGNORE
    write_picture(folder / "train/masks" / f"{name}.png", labels)


def held_rate(settings: kw.TrainingSettings, epoch: int, _rate: float) -> float:
    """The rate rises for two epochs, is held, and falls through the last ones.

    Unlike a cosine, it lets a run's length be settled while it runs.
    """
    falling = ((settings.epochs - epoch - 0.5) / _FALLING_EPOCHS) ** 1.5
    return float(settings.peak_rate * min(1, 0.25 * 2**epoch, falling))


def placed(settings: kw.TrainingSettings, data: Path) -> kw.TrainingSettings:
    """A stage whose ingredients' paths start at the data's folder."""
    if shares := settings.composition:
        outlines, spectra = str(data / shares.outlines), str(data / shares.spectra)
        shares = replace(shares, outlines=outlines, spectra=spectra)
    return replace(settings, composition=shares, score_test=False)


@dataclass(frozen=True)
class PresetRecipe:
    """A preset's name, its sets, its stages (each starts from the last), and its card's fields.

    Attributes:
        released_start: Whether it starts from its weights of version 0.1.0, in Git's history.
        derive: Given the data's folder and one of its own, writes further sets and returns them.
        sources: What those, and any composed samples, are made from.
        scored: The sets whose scores go in the card; by default those that it trains on.
        pretraining: The data behind the pretrained encoder, and behind any teacher's.
    """

    name: str
    sets: tuple[str, ...]
    stages: tuple[kw.TrainingSettings, ...]
    card: dict[str, Any]
    released_start: bool = False
    derive: Callable[[Path, Path], list[Path]] = lambda data, folder: []
    sources: tuple[str, ...] = ()
    scored: tuple[str, ...] = ()
    pretraining: tuple[DataCredit, ...] = (IMAGENET,)

    def main(self) -> None:
        """Runs it from the command line."""
        run_command(lambda: typer.run(self._run))

    def _run(
        self,
        data: Annotated[Path, typer.Option(help="The folder that holds the sets.")],
        runs: Annotated[Path, typer.Option(help="Where the stages' runs go.")] = Path("runs"),
        output: Annotated[Path | None, typer.Option(help="saved_models, for a release.")] = None,
        split: Annotated[str, typer.Option(help="Score test only for a release.")] = "val",
    ) -> None:
        """Train the preset, export it to int8, score that file and write its card."""
        require_keras("a recipe")
        import keras

        folders = [*(data / name for name in self.sets), *self.derive(data, runs / self.name)]
        sets = [kw.open_dataset(folder, classes=self.stages[0].classes) for folder in folders]
        model = self._released(runs / self.name) if self.released_start else None
        for number, stage in enumerate(self.stages, 1):
            settings, folder = placed(stage, data), runs / f"{self.name}-{number}"
            rates = keras.callbacks.LearningRateScheduler(partial(held_rate, settings))
            callbacks = [rates] * (settings.schedule == "constant")
            model = kw.train(sets, folder, settings, model=model, callbacks=callbacks).model_path
        if keras.backend.backend() != "tensorflow":
            raise UsageError("it is trained; to export it, run this with KERAS_BACKEND=tensorflow")
        scored = [kw.open_dataset(data / name) for name in self.scored] or sets
        self.pack(kw.load_keras(model), sets, scored, output or runs, split)

    def _released(self, folder: Path) -> Path:
        name = f"{_RELEASE}:saved_models/{self.name}.safetensors"
        stored = subprocess.check_output(["git", "show", name], cwd=Path(__file__).parent)
        write_bytes(folder / "released.safetensors", stored)
        return folder / "released.safetensors"

    def pack(
        self, model: Any, sets: list[Any], scored: list[Any], folder: Path, split: str
    ) -> None:
        """Writes the weights, the int8 file made from exactly those weights, and the card."""
        from keras_water.export.halves import write_decoder, write_encoder
        from keras_water.export.tflite import with_card
        from keras_water.models.contract import card_of, rebuild
        from keras_water.models.halves import has_halves
        from keras_water.models.storage import save_weights

        model = rebuild(model, self.card.get("size"))
        names = (*self.sets, *self.sources)
        credits = (*self.pretraining, *(DataCredit(name, *CREDITS[name]) for name in names))
        card = replace(
            card_of(model),
            name=self.name,
            training_data=credits,
            scores={},
            splits=None,
            **self.card,
        )
        weights, export, text = (
            folder / f"{self.name}.{s}" for s in ("safetensors", "tflite", "json")
        )
        save_weights(kw.attach_card(model, card), weights)
        if has_halves(model):  # the encoder's file stays as it is, since it is frozen
            if not encoder_file(export).exists():
                write_encoder(model, encoder_file(export))
            write_decoder(kw.load_keras(weights), export)
        else:
            print(kw.export_model(weights, export, precision="int8", calibrate=sets))
        shipped = kw.load(export)

        scores, notes = {}, [*shipped.card.notes, _SCORES_NOTE]
        for dataset in scored:
            if held := next((name for name in (split, "val") if name in dataset.splits), None):
                found = kw.evaluate(dataset, shipped, split=held)
                scores[f"{dataset.name}/{held}"] = {
                    key: round(found.scores[key], 2)
                    for key in ("water_iou", "miou", "waterline_error_px", "dry_false_water")
                    if found.scores[key] is not None
                }
                worst = (f"{p['name']} ({p['wrong_percent']:.0f}%)" for p in found.pictures[:3])
                notes.append(f"The most wrong pixels in {dataset.name}: {', '.join(worst)}.")
        card = replace(shipped.card, scores=scores, notes=tuple(notes))
        write_bytes(export, with_card(export.read_bytes(), card))
        write_bytes(text, card.to_json().encode())
        print_table([{"split": name, **row} for name, row in scores.items()])
