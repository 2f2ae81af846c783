"""Landmarks: spots of fine detail that a copy keeps, each with a description of the pattern around it."""

import cv2
import numpy as np

SIZE = 128
PER_VIEW = 32
COUNT = 3 * PER_VIEW
TURN, ZOOM = np.deg2rad(6), 0.85
GRID, SPACING, MARGIN = 9, 1.9, 8
UNIT = 127

# A pattern is a patch's low cosine frequencies, less those that any centred spot has.
_ORDERS = np.array([yx for yx in np.ndindex(GRID, GRID) if np.hypot(*yx) < 7.1])
_ORDERS = _ORDERS[(_ORDERS % 2).any(axis=1) | (_ORDERS.sum(axis=1) > 2)]
_WAVES = np.cos(np.pi * np.outer(np.arange(GRID), np.arange(GRID) + 0.5) / GRID)
_WAVES /= np.linalg.norm(_WAVES, axis=1, keepdims=True)
# Level stripes count half, as every B-scan has them.
_BASIS = np.stack([np.outer(_WAVES[y], _WAVES[x]).ravel() * (1 if x else 0.5) for y, x in _ORDERS], axis=1)
_OFFSETS = ((np.indices((GRID, GRID)).reshape(2, -1) - GRID // 2) * SPACING).astype(np.float32)

LENGTH = len(_ORDERS)
# As is, left to right, top to bottom, and both. Mirroring only changes the signs within a pattern.
MIRRORS = np.array([(0, 0), (0, 1), (1, 0), (1, 1)])
SIGNS = ((-1) ** (MIRRORS @ _ORDERS.T)).astype(np.float32)


def brightness(pixels: np.ndarray) -> np.ndarray:
    grey = (
        cv2.cvtColor(pixels.astype(np.float32), cv2.COLOR_RGB2GRAY)
        if pixels.shape[2] == 3
        else pixels[..., 0]
    )
    return grey.astype(np.float32, copy=False)


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (2 * round(2.5 * sigma) + 1,) * 2, sigma)


def curvatures(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weaker principal curvature, signed, and the size of the stronger.

    The weaker one is large at a spot and nil along a retinal layer, a border or a camera's aperture.
    """
    xx, yy, xy = (cv2.Sobel(image, -1, *order) for order in ((2, 0), (0, 2), (1, 1)))
    mean, spread = (xx + yy) / 2, cv2.magnitude((xx - yy) / 2, xy)
    return mean - np.copysign(spread, mean), np.abs(mean) + spread


def landmarks(pixels: np.ndarray, aspect: float) -> tuple[np.ndarray, np.ndarray]:
    """The (x, y) and int8 pattern of `COUNT` spots; unused rows are zero. `aspect` is the source's width to height.

    They come from three views (as is, turned and enlarged), so some view of a copy is near one of its original.
    """
    image, centre = brightness(pixels), np.full(2, (SIZE - 1) / 2)
    turned = np.array([[np.cos(TURN), -np.sin(TURN) / aspect], [np.sin(TURN) * aspect, np.cos(TURN)]])
    places, patterns = np.zeros((COUNT, 2), np.float16), np.zeros((COUNT, LENGTH), np.int8)
    for index, linear in enumerate((np.eye(2), turned, ZOOM * np.eye(2))):
        shift = centre - linear @ centre
        found, described = _describe(warp(image, np.column_stack([linear, shift])))
        rows = slice(index * PER_VIEW, index * PER_VIEW + len(found))
        places[rows], patterns[rows] = found @ linear.T + shift, described
    return places, patterns


def warp(image: np.ndarray, matrix: np.ndarray, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
    """The image whose pixel at (x, y) is this one's at `matrix @ (x, y, 1)`."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, (SIZE, SIZE), flags=flags, borderMode=border)


def _describe(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    smooth = blur(image, 1.1)
    detail = smooth - blur(image, 2.4)
    contrast = np.sqrt(cv2.blur(detail * detail, (7, 7)) + 0.1)
    weak, strong = curvatures(blur(smooth, 1.2))
    places = _peaks(weak * weak / (strong + 1e-3) / contrast**0.4)
    if not len(places):
        return places, np.zeros((0, LENGTH))
    x, y = places[:, :1] + _OFFSETS[1], places[:, 1:] + _OFFSETS[0]
    patterns = cv2.remap(detail / contrast, x, y, cv2.INTER_LINEAR) @ _BASIS
    return places, np.rint(UNIT * patterns / (np.linalg.norm(patterns, axis=1, keepdims=True) + 1e-6))


def _peaks(response: np.ndarray) -> np.ndarray:
    """The strongest local maxima, placed between pixels by a parabola."""
    peaks = (response >= cv2.dilate(response, np.ones((5, 5), np.uint8))) & (response > 0.01)
    y, x = np.add(np.nonzero(peaks[MARGIN:-MARGIN, MARGIN:-MARGIN]), MARGIN)
    strongest = np.argsort(-response[y, x], kind="stable")[:PER_VIEW]
    y, x = y[strongest], x[strongest]
    before = np.stack([response[y, x - 1], response[y - 1, x]])
    after = np.stack([response[y, x + 1], response[y + 1, x]])
    offset = (after - before) / (2 * (2 * response[y, x] - before - after) + 1e-6)
    return (np.stack([x, y]) + offset).T.astype(np.float32)
