"""What a run leaves beside its model: curves, sample overlays and scores."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import keras

from keras_water.data.dataset import Dataset
from keras_water.errors import ModelError
from keras_water.evaluation.plots import case_panels, training_curves
from keras_water.evaluation.scoring import score_pairs
from keras_water.files.atomic import write_json
from keras_water.files.figures import picture_grid, save_figure
from keras_water.files.tables import write_csv
from keras_water.models.contract import attach_card, card_of
from keras_water.models.loading import load
from keras_water.models.storage import load_keras, save_keras
from keras_water.progress import say
from keras_water.training.lineage import unseen_tests
from keras_water.training.loop import MODEL_FILE
from keras_water.training.settings import TrainingSettings

REPORT_FILES = ("scores.json", "settings.json", "history.csv", "curves.png", "samples.png")
_SAMPLES = 6


def epoch_line(row: dict[str, Any], epochs: int) -> str:
    """One line of progress."""
    iou, miou = ("-" if row[k] is None else f"{row[k]:.1f}" for k in ("val_water_iou", "val_miou"))
    return (
        f"epoch {row['epoch']}/{epochs}: loss {row['loss']:.3f}, val loss {row['val_loss']:.3f}, "
        f"water IoU {iou}, mIoU {miou}, {row['seconds']:.0f} s"
    )


def write_report(
    folder: Path,
    datasets: Sequence[Dataset],
    history: list[dict[str, Any]],
    settings: TrainingSettings,
    trained: keras.Model,
) -> tuple[keras.Model, dict[str, dict[str, Any]]]:
    """Scores the best model as `evaluate` would, and notes the scores and splits in its card."""
    model, digests = _reopened(folder / MODEL_FILE, trained), card_of(trained).splits
    segmenter = load(model)
    scores: dict[str, dict[str, Any]] = {}
    for dataset in datasets:
        tested = unseen_tests(dataset, digests) if settings.score_test else []
        for split, held in (("val", dataset.splits.get("val")), ("test", tested)):
            if held and not any(pair.is_draft for pair in held):
                doubt = {"doubt": dataset.doubt} if dataset.doubt else {}
                scores[f"{dataset.name}/{split}"] = score_pairs(segmenter, held).scores | doubt
    headlines = {
        name: {key: row[key] for key in ("water_iou", "miou")} for name, row in scores.items()
    }
    model = attach_card(model, replace(card_of(model), scores=headlines, splits=digests))
    save_keras(model, folder / MODEL_FILE)
    write_json(folder / "scores.json", scores)
    write_json(folder / "settings.json", asdict(settings))
    write_csv(folder / "history.csv", history)
    save_figure(training_curves(history), folder / "curves.png")
    pairs = [pair for dataset in datasets for pair in dataset.splits.get("val", [])]
    shown = pairs[:: -(-len(pairs) // _SAMPLES)]
    save_figure(picture_grid([case_panels(segmenter, p) for p in shown]), folder / "samples.png")
    return model, scores


def _reopened(path: Path, trained: keras.Model) -> keras.Model:
    """The saved model. If it holds the user's own code, only its weights can be read back."""
    try:
        return load_keras(path)
    except ModelError as error:
        with suppress(OSError, ValueError):  # else the file itself is damaged
            trained.load_weights(path)
            say(f"only code that defines its layers can open this model ({error})")
            return trained
        raise
