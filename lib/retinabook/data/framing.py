"""Finding the retina in a B-scan, and the field of view in a photograph, whatever exported them."""

import cv2
import numpy as np

# Left, top, right and bottom, in the source image's pixels.
Box = tuple[int, int, int, int]
GRID = 128
WHITE = 245
TISSUE = 0.2
MARGIN = 0.12


def whole(pixels: np.ndarray) -> Box:
    return 0, 0, pixels.shape[1], pixels.shape[0]


def level_scan(pixels: np.ndarray) -> np.ndarray:
    """A grey B-scan without its white fill, with the vitreous at black and the brightest layer near white."""
    grey = pixels[..., 0] if pixels.shape[2] == 1 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    fill = _white_fill(grey)
    coarse = _coarse(grey)
    scanned = coarse[
        (_coarse(fill) == 0) & (coarse > 0)
    ]  # Pure black is padding, and no measure of the noise.
    if scanned.size < GRID:
        return grey[..., None]
    floor, peak = np.percentile(scanned, [25, 99.5])
    table = ((np.arange(256) - floor) * 220 / max(peak - floor, 16)).round().clip(0, 255).astype(np.uint8)
    return cv2.subtract(cv2.LUT(grey, table), fill)[..., None]


def retina_box(levelled: np.ndarray) -> Box:
    """The band that holds the tissue, with a margin above and below. Scale bars and text are too small to count."""
    box = _extent(cv2.GaussianBlur(_coarse(levelled), (0, 0), 1.2) > TISSUE * 220, levelled)
    left, top, right, bottom = box
    margin = round(MARGIN * (bottom - top))
    return left, max(top - margin, 0), right, min(bottom + margin, levelled.shape[0])


def field_box(pixels: np.ndarray) -> Box:
    """The lit part of a fundus photograph: whatever differs from its corners."""
    coarse = _coarse(pixels).reshape(GRID, GRID, -1).astype(np.int16)
    corners = np.median(coarse[[0, 0, -1, -1], [0, -1, 0, -1]], axis=0)
    if np.ptp(corners) > 20:  # Coloured corners are retina: the photograph fills its frame.
        return whole(pixels)
    apart = np.abs(coarse - corners).max(axis=2)
    return _extent(apart > max(3, 0.1 * np.percentile(apart, 90)), pixels)


def _coarse(pixels: np.ndarray) -> np.ndarray:
    return cv2.resize(pixels, (GRID, GRID), interpolation=cv2.INTER_AREA)


def _white_fill(grey: np.ndarray) -> np.ndarray:
    """255 on white areas that touch the edge, and on their blurred rim.

    Export can turn white to grey or add noise to it, so a long run of the image's brightest level along one edge
    counts as white too.
    """
    smooth = cv2.medianBlur(grey, 3)
    edge = max(np.percentile(side, 88) for side in (smooth[0], smooth[-1], smooth[:, 0], smooth[:, -1]))
    middle, top = np.median(smooth[::4, ::4]), int(smooth.max())
    white = min(edge - 0.12 * (edge - middle), WHITE) if edge - middle > 0.85 * (top - middle) else WHITE
    framed = cv2.copyMakeBorder(
        cv2.inRange(smooth, int(white), 255), 2, 2, 2, 2, cv2.BORDER_CONSTANT, value=255
    )
    solid = cv2.morphologyEx(framed, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    cv2.floodFill(solid, None, (0, 0), 1)
    return cv2.dilate(cv2.inRange(solid[2:-2, 2:-2], 1, 1), np.ones((7, 7), np.uint8))


def _extent(mask: np.ndarray, pixels: np.ndarray) -> Box:
    """The box around the large parts of a coarse mask, or the whole image where there are none."""
    _, _, parts, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    parts = parts[1:]
    if not len(parts) or parts[:, 4].max() < GRID:
        return whole(pixels)
    left, top, width, height, _ = parts[parts[:, 4] >= 0.1 * parts[:, 4].max()].T
    across, down = pixels.shape[1] / GRID, pixels.shape[0] / GRID
    return (
        int(left.min() * across),
        int(top.min() * down),
        int(np.ceil((left + width).max() * across)),
        int(np.ceil((top + height).max() * down)),
    )
