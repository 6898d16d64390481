"""A person's strokes on a set of drafts, and the masks that follow from them."""

import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from keras_water.arrays import IGNORE, WATER, Array, Size, StrPath
from keras_water.data.outlines import IGNORE_NAMES, WATER_NAMES, Drawing
from keras_water.errors import UsageError
from keras_water.extras import require_keras
from keras_water.parallel import ordered_map
from keras_water.runtime.preprocess import resize, resize_labels
from keras_water.teaching.classifier import GRID, MOST_EXAMPLES, Classifier, Example, fit
from keras_water.teaching.drafts import Draft, write_draft
from keras_water.teaching.impression import Eye
from keras_water.teaching.polygons import outlined, tracing_size
from keras_water.teaching.review import review_order, write_lists
from keras_water.teaching.strokes import Stroke, painted

if TYPE_CHECKING:
    from keras_water.teaching.distilling import Distilled

STEPS = 300
REMEMBERED = 200  # impressions, of 1.6 MB each


class Lesson:
    """Teaches with strokes; `kw.teach` makes one. Each stroke is on disk before its call returns.

    Attributes:
        folder: The set.
        names: Its pictures, those most worth a look first.
    """

    def __init__(self, folder: Path, drafts: dict[str, Draft], eye: Eye, threads: int) -> None:
        self.folder, self.names = folder, review_order(drafts)
        self._drafts, self._eye, self._threads = drafts, eye, threads
        self._examples: dict[str, Example] = {}
        self._classifier: Classifier | None = None
        self._doubt = float(np.median([draft.notes.doubt for draft in drafts.values()]))
        self._lock = threading.RLock()
        taught = [name for name in drafts if self._teaches(name)]
        taught.sort(key=lambda name: bool(self.strokes(name)))
        self._learn(*taught[-MOST_EXAMPLES:])

    def image(self, name: str) -> Path:
        """A picture's file."""
        return self._draft(name).image

    def status(self, name: str) -> str:
        """Is "draft", "accepted", or "corrected" in another tool."""
        return self._draft(name).status

    def strokes(self, name: str) -> tuple[Stroke, ...]:
        """What has been brushed on a picture."""
        return self._draft(name).notes.strokes

    def mask(self, name: str, size: Size | None = None) -> Array:
        """A picture's water after all that was taught, as booleans at `size` or at its own."""
        draft = self._draft(name)
        seen = self._eye(draft.image)
        size, classifier = size or seen.size, self._classifier
        if draft.status != "draft" and draft.drawing:
            return _labels(draft.drawing, seen.size, size) == WATER
        mask = resize(classifier.logit(name, seen) if classifier else seen.logit, size) > 0
        brushed = painted(draft.notes.strokes, size)
        return np.where(brushed == IGNORE, mask, brushed == WATER)

    def paint(self, name: str, stroke: Stroke) -> None:
        """Adds a stroke to a draft, and learns from it for every picture."""
        with self._lock:
            self._expect(name, "draft")
            self._brush(name, (*self.strokes(name), stroke))

    def undo(self, name: str) -> None:
        """Makes an accepted picture a draft again, or else takes back its last stroke."""
        with self._lock:
            draft = self._expect(name, "draft", "accepted")
            if draft.status == "draft":
                return self._brush(name, self.strokes(name)[:-1])
            assert draft.drawing
            self._drafts[name] = write_draft(draft.image, draft.notes, draft.drawing, reopen=True)
            self._learn(name)

    def accept(self, name: str) -> None:
        """Says that a picture's mask is right as it is now. It then stays so, and teaches too."""
        with self._lock:
            if self.status(name) == "draft":
                self._write(name, accepted=True)
                self._learn(name)

    def save(self) -> None:
        """Writes every draft as it is now, for `train`, labelme and CVAT."""
        with self._lock:
            drafts = [name for name in self.names if self.status(name) == "draft"]
            list(ordered_map(self._write, drafts, self._threads))
            write_lists(self.folder, self._drafts)

    def look_ahead(self) -> None:
        """Runs the encoder on the first pictures, so that they are quick when their turn comes."""
        for name in self.names[: REMEMBERED - MOST_EXAMPLES]:
            self._eye(self.image(name))

    def distil(
        self,
        output: StrPath | None = None,
        steps: int = STEPS,
        progress: Callable[[float, str], object] = lambda share, doing: None,
    ) -> "Distilled":
        """Saves the drafts, fine-tunes a small preset on them, and exports that in int8.

        Args:
            output: The `.tflite` file; by default the first free `model-N.tflite` in the set.
            steps: Of training, on eight pictures each.
            progress: Is called with the share that is done, and what is being done.
        """
        require_keras("making a model")
        from keras_water.teaching.distilling import distil

        untouched = [name for name in self.names if not self._teaches(name)]
        self.save()
        start = self._eye.segmenter.card
        return distil(self.folder, untouched, start, output, steps, progress)

    def _draft(self, name: str) -> Draft:
        if name not in self._drafts:
            raise UsageError(f"{name}: is no picture of {self.folder}")
        return self._drafts[name]

    def _expect(self, name: str, *allowed: str) -> Draft:
        draft = self._draft(name)
        if draft.status not in allowed:
            way = "undo that first" if draft.status == "accepted" else "change it in that tool"
            where = " in another tool" * (draft.status == "corrected")
            raise UsageError(f"{name}: was {draft.status}{where}; {way}")
        return draft

    def _teaches(self, name: str) -> bool:
        return self.status(name) != "draft" or bool(self.strokes(name))

    def _brush(self, name: str, strokes: tuple[Stroke, ...]) -> None:
        draft = self._drafts[name]
        self._drafts[name] = replace(draft, notes=replace(draft.notes, strokes=strokes))
        self._learn(name)
        self._write(name)
        self._expect(name, "draft")  # another tool may have been at its file meanwhile

    def _write(self, name: str, accepted: bool = False) -> None:
        draft = self._drafts[name]
        size = self._eye(draft.image).size
        drawing = outlined(self.mask(name, tracing_size(size)), size)
        self._drafts[name] = write_draft(draft.image, draft.notes, drawing, accepted)

    def _learn(self, *changed: str) -> None:
        for name in changed:
            draft = self._drafts[name]
            self._examples.pop(name, None)
            if self._teaches(name) and draft.drawing:
                seen, whole = self._eye(draft.image), draft.status != "draft"
                labels = (
                    _labels(draft.drawing, seen.size, GRID)
                    if whole
                    else painted(draft.notes.strokes, GRID)
                )
                self._examples[name] = Example(seen, labels, whole)
        self._examples = dict(list(self._examples.items())[-MOST_EXAMPLES:])
        self._classifier = fit(self._examples, self._doubt) if self._examples else None


def _labels(drawing: Drawing, own: Size, size: Size) -> Array:
    labels = drawing.labels(own, WATER_NAMES, IGNORE_NAMES, {})
    return resize_labels(labels, size)
