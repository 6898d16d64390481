"""`label`: from unlabelled photos to a set of drafts."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from keras_water.arrays import StrPath
from keras_water.data.pairing import pair_files
from keras_water.errors import UsageError
from keras_water.files.inputs import Source
from keras_water.files.output import output_folder
from keras_water.models.loading import load
from keras_water.parallel import ordered_map, thread_count
from keras_water.progress import say
from keras_water.runtime.presets import PHOTO_MODEL, PRESETS
from keras_water.scenes.options import SceneOptions
from keras_water.scenes.sources import gather_sources
from keras_water.teaching.drafts import IMAGES, Draft, holds_drafts, read_drafts
from keras_water.teaching.impression import Eye
from keras_water.teaching.intake import draft_of, take_in
from keras_water.teaching.review import write_lists

EVERY_S = 1.0


@dataclass(frozen=True)
class Drafts:
    """The outcome of `label`: the set, the rows of `review.csv`, and a message for each failure."""

    folder: Path
    rows: list[dict[str, Any]] = field(repr=False)
    failed: list[str]


def label(
    inputs: StrPath | Sequence[StrPath],
    output: StrPath,
    model: Any = None,
    *,
    every_s: float = EVERY_S,
    threads: int | None = None,
) -> Drafts:
    """Drafts a mask for each picture, in a set that `train`, labelme and CVAT can open.

    Run again, it adds only new pictures. It never replaces what a person has done.

    Args:
        inputs: Photos, videos, or folders of them.
        output: The set's folder.
        model: Anything that `load` takes; by default the best for photos, or the set's own. If
            one is given, it also redraws the drafts that nobody has touched.
        every_s: The seconds between the frames that are taken from a video.
        threads: How many to use.
    """
    if not every_s > 0:
        raise UsageError(f"--every is {every_s}; give a number of seconds above 0")
    root, threads = Path(output), thread_count(threads)
    sources = sources_for(root, [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs))
    with output_folder(root):
        drafts = read_drafts(root)
        eye = eye_for(model, drafts, threads)

        def again(old: Draft) -> Draft:
            return draft_of(old.image, eye, old.notes.source, earlier=old.notes.drafted)

        untouched = [d for d in drafts.values() if d.status == "draft" and not d.notes.strokes]
        for draft in ordered_map(again, [] if model is None else untouched, threads):
            drafts[draft.image.name] = draft
        failed = take_in(sources, root, drafts, eye, every_s, threads)
        return Drafts(root, write_lists(root, drafts) if drafts else [], failed)


def sources_for(root: Path, inputs: Sequence[StrPath]) -> list[Source]:
    """The inputs, without the set's own pictures, and without masks."""
    home, sources, is_set = root.resolve(), [], holds_drafts(root)
    for source in gather_sources(inputs, SceneOptions()):
        place = source.path.resolve()
        if not place.is_relative_to(home):
            sources.append(source)
        elif not is_set and place.parent != home / IMAGES:
            raise UsageError(f"{source.name}: lies in the set; give the set a folder of its own")
    masks = set(pair_files([Path(s.stem + s.path.suffix) for s in sources]).pairs.values())
    if masks:
        say(f"{len(masks)} files are taken for masks of other pictures, and left out")
    return [source for source in sources if Path(source.stem + source.path.suffix) not in masks]


def eye_for(model: Any, drafts: dict[str, Draft], threads: int, remembered: int = 0) -> Eye:
    """An eye for this model, or else for the preset that drafted the set."""
    if model is None:
        used = (draft.notes.model for draft in drafts.values())
        model = next((name for name in used if name in PRESETS), PHOTO_MODEL)
    return Eye(load(model, threads).shared_by(threads), remembered)
