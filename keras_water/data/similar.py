"""Finds near-duplicate pictures, in time that grows no faster than sorting them."""

from collections.abc import Sequence

import cv2
import numpy as np

from keras_water.arrays import Array

_SIDE = 32
_TABLES, _BITS, _NEIGHBOURS = 16, 24, 6


def fingerprint(picture: Array) -> Array:
    """A unit vector of an RGB picture's detail. Like pictures have a dot product near 1.

    Broad shading is taken out: sky over water would make all boat pictures alike.
    """
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
    grey = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    detail = grey - cv2.blur(grey, (5, 5))
    detail -= detail.mean(axis=1, keepdims=True)
    return (detail.ravel() / max(float(np.linalg.norm(detail)), 1.0)).astype(np.float16)


def similar_pairs(fingerprints: Sequence[Array], likeness: float) -> set[tuple[int, int]]:
    """Index pairs, the lower first, of fingerprints at least this alike.

    Each of several random hashes sorts like vectors next to each other; only those are compared.
    """
    if len(fingerprints) < 2:
        return set()
    vectors = np.stack(fingerprints).astype(np.float32)
    random = np.random.default_rng(0)
    found = set()
    for _ in range(_TABLES):
        bits = vectors @ random.standard_normal((vectors.shape[1], _BITS), np.float32) > 0
        order = np.lexsort(bits.T)
        ordered = vectors[order]
        for gap in range(1, _NEIGHBOURS + 1):
            alike = np.einsum("ij,ij->i", ordered[:-gap], ordered[gap:]) >= likeness
            pairs = np.sort(np.column_stack([order[:-gap], order[gap:]])[alike], axis=1)
            found |= {(first, second) for first, second in pairs.tolist()}
    return found
