"""Finds each picture's labels among a set's files, in whichever format they are."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

from keras_water.data.coco import read_coco
from keras_water.data.dataset import Problem
from keras_water.data.label_studio import BRUSH_FILE, read_brush_files, read_tasks
from keras_water.data.labelme import read_labelme
from keras_water.data.outlines import DAMAGE, Drawing
from keras_water.data.pairing import SPLIT_WORDS, Pairing, pair_files, split_of
from keras_water.data.yolo import (
    Description,
    is_description,
    names_for,
    read_description,
    read_yolo,
)
from keras_water.errors import InputError
from keras_water.files.folders import fold
from keras_water.files.suffixes import PHOTO_SUFFIXES, RASTER_SUFFIXES, VECTOR_SUFFIXES

PICTURE_SUFFIXES = PHOTO_SUFFIXES | RASTER_SUFFIXES
_UPLOAD = re.compile(r"^[0-9a-f]{8}-")  # what Label Studio puts before the name of an upload


@dataclass
class Labelled:
    """What a set's files hold. All paths are relative to its root.

    Attributes:
        files: Each picture's label file.
        drawings: Its shapes, if that file holds shapes in pixels.
        layers: All its label files, if it has one for each shape.
        lone: The pictures without labels.
        descriptions: YOLO's files of classes and splits.
        problems: What could not be read or paired.
    """

    files: dict[Path, Path] = field(default_factory=dict)
    drawings: dict[Path, Drawing] = field(default_factory=dict)
    layers: dict[Path, tuple[Path, ...]] = field(default_factory=dict)
    lone: list[Path] = field(default_factory=list)
    descriptions: list[Description] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def report(self, kind: str, path: Path, detail: object = "") -> None:
        """Notes a problem with a file."""
        self.problems.append(Problem(kind, path.as_posix(), str(detail)))


def find_labels(root: Path, files: Sequence[Path]) -> Labelled:
    """Pairs the files, and reads those that hold shapes."""
    found = Labelled()
    listings: dict[Path, dict[str, Drawing]] = {}
    for path in files:
        try:
            if path.suffix.lower() == ".json":
                listings[path] = _read_json(root / path)
        except InputError as error:
            found.report("unreadable", path, error)
    labelme = {path: drawings[""] for path, drawings in listings.items() if "" in drawings}
    usable = [
        path
        for path in files
        if path.suffix.lower() in PICTURE_SUFFIXES | VECTOR_SUFFIXES
        and not BRUSH_FILE.fullmatch(path.name)
    ]
    texts = _yolo_files(files, usable)
    pairing = pair_files([*usable, *labelme, *texts])
    found.files = dict(pairing.pairs)
    found.drawings = {
        image: labelme[file] for image, file in found.files.items() if file in labelme
    }
    _add_yolo(found, root, files)
    _add_listed(found, listings, pairing.lone_pictures)
    _add_brush_files(found, root, files, pairing.lone_pictures)
    _report_leftovers(found, pairing)
    return found


def _read_json(path: Path) -> dict[str, Drawing]:
    """Drawings by the name of their picture; a labelme file's is under ""."""
    try:
        content = json.loads(path.read_bytes())
        if isinstance(content, list):
            return read_tasks(content)
        if isinstance(content, dict) and "shapes" in content:
            return {"": read_labelme(content)}
        if isinstance(content, dict) and {"images", "annotations"} <= content.keys():
            return read_coco(content)
    except DAMAGE as error:
        raise InputError(f"{path}: damaged labels ({error!r}); export them again") from error
    return {}


def _yolo_files(files: Sequence[Path], pictures: Sequence[Path]) -> list[Path]:
    """The text files under `labels`; and, if classes are named, those called like a picture."""
    stems = {fold(path.stem) for path in pictures} if any(map(is_description, files)) else set()
    return [
        path
        for path in files
        if path.suffix.lower() == ".txt"
        and not (is_description(path) or path.stem.lower() in SPLIT_WORDS)
        and ("labels" in map(fold, path.parts) or fold(path.stem) in stems)
    ]


