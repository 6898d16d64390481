"""From what a user names to a list of inputs, each with an output name of its own."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from keras_water.arrays import StrPath
from keras_water.errors import UsageError
from keras_water.media.folders import visible_files, walk
from keras_water.media.products import band_files, is_nested_product, products_in
from keras_water.media.stamp import is_foreign, is_our_output
from keras_water.media.suffixes import PHOTO_SUFFIXES, RASTER_SUFFIXES, VIDEO_SUFFIXES, kind_of

_SUFFIXES = PHOTO_SUFFIXES | RASTER_SUFFIXES | VIDEO_SUFFIXES
_LONGEST_STEM = 220  # bytes; with an ending it must fit a file name's 255


@dataclass(frozen=True)
class Source:
    """One input.

    Attributes:
        kind: A "sequence" is a folder of frames, and "live" a camera or a stream.
        path: Its file or folder.
        stem: Its outputs' path inside the output folder, without their endings.
        band_files: For a product with one file for each band, those files by label.
        address: For a live source, the camera's index or the stream's URL.
        companions: A product's other files, such as the metadata that scales its bands.
    """

    kind: Literal["photo", "raster", "video", "sequence", "live"]
    path: Path
    stem: str
    band_files: dict[str, Path] | None = None
    address: int | str | None = None
    companions: tuple[Path, ...] = ()

    @property
    def name(self) -> str:
        """What messages and tables call it; a URL loses any password and query."""
        return str(self.path) if self.address is None else public_name(self.address)

    @property
    def files(self) -> list[Path]:
        """What a signature records as its input."""
        main = (self.band_files or {"": self.path}).values()
        return [] if self.kind == "live" else list(dict.fromkeys([*main, *self.companions]))


def public_name(address: int | str) -> str:
    """A live source's name, without credentials."""
    if isinstance(address, int):
        return f"camera {address}"
    parts = urlsplit(address)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def single_source(given: StrPath | int, sequence: bool = False) -> Source | None:
    """The source that one argument names, or None for a folder that is to be searched."""
    path = Path(str(given))
    if str(given).isdecimal() and (isinstance(given, int) or not path.exists()):
        return Source("live", path, f"camera{given}", address=int(str(given)))
    if isinstance(given, str) and re.match(r"[a-z][a-z0-9+]+://", given):
        return Source("live", Path("stream"), "stream", address=given)
    if path.is_dir():
        return Source("sequence", path, path.resolve().name) if sequence else None
    return Source(kind_of(path) if path.exists() else "photo", path, path.stem)


def find_sources(
    inputs: Sequence[StrPath | int], output: Path | None, sequence: bool
) -> list[Source]:
    """Searches folders recursively, passing over hidden files and our own outputs."""
    sources: list[Source] = []
    for given in inputs:
        single = single_source(given, sequence)
        found = [single] if single else list(_search(Path(str(given))))
        if not found:
            raise UsageError(f"{given}: holds no pictures, rasters or videos")
        sources += found
    if len(inputs) > 1 and output:  # a shell's *.png takes in the masks of the run before
        folder = output.resolve()
        sources = [
            source
            for source in sources
            if not (
                source.path.is_file()
                and is_our_output(source.path)
                and folder in source.path.resolve().parents
            )
        ]
    unique = {
        (source.address, source.path.absolute(), tuple(source.files)): source
        for source in reversed(sources)
    }
    return list(unique.values())[::-1]


def _search(root: Path) -> Iterator[Source]:
    for folder, subfolders, files in walk(root):
        place = folder.relative_to(root)
        nested = is_nested_product(folder)
        products = products_in(folder) if nested else band_files(files)
        for product, bands in products.items():
            whole = place if place.parts else Path(root.resolve().name)
            stem = (
                whole.with_name(whole.name.removesuffix(".SAFE"))
                if len(products) == 1
                else place / product
            )
            own = visible_files(folder) if nested else _named_after([product], files)
            yield Source("raster", folder, stem.as_posix(), bands, companions=tuple(own))
        if nested and products:
            subfolders.clear()
            continue
        parts = {path for bands in products.values() for path in bands.values()}
        parts.update(_named_after(list(products), files))
        for path in files:
            if path.suffix.lower() in _SUFFIXES and path not in parts and not is_our_output(path):
                yield Source(kind_of(path), path, (place / path.stem).as_posix())


def _named_after(products: Sequence[str], files: Sequence[Path]) -> list[Path]:
    prefixes = tuple(product + mark for product in products if product for mark in "_-.")
    return [path for path in files if path.name.startswith(prefixes)]


def with_free_stems(
    sources: Sequence[Source], output: Path, endings: Callable[[Source], Sequence[str]]
) -> list[Source]:
    """Numbers each stem whose outputs would replace another input's, or a file that is not ours."""
    taken: set[str] = set()
    tried: Counter[str] = Counter()
    renamed = []
    for source in sources:
        folder, slash, name = source.stem.rpartition("/")
        while len(name.encode(errors="replace")) > _LONGEST_STEM:
            name = name[:-1]
        base = folder + slash + name
        while True:
            tried[base] += 1
            stem = base if tried[base] == 1 else f"{base}-{tried[base]}"
            # Many file systems ignore case, and how an accent is encoded.
            key = unicodedata.normalize("NFC", stem).casefold()
            if key not in taken and not any(
                is_foreign(output / (stem + e)) for e in endings(source)
            ):
                break
        taken.add(key)
        renamed.append(replace(source, stem=stem))
    return renamed
