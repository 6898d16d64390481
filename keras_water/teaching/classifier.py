"""A kernel logistic regression that corrects a model's odds where a person disagreed.

Two pixels are alike if the encoder's features and their colours both are. A stroke acts at three
reaches: beside itself, on the same thing in any picture, and on all that is vaguely like it. The
last can spoil masks that were right, so it counts only if the model has proved wrong, and is in
doubt all over the set.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

from keras_water.arrays import IGNORE, WATER, Array, Size
from keras_water.runtime.preprocess import resize
from keras_water.teaching.impression import Impression

GRID = (126, 168)  # of the labels, and of the correction
MOST_EXAMPLES = 40
_BESIDE, _SAME, _ALIKE = 1.0, 3.0, 16.0  # the strengths of the three reaches
_NEARBY = 0.05  # of a picture's side
_SAME_FALL, _ALIKE_FALL, _ALIKE_FLOOR = 5.0, 1.6, 0.1  # as features' cosine falls from 1
_COLOUR, _COLOUR_REACH, _ODDS = 3.0, 0.26, 0.21
_UNPAINTED = 0.4  # the weight of a pixel that was seen and left alone
_UNMOVED = 2.0  # it is gone once strokes move the pixel this many times the way to the other class
_MARGIN = 3.0  # the odds by which a stroke should win, beyond the usual
_FOLLOW_COLOUR = 4.0  # the odds by which a mask is drawn towards the colours of its own water
_LOST = 0.15  # the doubt in a set's usual picture at which a model is out of its depth
_POINTS, _PAINTED_SHARE, _MOST_POINTS = 160, 0.375, 1000
_LAB_GAINS = np.array([1, 2.5, 2.5], np.float32)
_WAVES = np.random.default_rng(0).standard_normal((4, 12)).astype(np.float32)


@dataclass(frozen=True)
class Example:
    """A picture with labels at the size of `GRID`, which are `whole` if it was accepted."""

    seen: Impression
    labels: Array
    whole: bool = False


@dataclass(frozen=True)
class Classifier:
    """The pixels that it learnt from, and how each corrects the pixels that are like it."""

    pictures: Array
    places: Array
    tokens: Array
    weights: Array
    distrust: float

    def logit(self, name: str, seen: Impression) -> Array:
        """A picture's corrected odds of water, as logarithms."""
        colours, odds, cues = _cues(seen)
        tokens = seen.tokens.reshape(-1, self.tokens.shape[1]).astype(np.float32)
        gains = _likeness(tokens @ self.tokens.T, self.distrust) @ self.weights
        gains = resize(gains.reshape(*seen.tokens.shape[:2], -1), GRID)
        if (own := self.pictures == name).any():
            coarse = GRID[0] // 3, GRID[1] // 3
            near = _nearness(
                _centres(np.indices(coarse).reshape(2, -1).T, coarse), self.places[own]
            )
            gains += resize((near @ self.weights[own]).reshape(*coarse, -1), GRID)
        change = np.einsum("ijk,ijk->ij", gains, cues)
        change += _FOLLOW_COLOUR * _by_colour(colours, expit(odds + change))
        return seen.logit + resize(change, seen.logit.shape)


