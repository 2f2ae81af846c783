"""PIQE: Venkatanath et al., "Blind image quality evaluation using perception based features", NCC 2015."""

import numpy as np

from retinabook.data.quality.contrast import as_plane, blocks, normalised

BLOCK = 16
STRIP, REACH = 8 * BLOCK, 3  # Rows that stay in the processor's cache, and the window's reach beyond them.
ACTIVE_VARIANCE = 0.1
SEGMENT, FLAT_DEVIATION = 6, 0.1
# Multiplying an edge by this sums each run of SEGMENT pixels along it.
SEGMENTS = np.sum([np.eye(BLOCK, BLOCK - SEGMENT + 1, -offset) for offset in range(SEGMENT)], axis=0)
CENTRE = [7, 8]
# The paper's surround is all but the centre. Published scores leave out column 9 in place of column 8.
SURROUND = [column for column in range(BLOCK) if column not in (7, 9)]


def piqe(grey: np.ndarray) -> float:
    """The mean distortion of the blocks that hold detail, from 0 to 100. An image with none scores 100."""
    plane = as_plane(grey)
    plane = np.pad(plane, [(0, -side % BLOCK) for side in plane.shape], mode="symmetric")
    peak = float(plane.max()) or 1
    distortion = np.concatenate([_distortion(plane, top, peak) for top in range(0, len(plane), STRIP)])
    return float(100 * (distortion.sum() + 1) / (len(distortion) + 1))


def _distortion(plane: np.ndarray, top: int, peak: float) -> np.ndarray:
    """One value for each block that holds detail, in the strip of rows that starts at `top`."""
    above = min(top, REACH)
    strip = np.floor(np.divide(plane[top - above : top + STRIP + REACH], peak, dtype=np.float64) * 255 + 0.5)
    tiles = blocks(normalised(strip)[above : above + STRIP], BLOCK)
    variance = _variance(tiles)
    active = variance > ACTIVE_VARIANCE
    tiles, variance = tiles[active], variance[active]
    return _has_flat_edge(tiles) * (1 - variance) + _is_noisy(tiles, np.sqrt(variance)) * variance


def _variance(tiles: np.ndarray) -> np.ndarray:
    count = tiles.shape[1] * tiles.shape[2]
    values = tiles.reshape(-1, count)
    return np.abs(np.vecdot(values, values) - values.sum(axis=1) ** 2 / count) / (count - 1)


def _has_flat_edge(tiles: np.ndarray) -> np.ndarray:
    """Blur and blocking leave a stretch without detail along some edge of a block."""
    edges = np.stack([tiles[:, 0], tiles[:, -1], tiles[:, :, 0], tiles[:, :, -1]], axis=1)
    values = edges.reshape(-1, BLOCK)
    variance = (values**2 @ SEGMENTS - (values @ SEGMENTS) ** 2 / SEGMENT) / (SEGMENT - 1)
    return (variance < FLAT_DEVIATION**2).reshape(-1, 4 * SEGMENTS.shape[1]).any(axis=1)


def _is_noisy(tiles: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """Noise spreads evenly over a block's centre and surround, as structure does not."""
    centre, surround = (np.sqrt(_variance(tiles[:, :, part])) for part in (CENTRE, SURROUND))
    ratio = np.divide(centre, surround, out=np.zeros_like(centre), where=surround > 0)
    return deviation > 2 * np.abs(deviation - ratio) / np.maximum(deviation, ratio)
