"""Brings photos and the frames of videos into a set, and drafts their masks."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image

from keras_water.arrays import Array
from keras_water.data.digests import file_digest
from keras_water.errors import InputError, UsageError
from keras_water.files.atomic import write_bytes
from keras_water.files.folders import fold
from keras_water.files.inputs import Source
from keras_water.files.photos import open_header, read_photo, stored_orientation
from keras_water.limits import MAX_DRAFTS
from keras_water.parallel import ordered_map
from keras_water.progress import progress_bar, say
from keras_water.runtime.preprocess import resize
from keras_water.teaching.drafts import IMAGES, Draft, Notes, write_draft
from keras_water.teaching.impression import Eye
from keras_water.teaching.polygons import outlined, tracing_size
from keras_water.teaching.review import look_of
from keras_water.video.frames import file_frames

_KEPT_AS_THEY_ARE = {"JPEG": (".jpg", ".jpeg"), "MPO": (".jpg", ".jpeg"), "PNG": (".png",)}
_LONGEST_STEM = 200  # bytes


@dataclass(frozen=True)
class _Arrival:
    """A photo's file or a frame's pixels, its digest, and its name in the set without a suffix."""

    picture: Path | Callable[[], Array]
    source: str
    stem: str


def take_in(
    sources: Sequence[Source],
    root: Path,
    drafts: dict[str, Draft],
    eye: Eye,
    every_s: float,
    threads: int,
) -> list[str]:
    """Adds to `drafts` the pictures that they lack. Returns a message for each that failed."""
    failed: list[str] = []
    if len(sources) > MAX_DRAFTS:
        raise UsageError(f"{len(sources):,} inputs: a set holds at most {MAX_DRAFTS:,} drafts")

    def drafted(arrival: _Arrival) -> Draft | str:
        try:
            image, pixels = _stored(arrival, root / IMAGES)
            return draft_of(image, eye, arrival.source, pixels)
        except InputError as error:
            return str(error)

    with progress_bar("drafting", None) as advance:
        for found in ordered_map(drafted, _new(sources, root, drafts, every_s, failed), threads):
            if isinstance(found, str):
                failed.append(found)
            else:
                drafts[found.image.name] = found
            advance()
    for message in failed:
        say(f"error: {message}")
    return failed


def draft_of(
    image: Path, eye: Eye, source: str, pixels: Array | None = None, earlier: Sequence[str] = ()
) -> Draft:
    """Writes the model's own draft of a picture, after the drafts whose digests are `earlier`."""
    seen = eye(image, pixels)
    notes = Notes(source, eye.segmenter.card.name, round(seen.doubt, 3), look_of(seen), (*earlier,))
    mask = resize(seen.logit, tracing_size(seen.size)) > 0
    return write_draft(image, notes, outlined(mask, seen.size))


def _new(
    sources: Sequence[Source],
    root: Path,
    drafts: dict[str, Draft],
    every_s: float,
    failed: list[str],
) -> Iterator[_Arrival]:
    known = {draft.notes.source for draft in drafts.values()}
    taken = {fold(path.stem): path for path in root.glob(f"{IMAGES}/*")}
    for source in sources:
        try:
            for arrival in _pictures(source, every_s):
                if arrival.source in known:
                    continue
                if len(known) >= MAX_DRAFTS:
                    raise InputError(f"{source.name}: the set is full, at {MAX_DRAFTS:,} drafts")
                known.add(arrival.source)
                stems = (arrival.stem + f"-{n}" * (n > 1) for n in count(1))
                stem = next(s for s in stems if _is_free(taken.get(fold(s)), arrival))
                taken[fold(stem)] = root
                yield replace(arrival, stem=stem)
        except (InputError, OSError) as error:
            failed.append(str(error))


def _is_free(holder: Path | None, arrival: _Arrival) -> bool:
    """A name is also free if it holds this very photo, and no labels."""
    if holder is None or not holder.is_file() or holder.with_suffix(".json").exists():
        return holder is None
    return arrival.source == _digest(holder) and _is_plain(holder)


def _digest(path: Path) -> str:
    return file_digest(path).hex()[:24]


def _pictures(source: Source, every_s: float) -> Iterator[_Arrival]:
    if source.kind not in ("photo", "video"):
        raise InputError(f"{source.name}: drafts are made of photos and video files only")
    if not source.path.exists():
        raise InputError(f"{source.name}: no such file; check its name")
    stem = source.stem.replace("/", "_").encode(errors="replace")[:_LONGEST_STEM]
    name, digest = stem.decode(errors="ignore").lstrip(".") or "picture", _digest(source.path)
    if source.kind == "photo":
        yield _Arrival(source.path, digest, name)
        return
    due = 0.0
    for number, frame in enumerate(file_frames(source.path)):
        if (moment := (frame.time_s or 0) + 1e-6) >= due:
            due = (moment // every_s + 1) * every_s
            yield _Arrival(frame.rgb, f"{digest}@{number}", f"{name}_{number:06}")


def _is_plain(path: Path) -> bool:
    """Whether every labelling tool shows a photo as we do."""
    with open_header(path) as header:
        named = path.suffix.lower() in _KEPT_AS_THEY_ARE.get(str(header.format), ())
        deep = any(";16" in str(tile.args) for tile in getattr(header, "tile", ()))
        plain = named and not deep and header.mode in ("RGB", "RGBA", "L", "P")
    return plain and stored_orientation(path) == 1


def _stored(arrival: _Arrival, folder: Path) -> tuple[Path, Array]:
    """Copies a picture into the set, or saves it there upright."""
    picture = arrival.picture
    pixels, valid = read_photo(picture) if isinstance(picture, Path) else (picture(), None)
    if isinstance(picture, Path) and _is_plain(picture):
        suffix, content = picture.suffix, picture.read_bytes()
    else:
        opaque, buffer = valid is None or valid.all(), io.BytesIO()
        saved = pixels if valid is None or opaque else np.dstack([pixels, valid * np.uint8(255)])
        Image.fromarray(saved).save(buffer, "JPEG" if opaque else "PNG", quality=95)
        suffix, content = ".jpg" if opaque else ".png", buffer.getvalue()
    write_bytes(image := folder / (arrival.stem + suffix), content)
    return image, pixels