def fit(examples: Mapping[str, Example], usual_doubt: float) -> Classifier:
    """Learns from up to `MOST_EXAMPLES`, by a sample of their pixels whose size is bounded.

    Args:
        examples: By the name of their picture.
        usual_doubt: The model's median doubt over the whole set.
    """
    count = min(_POINTS, _MOST_POINTS // len(examples))
    parts = [_sampled(name, example, count) for name, example in examples.items()]
    pictures, places, tokens, cues, odds, labels, painted = map(
        np.concatenate, zip(*parts, strict=True)
    )
    cosines, agreement = tokens @ tokens.T, cues @ cues.T
    beside = _nearness(places, places) * (pictures[:, None] == pictures)

    # The strokes alone say which of the unpainted pixels have changed their class.
    kernel, known = (_likeness(cosines, 1) + beside) * agreement, labels != IGNORE
    wet, was_wet, moved = labels == WATER, odds > 0, np.zeros_like(odds)
    aim = odds - np.where(painted, _MARGIN * (2 * wet - 1), 0).astype(np.float32)
    if painted.any():
        alone = _solve(kernel[np.ix_(painted, painted)], aim[painted], wet[painted], 1)
        moved = np.where(known, 0, kernel[:, painted] @ alone)
    wet = np.where(known, wet, odds + moved > 0)
    changed = wet != was_wet
    distrust = (changed[~painted].sum() / max((wet | was_wet)[~painted].sum(), 20) + 0.01) ** 2
    distrust *= min(1, usual_doubt / _LOST) ** 2

    # Those that they hardly moved hold the correction in bounds.
    way = np.where(was_wet, -moved, moved) / (abs(odds) + 1e-3)
    weight = np.where(
        painted | (known & changed), 1, _UNPAINTED * (1 - way / _UNMOVED).clip(1e-4, 1)
    )
    kernel = (_likeness(cosines, float(distrust)) + beside) * agreement
    weights = _solve(kernel, aim, wet, weight.astype(np.float32))[:, None] * cues
    return Classifier(pictures, places, tokens, weights, float(distrust))


def _likeness(cosines: Array, distrust: float) -> Array:
    alike = np.exp(_ALIKE_FALL * (cosines - 1)) + _ALIKE_FLOOR
    return _SAME * np.exp(_SAME_FALL * (cosines - 1)) + _ALIKE * distrust * alike


def _nearness(first: Array, second: Array) -> Array:
    squares = sum((first[:, None, axis] - second[:, axis]) ** 2 for axis in (0, 1))
    return _BESIDE * np.exp(-np.minimum(squares / (2 * _NEARBY**2), 20))


def _centres(cells: Array, size: Size) -> Array:
    return ((cells + 0.5) / size).astype(np.float32)


def _cues(seen: Impression) -> tuple[Array, Array, Array]:
    """On the grid: colour and roughness, the model's odds, and what a correction is linear in."""
    lab = cv2.cvtColor(resize(seen.pixels, GRID), cv2.COLOR_RGB2LAB) * _LAB_GAINS
    edges = cv2.Laplacian(cv2.cvtColor(seen.pixels, cv2.COLOR_RGB2GRAY), cv2.CV_32F)
    rough = np.log1p(cv2.blur(resize(np.abs(edges), GRID), (2, 2)))
    colours, odds = np.dstack([lab / 255, rough / 10]), resize(seen.logit, GRID)
    # Random Fourier features, whose product falls like a bell as colours part.
    phases, height = colours @ (_WAVES / _COLOUR_REACH), _COLOUR / _WAVES.shape[1] ** 0.5
    waves = [height * np.cos(phases), height * np.sin(phases)]
    return colours, odds, np.dstack([np.ones_like(odds), _ODDS * odds, *waves])


def _by_colour(colours: Array, water: Array) -> Array:
    """From -1 to 1: whether a pixel has the colour of this picture's own water, or of its land."""
    flat = colours.reshape(-1, colours.shape[2])
    flat = (flat - flat[::7].mean(axis=0)) / (flat[::7].std(axis=0) + 0.02)
    flat = np.vstack([flat.T, np.ones(len(flat), np.float32)])
    terms = np.multiply(*flat[np.array(np.triu_indices(len(flat)))])
    some, signs = terms[:, ::15], 2 * water.ravel()[::15] - 1
    weights = np.linalg.solve(
        some @ some.T + 10 * np.eye(len(terms), dtype=np.float32), some @ signs
    )
    return (weights @ terms).reshape(water.shape).clip(-1, 1)


def _sampled(name: str, example: Example, count: int) -> tuple[Array, ...]:
    random, labels = np.random.default_rng(0), example.labels
    _, odds, cues = _cues(example.seen)
    painted = (labels != IGNORE) & ((labels != (odds > 0)) | (not example.whole))
    strokes = int(count * _PAINTED_SHARE)
    chosen = np.concatenate(
        [
            _spread(painted, strokes, random),
            random.permutation(np.argwhere(~painted))[: count - strokes],
        ]
    )
    at, places, tokens = tuple(chosen.T), _centres(chosen, GRID), example.seen.tokens
    down, across = (
        (1 - abs((places[:, axis, None] * side - 0.5).clip(0, side - 1) - np.arange(side))).clip(0)
        for axis, side in enumerate(tokens.shape[:2])
    )
    blend = (down[:, :, None] * across[:, None]).reshape(len(chosen), -1).astype(np.float32)
    tokens = blend @ tokens.reshape(blend.shape[1], -1).astype(np.float32)
    tokens /= np.linalg.norm(tokens, axis=1, keepdims=True)
    return np.full(len(chosen), name), places, tokens, cues[at], odds[at], labels[at], painted[at]


def _spread(where: Array, count: int, random: np.random.Generator) -> Array:
    """Some of these pixels, chosen so that a dab is not lost beside a long stroke."""
    _, patches, stats, _ = cv2.connectedComponentsWithStats(where.view(np.uint8))
    lots = random.exponential(size=where.sum()) * stats[patches[where], cv2.CC_STAT_AREA] ** 0.5
    return np.argwhere(where)[np.argsort(lots)[:count]]


def _solve(kernel: Array, odds: Array, wet: Array, weight: Array | int) -> Array:
    """Newton's method, with the curvature of a wrong and sure pixel held up, and a line search."""
    target, found = wet.astype(np.float32), np.zeros(len(wet), np.float32)

    def cost(candidate: Array) -> float:
        change = kernel @ candidate
        misfit = weight * np.logaddexp(0, (1 - 2 * target) * (odds + change))
        return float(misfit.sum() + candidate @ change / 2)

    for _ in range(7):
        chance = expit(odds + (change := kernel @ found))
        curve = np.maximum(chance * (1 - chance), 0.2 * abs(target - chance) + 1e-3)
        factor = cho_factor(kernel + np.diag(1 / (weight * curve)), check_finite=False)
        step = cho_solve(factor, change + (target - chance) / curve, check_finite=False) - found
        found = min((found + share * step for share in (1, 0.5, 0.25, 0.1, 0.03)), key=cost)
    return found