def _add_yolo(found: Labelled, root: Path, files: Sequence[Path]) -> None:
    texts = {image: file for image, file in found.files.items() if file.suffix.lower() == ".txt"}
    if texts:
        described = (read_description(root, path) for path in files if is_description(path))
        found.descriptions = list(filter(None, described))
    for image, file in texts.items():
        names = names_for(file, found.descriptions)
        try:
            found.drawings[image] = read_yolo(root / file, names)
        except InputError as error:
            found.report("unreadable", file, error)
            del found.files[image]


def _add_listed(
    found: Labelled, listings: dict[Path, dict[str, Drawing]], pictures: Sequence[Path]
) -> None:
    by_name: dict[str, list[Path]] = defaultdict(list)
    drafted = {image: own for image, own in found.drawings.items() if own.drafted}
    for path in (*pictures, *drafted):
        by_name[_as_uploaded(path.name)].append(path)
    masked = {_as_uploaded(image.name) for image in found.files}
    for listing, drawings in listings.items():
        for name, drawing in drawings.items():
            parts = PureWindowsPath(name).parts  # reads both kinds of slash
            key = _as_uploaded(parts[-1]) if parts else ""
            if image := _the_one(by_name.get(key, []), parts, listing):
                if own := drafted.get(image):  # another tool gives back the drafts too
                    drawing = replace(drawing, upright=True)
                    if drawing.digest in {own.digest, *own.drafted}:
                        continue
                    if not own.is_unchanged:
                        both = f"{listing.as_posix()} and {found.files[image].as_posix()}"
                        found.report(
                            "two_masks", image, f"{both} both correct it; the last is used"
                        )
                        continue
                found.files[image], found.drawings[image] = listing, drawing
            elif name and key not in masked:
                found.report("orphan_mask", listing, f"lists {name}")


def _as_uploaded(name: str) -> str:
    """What is left of a file's name in a web tool, which rewrites spaces and drops brackets."""
    return re.sub(r"[^-\w.]", "", _UPLOAD.sub("", fold(name)).replace(" ", "_"))


def _the_one(candidates: list[Path], parts: tuple[str, ...], listing: Path) -> Path | None:
    """The one picture that the file at `listing` means by a path of these parts."""
    split = split_of(listing.with_suffix("") / "_")
    if parts and _UPLOAD.match(parts[-1]):  # another upload of the same name is another picture
        candidates = [
            p for p in candidates if p.name[:9] == parts[-1][:9] or not _UPLOAD.match(p.name)
        ]
    for fits in (
        lambda path: path.parts[-len(parts) :] == parts,
        lambda path: path.parts[-2:] == parts[-2:],
        lambda path: path.name == parts[-1],
        lambda path: path.is_relative_to(listing.parent),
        lambda path: split_of(path) == split,
    ):
        candidates = [path for path in candidates if fits(path)] or candidates
    return candidates[0] if len(candidates) == 1 else None


def _add_brush_files(
    found: Labelled, root: Path, files: Sequence[Path], pictures: Sequence[Path]
) -> None:
    if found.drawings:
        return  # the JSON export holds the same strokes, and says which picture they are on
    by_stem = {fold(path.stem): path for path in pictures}
    for task, (layers, drawing) in read_brush_files(root / path for path in files).items():
        first = layers[0].relative_to(root)
        if image := by_stem.get(task):
            found.files[image], found.drawings[image] = first, drawing
            found.layers[image] = tuple(layers)
        else:
            cause = (
                f"{first}: Label Studio's PNG export does not say which picture {task} is; put "
                "its JSON export in the folder"
            )
            found.report("unreadable", first, cause)


def _report_leftovers(found: Labelled, pairing: Pairing) -> None:
    found.lone = [
        path for path in (*pairing.pairs, *pairing.lone_pictures) if path not in found.files
    ]
    for image, labels in pairing.rivals.items():
        both = " and ".join(label.as_posix() for label in labels)
        used = (
            f"{found.files[image].as_posix()} is used" if image in found.files else "none is used"
        )
        found.report("two_masks", image, f"{both} both fit it, and {used}")
    named = {*pairing.rivals, *(label for labels in pairing.rivals.values() for label in labels)}
    yolo = any(drawing.relative for drawing in found.drawings.values())
    for path in pairing.lone_pictures:
        if path not in found.files and path not in named:
            found.report("orphan_image", path, "if it is dry, give it an empty .txt file" * yolo)
    for path in pairing.lone_labels:
        if path not in named:
            found.report("orphan_mask", path)
