"""The sets that the overhead presets derive from the downloads. No test split is read."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from presets import write_pair, write_scenes

import keras_water as kw
from keras_water.arrays import IGNORE, LAND, WATER, Array, Size
from keras_water.card import RGB, SIX_BANDS
from keras_water.data.composer import Composer
from keras_water.data.ingredients import Outlines
from keras_water.data.samples import cut_samples, target_labels
from keras_water.files.atomic import write_bytes
from keras_water.files.photos import read_photo, write_picture
from keras_water.runtime.preprocess import pad, resize

OPEN_WATER = "SeaLake"
MIXED_TILES = ("beach", "island", "lake", "river", "wetland")
_TILE = (256, 256)
_HAZE = np.array([0.035, 0.055, 0.09])  # what a clear sky adds to red, green and blue


def held_out(tile: Path) -> bool:
    """One dry tile in five is never trained on, and measures false water."""
    return (
        tile.parent.name not in (OPEN_WATER, *MIXED_TILES)
        and zlib.crc32(tile.name.encode()) % 5 == 0
    )


def visible_water(source: Path, folder: Path) -> Path:
    """A six-band set whose labels count only where the picture bears them out.

    Flood extents often cover fields with no water in sight, and overshoot the true shores.
    """
    splits = kw.open_dataset(source).splits
    for split in ("train", "val"):
        for pair in splits[split]:
            pixels, labels = pair.read()
            _, green, _, nir, swir, _ = np.moveaxis(pixels, -1, 0)
            wet = (swir < 0.08) & (nir < 0.15) & ((nir < 0.08) | (green > swir))
            dry = (swir > 0.13) | (nir > 0.22)
            near = cv2.dilate((labels == WATER).view(np.uint8), np.ones((5, 5), np.uint8)) > 0
            labels[np.where(labels == WATER, ~wet, (near & ~dry) | (wet & (green > nir)))] = IGNORE
            write_picture(folder / split / "masks" / f"{pair.image.stem}.png", labels)
            write_bytes(folder / split / "images" / pair.image.name, pair.image.read_bytes())
    return folder


def true_colour(folder: Path, source: Path) -> Path:
    """A six-band set's training chips as pictures, labelled by `multispectral`.

    Each is shown twice: as `predict` shows reflectance, and with some haze and another tone curve.
    """
    teacher, random = kw.load("multispectral"), np.random.default_rng(0)
    for pair in kw.open_dataset(source).splits["train"]:
        pixels = pair.read()[0]
        found = teacher.predict(pixels)
        light = pixels[..., [SIX_BANDS.index(band) for band in RGB]]
        hazy = (light + random.choice([0, random.uniform(0.5, 1.2)]) * _HAZE).clip(0)
        toned = (hazy / random.uniform(0.2, 0.45)).clip(0, 1) ** (1 / random.uniform(1, 2.2))
        views = (teacher.card.kind.as_picture(light), (255 * toned).astype(np.uint8))
        for number, view in enumerate(views):
            write_pair(folder, f"{pair.image.stem}-{number}", view, _sure(found.probability))
    return folder


def plain_tiles(folder: Path, source: Path) -> Path:
    """The tiles whose class is their label: dry ground, and open water less any shore."""
    for path in sorted(source.glob("*/*")):
        if path.parent.name in MIXED_TILES or held_out(path):
            continue
        pixels = read_photo(path)[0]
        labels = np.zeros(pixels.shape[:2], np.uint8)
        if path.parent.name == OPEN_WATER:
            unlike = np.abs(pixels - np.median(pixels, axis=(0, 1))).max(axis=-1) > 6
            if unlike.mean() > 0.2:
                continue
            labels[:] = np.where(
                cv2.dilate(unlike.view(np.uint8), np.ones((5, 5), np.uint8)), IGNORE, WATER
            )
        write_pair(folder, path.stem, path, labels)
    return folder


def cloudy_coasts(folder: Path, data: Path, grounds: Sequence[Path], count: int = 2500) -> Path:
    """Open sea, dark land and coasts under scattered cloud, which no set has.

    The land comes from the labelled pictures in `grounds`. It gets the same cloud as the sea, or
    cloud itself would become a sign of water.
    """
    composer = _composer(data, water=0, dry=0, shadow=0.1, cloud=0.85, air=0)
    card, outlines = composer.card, Outlines(data / "water-shapes")
    sets = [kw.open_dataset(ground).pairs for ground in grounds]

    def scene(number: int, random: np.random.Generator) -> tuple[Array, Array]:
        pairs = sets[number % len(sets)]
        land, labels = (
            pad(part[: card.size[0], : card.size[1]], card.size)
            for part in pairs[random.integers(len(pairs))].read()
        )
        # Dark land is told from sea by its texture, so it must keep some.
        mean = land.mean(axis=(0, 1))
        contrast = np.clip(
            random.uniform(0.25, 0.6) * mean.mean() / ((land - mean).std() + 1), 1, 4
        )
        land = (mean + (land - mean) * contrast).clip(0) * min(
            1, random.uniform(25, 80) / mean.mean()
        )
        style = random.random()
        share = (
            outlines.share(random, card.size) if style < 0.3 else np.full(card.size, style < 0.7)
        )
        pixels = (
            (land + share[..., None] * (_sea(random, card.size) - land))
            .clip(0, 255)
            .astype(np.uint8)
        )
        labels = np.where(share > 0.5, WATER, labels)
        target = np.dstack([labels == WATER, labels != IGNORE]).astype(np.uint8) * np.uint8(255)
        composer.batch(pixels[None], target[None], random.random((1, 4), np.float32))
        grainy = pixels + random.normal(0, random.uniform(0, 2.5), pixels.shape)
        return grainy.round().clip(0, 255).astype(np.uint8), target_labels(target)

    write_scenes(folder, count, scene)
    return folder


def composed_views(folder: Path, data: Path, grounds: Sequence[Path], count: int = 3000) -> Path:
    """Composed samples, made once, so that training need not wait for them to be painted."""
    composer = _composer(data, water=0.45, dry=0.15, shadow=0.15, cloud=0.45, air=0.15)
    sets = [kw.open_dataset(ground).splits["train"] for ground in grounds]

    def scene(number: int, random: np.random.Generator) -> tuple[Array, Array]:
        pairs = sets[number % len(sets)]
        pair = pairs[random.integers(len(pairs))]
        picture, labels = pair.read()
        tiles = list(cut_samples(picture, labels, composer.card, pair.image))
        if not tiles:  # none of it is labelled
            return scene(number, random)
        pixels, target = (part[None].copy() for part in tiles[random.integers(len(tiles))])
        composer.batch(pixels, target, random.random((1, 4), np.float32))
        return pixels[0], target_labels(target[0])

    write_scenes(folder, count, scene)
    return folder


def small_waters(folder: Path, data: Path, sets: Sequence[Path], count: int = 4000) -> Path:
    """Ponds and canals, which cover so few pixels of any set that a model would pass them over.

    Each picture is centred on a real body of water, small ones as often as large, and often seen
    from higher up. Half of them get further ponds, filled with that set's own water.
    """
    outlines, pools = Outlines(data / "water-shapes"), []
    for source in sets:
        pairs = kw.open_dataset(source).splits["train"]
        wet = [p for p in (pair.read() for pair in pairs[:900]) if _shore(p[1]).any()]
        pools.append((wet, [patch for p in wet if (patch := _open_water(*p)) is not None]))

    def scene(number: int, random: np.random.Generator) -> tuple[Array, Array]:
        wet, patches = pools[number % len(pools)]
        pixels, labels = wet[int(random.integers(len(wet)))]
        pixels, labels = _around_a_pond(pixels, labels, random)
        for _ in range(random.choice([0, 0, 0, 1, 2, 3])):
            share = _pond_shapes(outlines, random) * (labels == LAND)
            water = pad(patches[random.integers(len(patches))], _TILE)
            soft = cv2.GaussianBlur(share, (0, 0), random.uniform(0.4, 1))[..., None]
            pixels = (pixels + soft * (water - pixels.astype(np.float32))).round().astype(np.uint8)
            labels[share > 0.5] = WATER
        return pixels, labels

    write_scenes(folder, count, scene)
    return folder


def _composer(data: Path, **shares: float) -> Composer:
    """For pictures in true colour, which get no damp ground and no snow."""
    ingredients = str(data / "water-shapes"), str(data / "spectra.csv")
    settings = kw.Composition(*ingredients, damp=0, snow=0, **shares)
    return Composer(settings, kw.ModelCard(fit="tile"))


def _shore(labels: Array) -> Array:
    near_land = cv2.dilate((labels == LAND).view(np.uint8), np.ones((9, 9), np.uint8))
    return (labels == WATER) & (near_land > 0)


def _open_water(pixels: Array, labels: Array) -> Array | None:
    """The square that lies furthest from any shore, if it is wide and plainly water."""
    depth = cv2.distanceTransform(np.pad(labels == WATER, 1).view(np.uint8), cv2.DIST_C, 3)
    reach = min(int(depth.max()) - 4, 64)
    row, column = np.subtract(np.unravel_index(depth.argmax(), depth.shape), 1)
    patch = pixels[row - reach : row + reach, column - reach : column + reach]
    return patch if reach > 7 and patch.std(axis=(0, 1)).max() < 7 else None


def _around_a_pond(
    pixels: Array, labels: Array, random: np.random.Generator
) -> tuple[Array, Array]:
    water = (labels == WATER).view(np.uint8)
    shore = np.argwhere(_shore(labels))
    bodies = cv2.connectedComponents(water)[1][*shore.T]
    lengths = np.bincount(bodies)[bodies]
    chances = np.minimum(lengths, 60) ** 2 / lengths
    scale = min(1, 0.35 * 4 ** random.random())
    size = max(1, round(len(labels) * scale)), max(1, round(labels.shape[1] * scale))
    corner = random.choice(shore, p=chances / chances.sum()) * scale - random.uniform(40, 216, 2)
    top, left = corner.clip(0, np.subtract(size, _TILE).clip(0)).astype(int)
    target = resize(np.dstack([water, labels != IGNORE]).astype(np.uint8) * np.uint8(255), size)
    pixels, labels = (
        pad(part[top : top + _TILE[0], left : left + _TILE[1]], _TILE)
        for part in (resize(pixels, size), target_labels(target))
    )
    return pixels, labels.copy()


def _pond_shapes(outlines: Outlines, random: np.random.Generator) -> Array:
    """Each pixel's share of water, in a winding canal or in the narrow parts of a real outline."""
    if random.random() < 0.35:
        turns = np.cumsum(random.normal(0, 0.25, random.integers(6, 30))) + random.uniform(0, 7)
        path = np.cumsum(9 * np.column_stack([np.cos(turns), np.sin(turns)]), axis=0)
        canal = np.zeros(_TILE, np.uint8)
        points = (path - path.mean(axis=0) + random.uniform(30, 226, 2)).astype(np.int32)
        cv2.polylines(canal, [points], False, 255, int(random.integers(2, 14)), cv2.LINE_AA)
        return canal / np.float32(255)
    share = outlines.share(random, _TILE)
    _, bodies, boxes, _ = cv2.connectedComponentsWithStats((share > 0.1).view(np.uint8))
    return share * (boxes[:, cv2.CC_STAT_AREA] < 6000)[bodies]


def _sea(random: np.random.Generator, size: Size) -> Array:
    """From near black to turquoise, with a mottled bed and clouds smaller than a pixel."""

    def mottle(cells: int, depth: float) -> Array:
        coarse = random.normal(0, depth, (cells, cells, 1)) * random.uniform(0.4, 1.2, 3)
        return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)

    tint = random.random() ** 2 * random.uniform(0, 90) * np.array([0, 1, random.uniform(0.4, 1.5)])
    bed = sum(mottle(cells, random.uniform(0, 0.5) / cells**0.5) for cells in (4, 12, 40))
    water = (random.uniform(5, 45) + tint + random.uniform(0, 9, 3)) * np.exp(bed)
    specks = random.random((*size, 1)) < random.random() ** 2 * 0.03 * np.exp(mottle(6, 1)[..., :1])
    return (
        water
        + cv2.GaussianBlur(specks * random.exponential(70, specks.shape), (0, 0), 0.5)[..., None]
    )


def _sure(probability: Array) -> Array:
    return np.where(abs(probability - 0.5) < 0.2, IGNORE, probability > 0.5).astype(np.uint8)
