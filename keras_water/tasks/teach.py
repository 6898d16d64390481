"""`teach`: from a folder of photos, or a set of drafts, to a lesson."""

from pathlib import Path
from typing import Any

from keras_water.arrays import StrPath
from keras_water.errors import InputError, UsageError
from keras_water.files.output import output_folder
from keras_water.parallel import thread_count
from keras_water.tasks.label import EVERY_S, eye_for, sources_for
from keras_water.teaching.drafts import holds_drafts, read_drafts
from keras_water.teaching.intake import take_in
from keras_water.teaching.lesson import REMEMBERED, Lesson

TAUGHT = "taught"


def teach(folder: StrPath, model: Any = None, *, threads: int | None = None) -> Lesson:
    """Opens a lesson, as it was left.

    Args:
        folder: A set that `label` wrote; or photos and videos, whose set is `folder/taught`.
        model: What the strokes correct; by default the preset that drafted the set.
        threads: How many to use.

    Example:
        >>> lesson = kw.teach("photos")
        >>> lesson.paint(lesson.names[0], kw.Stroke(water=False, points=[(0.1, 0.8), (0.3, 0.8)]))
        >>> lesson.distil("river.tflite")
    """
    folder, threads = Path(folder), thread_count(threads)
    if not folder.is_dir():
        raise UsageError(f"{folder}: no such folder")
    root = folder if holds_drafts(folder) else folder / TAUGHT
    sources = [] if root == folder else sources_for(root, [folder])
    with output_folder(root):
        drafts = read_drafts(root)
        eye = eye_for(model, drafts, threads, REMEMBERED)
        pictures = [source for source in sources if source.kind != "raster"]
        failed = take_in(pictures, root, drafts, eye, EVERY_S, threads)
    if not drafts:
        raise InputError(failed[0] if failed else f"{folder}: holds no photos or videos")
    return Lesson(root, drafts, eye, threads)
