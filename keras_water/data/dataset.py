"""A labelled data set: pairs of a picture and its labels, by split."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from keras_water.arrays import StrPath
from keras_water.card import RGB, ModelCard
from keras_water.data.pair import Pair
from keras_water.values import PICTURE

SPLITS = ("train", "val", "test")
UNSPLIT = "all"
UNSOUND = "cannot be split soundly"  # how each `doubt` begins
ACCEPT_SOME = "a draft is not the truth, so first correct or accept a few"


@dataclass(frozen=True)
class Problem:
    """Something wrong with one file: its kind, the file's path inside the set, and the details."""

    kind: str
    file: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.kind.replace('_', ' ')}: {self.file}" + f" ({self.detail})" * bool(
            self.detail
        )


@dataclass(frozen=True)
class Dataset:
    """Pairs under "train", "val" and "test", or under "all" if the set has no splits.

    Attributes:
        name: The name of its folder.
        splits: Its pairs.
        bands: The bands that all its pictures have.
        values: What their pixels hold.
        labelling: How its labels were understood, in words.
        problems: The files that could not be paired or opened.
        keepalive: Whatever must live as long as the files are needed.
        left_out: The pairs that the checks before training took out.
        classes: The classes that it was opened with, if any.
        doubt: Why the splits that were drawn for it flatter a model, if they do.
    """

    name: str
    splits: dict[str, list[Pair]] = field(repr=False)
    bands: tuple[str, ...] = RGB
    values: str = PICTURE
    labelling: str = ""
    problems: tuple[Problem, ...] = field(default=(), repr=False)
    keepalive: Any = field(default=None, repr=False)
    left_out: tuple[Pair, ...] = field(default=(), repr=False)
    classes: tuple[str, ...] = ()
    doubt: str = ""

    @property
    def pairs(self) -> list[Pair]:
        """Every pair, whatever its split."""
        return [pair for pairs in self.splits.values() for pair in pairs]

    @property
    def identity(self) -> Path:
        """The folder that holds all its pictures; for a temporary copy, just its name."""
        if self.keepalive:
            return Path(self.name)
        return Path(os.path.commonpath([pair.image.absolute().parent for pair in self.pairs]))

    @property
    def drafts(self) -> list[Pair]:
        """The pairs whose labels nobody has accepted."""
        return [pair for pair in self.pairs if pair.is_draft]

    @property
    def validates_on_drafts(self) -> bool:
        """Whether drafts stand in for its validation split, which then gives no scores."""
        return any(pair.is_draft for pair in self.splits.get("val", []))

    def without_drafts(self) -> "Dataset":
        """The set with only the labels that may be scored on."""
        splits = {name: [p for p in held if not p.is_draft] for name, held in self.splits.items()}
        return replace(self, splits={name: held for name, held in splits.items() if held})

    def for_card(self, card: ModelCard, needs_scale: bool = True) -> "Dataset":
        """The set with its rasters read in the bands and values that a model takes."""

        def fitted(pair: Pair) -> Pair:
            if pair.scene is None:
                return pair
            pair.scene.check_fits(card, needs_scale)
            return replace(pair, bands=card.bands, values=card.values)

        splits = {split: list(map(fitted, pairs)) for split, pairs in self.splits.items()}
        return replace(self, splits=splits)


Source = StrPath | Dataset


def as_sources(data: Source | Sequence[Source]) -> list[Source]:
    """One data set, or several, as a list."""
    return [data] if isinstance(data, str | os.PathLike | Dataset) else list(data)
