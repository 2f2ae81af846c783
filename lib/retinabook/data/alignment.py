"""Laying one image over another, and deciding whether they are the same exposure."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from retinabook.data.landmarks import COUNT, MIRRORS, SIZE, blur, brightness, curvatures, warp

VOTES = 4
CANDIDATES = 6
REACH = 48
CELL = 8
COPY, RETAKE = 3.5, 2.0


@dataclass(frozen=True)
class Overlay:
    """Image `other`, mirrored and then sampled through `matrix`, lies over the image in question."""

    other: int
    mirror: int
    matrix: np.ndarray


@dataclass(frozen=True)
class Match:
    """`detail` is the correlation of fine detail under the overlay. A `retake` agrees less than a copy does."""

    overlay: Overlay
    detail: float
    retake: bool = False


def overlays(image: int, neighbours: np.ndarray, places: np.ndarray) -> Iterator[Overlay]:
    """The images in which several of this one's landmarks recur, in the same arrangement."""
    mine, slot = np.nonzero(neighbours[image] >= 0)
    codes, mine = np.divmod(np.unique(neighbours[image, mine, slot].astype(np.int64) * COUNT + mine), COUNT)
    (other, theirs), mirror = np.divmod(codes // 4, COUNT), codes % 4
    here, there = places[image, mine].astype(np.float32), places[other, theirs].astype(np.float32)
    there = np.where(MIRRORS[mirror][:, ::-1], SIZE - 1 - there, there)
    near = (np.abs(here - there) < REACH).all(axis=1)
    here, there, partner = here[near], there[near], (4 * other + mirror)[near]
    # A spot found in several views still has one vote.
    cell = np.clip(here // CELL, 0, None).astype(np.int64) @ (1, 32)
    partners, votes = np.unique(np.unique(partner * 1024 + cell) // 1024, return_counts=True)
    for best in np.argsort(-votes, kind="stable")[: min(CANDIDATES, (votes >= VOTES).sum())]:
        own = partner == partners[best]
        matrix, agree = cv2.estimateAffine2D(here[own], there[own], ransacReprojThreshold=1.5, maxIters=100)
        if matrix is not None and _mild(matrix) and len(set(cell[own][agree.ravel() > 0])) >= VOTES:
            yield Overlay(*divmod(int(partners[best]), 4), matrix)


def confirm(pixels: np.ndarray, other: np.ndarray, overlay: Overlay) -> Match | None:
    """The match, if the two images are copies, or all but identical pictures of one eye.

    Neighbouring B-scans share their shading but not their speckle, and two photographs from one camera
    share its dust but not their shading. The more the shading differs, the more detail must agree.
    """
    image = brightness(pixels)
    axes = tuple(np.flatnonzero(MIRRORS[overlay.mirror]).tolist())
    moving = np.ascontiguousarray(np.flip(brightness(other), axes))
    detail, shading = _compare(image, moving, overlay.matrix)
    if 0.4 * _needed(shading, RETAKE) < detail < _needed(shading, COPY):
        overlay = replace(overlay, matrix=_refined(image, moving, overlay.matrix))
        detail, shading = _compare(image, moving, overlay.matrix)
    if detail < _needed(shading, RETAKE):
        return None
    return Match(overlay, detail, retake=detail < _needed(shading, COPY))


def _needed(shading: float, strictness: float) -> float:
    return min(0.15 + strictness * shading, 0.8)


def _mild(matrix: np.ndarray) -> bool:
    """Whether cropping and a slight turn could do this. Squaring a wide scan makes its turn a steep shear."""
    scales = np.diag(matrix)
    return bool((scales > 0.6).all() and (scales < 1.67).all() and np.abs(matrix[(0, 1), (1, 0)]).max() < 0.8)


def _compare(image: np.ndarray, moving: np.ndarray, matrix: np.ndarray) -> tuple[float, float]:
    covered = warp(np.ones_like(moving), matrix, cv2.BORDER_CONSTANT) > 0.99
    shared = cv2.erode(covered.astype(np.uint8), np.ones((7, 7), np.uint8), borderValue=0) > 0
    laid = warp(moving, matrix)
    first, second = _spots(image)[shared], _spots(laid)[shared]
    detail = first @ second / np.sqrt((first @ first) * (second @ second) + 1e-6)
    return float(detail), _shading(image, laid, shared)


def _spots(image: np.ndarray) -> np.ndarray:
    """Spots at even contrast, so that each part of the image counts by its area. Edges count for little."""
    weak, strong = curvatures(blur(image, 1.2))
    edges = 0.15 * cv2.dilate(strong, np.ones((5, 5), np.uint8))
    return weak / np.sqrt(cv2.blur(weak * weak, (7, 7)) + edges * edges + 0.25)


def _shading(image: np.ndarray, laid: np.ndarray, shared: np.ndarray) -> float:
    """The share of one image's broad shading that no tone curve gets from the other's. Clipped parts aside."""
    clipped = (np.minimum(image, laid) < 4) | (np.maximum(image, laid) > 250)
    usable = shared & (cv2.dilate(clipped.astype(np.uint8), np.ones((3, 3), np.uint8)) == 0)
    if usable.sum() < 200:
        return 1  # Nothing to judge by, so the detail must be all but identical.
    weight = usable.astype(np.float32)
    spread = blur(weight, 2)[usable][::3]
    x, y = (blur(each * weight, 2)[usable][::3] / spread for each in (image, laid))
    powers = np.vander((x - x.mean()) / (x.std() + 1e-6), 4)
    return float((y - powers @ np.linalg.lstsq(powers, y)[0]).std() / (y.std() + 1e-6))


def _refined(image: np.ndarray, moving: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Landmarks along one retinal layer fix an overlay poorly away from it, so fit the whole image."""

    def detail(each: np.ndarray) -> np.ndarray:
        band = blur(each, 0.9) - blur(each, 2.4)
        return band / np.sqrt(cv2.blur(band * band, (7, 7)) + 0.3)

    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 5, 1e-3)
    start = matrix.astype(np.float32)
    try:
        return cv2.findTransformECC(detail(image), detail(moving), start, cv2.MOTION_AFFINE, stop, None, 1)[1]
    except cv2.error:  # It did not converge.
        return matrix
