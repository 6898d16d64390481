"""The masks that another tool made for the pictures of a labelled set."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from keras_water.arrays import WATER, Array, Size
from keras_water.data.dataset import Dataset
from keras_water.data.label_files import PICTURE_SUFFIXES
from keras_water.data.mask_values import Census, picture_values, raster_values
from keras_water.data.masks import decide_encoding
from keras_water.data.pair import Pair, same_proportions
from keras_water.data.pairing import words_of
from keras_water.errors import InputError
from keras_water.files.folders import visible_files
from keras_water.files.photos import stored_orientation, turned
from keras_water.files.suffixes import kind_of
from keras_water.parallel import ordered_map
from keras_water.runtime.preprocess import resize_labels

_ROLES = {
    *("mask", "pred", "predict", "predicted", "prediction", "seg", "segmentation", "result"),
    *("out", "output", "water", "label", "png", "jpg", "jpeg", "tif", "tiff"),
}


def _name(path: Path) -> tuple[str, ...]:
    words = words_of(path.stem)
    return tuple([word for word in words if word not in _ROLES] or words[:1])


class OtherMasks:
    """Finds each picture's mask in a folder by its name, and by its subfolders if names repeat.

    Attributes:
        encoding: Which values are water. It is decided once, for all the masks.
    """

    def __init__(
        self, folder: Path, pairs: Sequence[Pair], whole: Dataset, water: str | None
    ) -> None:
        self.folder = folder
        self._subfolders = {part for pair in whole.pairs for part in Path(pair.name).parts[:-1]}
        named = defaultdict(list)
        for path in visible_files(folder):
            if path.suffix.lower() in PICTURE_SUFFIXES:
                named[_name(path)].append(path)
        self._fitting = {
            pair.image: self._best(pair, named[_name(pair.image)] or named[_name(pair.mask)])
            for pair in pairs
        }
        self._claims = Counter(own[0] for own in self._fitting.values() if len(own) == 1)
        if not self._claims:
            raise InputError(
                f"{folder}: holds no mask that is named as one picture alone, such as "
                f"{pairs[0].image.stem}.png"
            )
        census = Census()
        for counted in ordered_map(_count, self._claims):
            census.add(counted)
        try:
            self.encoding = decide_encoding(census, folder, water)
        except InputError as error:
            raise InputError(str(error).replace("--water", "--map-water")) from None

    def _best(self, pair: Pair, files: Sequence[Path]) -> list[Path]:
        own = set(Path(pair.name).parts[:-1])

        fits = {}
        for file in files:
            folders = set(file.relative_to(self.folder).parts[:-1])
            # train/1.png is never the mask of test/1.jpg.
            if not (folders - own) & self._subfolders and file.absolute() != pair.image.absolute():
                fits[file] = len(folders & own), -len(folders - own), file.stem == pair.image.stem
        best = max(fits.values(), default=None)
        return [file for file, fit in fits.items() if fit == best]

    def read(self, pair: Pair, size: Size) -> Array:
        """Where the mask has water, at the size of the pair's labels."""
        files = self._fitting[pair.image]
        if len(files) != 1 or self._claims[files[0]] > 1:
            cause = "cannot be told from another's" if files else "is missing"
            raise InputError(f"{pair.name}: its mask in {self.folder} {cause}")
        grid = pair.scene.grid(pair.bands) if pair.scene else None
        if kind_of(files[0]) == "raster":
            classes = self.encoding.decode(raster_values(files[0], grid, pair.window))
        else:
            classes = self.encoding.decode(*picture_values(files[0]))
            if grid and pair.window:
                classes = _fitted(classes, grid.shape, files[0])[pair.window]
            elif not grid and not same_proportions(classes.shape, size):
                classes = turned(classes, stored_orientation(pair.image))
        return _fitted(classes, size, files[0]) == WATER


def _count(path: Path) -> Census:
    with suppress(InputError):  # reported when it is read
        return Census.of(path)
    return Census()


def _fitted(classes: Array, size: Size, file: Path) -> Array:
    if not same_proportions(classes.shape, size):
        raise InputError(
            f"{file}: is {classes.shape[1]}x{classes.shape[0]}, but its labels are "
            f"{size[1]}x{size[0]}; save it in its picture's shape"
        )
    return resize_labels(classes, size)
