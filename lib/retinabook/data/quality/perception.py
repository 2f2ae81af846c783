"""PIQE: Venkatanath et al., "Blind image quality evaluation using perception based features", NCC 2015."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from retinabook.data.quality.contrast import as_plane, blocks, normalised

BLOCK = 16
ACTIVE_VARIANCE = 0.1
SEGMENT, FLAT_DEVIATION = 6, 0.1
CENTRE = [7, 8]
# The paper's surround is all but the centre. Published scores leave out column 9 in place of column 8.
SURROUND = [column for column in range(BLOCK) if column not in (7, 9)]


def piqe(grey: np.ndarray) -> float:
    """The mean distortion of the blocks that hold detail, from 0 to 100. An image with none scores 100."""
    plane = as_plane(grey)
    plane = np.pad(plane, [(0, -side % BLOCK) for side in plane.shape], mode="symmetric")
    stretched = np.floor(255 * (plane / (plane.max() or 1)) + 0.5)
    tiles = blocks(normalised(stretched), BLOCK)
    variance = tiles.var(axis=(1, 2), ddof=1)
    active = variance > ACTIVE_VARIANCE
    tiles, variance = tiles[active], variance[active]
    distortion = _has_flat_edge(tiles) * (1 - variance) + _is_noisy(tiles, np.sqrt(variance)) * variance
    return float(100 * (distortion.sum() + 1) / (len(tiles) + 1))


def _has_flat_edge(tiles: np.ndarray) -> np.ndarray:
    """Blur and blocking leave a stretch without detail along some edge of a block."""
    edges = np.stack([tiles[:, 0], tiles[:, -1], tiles[:, :, 0], tiles[:, :, -1]], axis=1)
    segments = sliding_window_view(edges, SEGMENT, axis=2)
    return (segments.std(axis=3, ddof=1) < FLAT_DEVIATION).any(axis=(1, 2))


def _is_noisy(tiles: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """Noise spreads evenly over a block's centre and surround, as structure does not."""
    centre, surround = (tiles[:, :, part].std(axis=(1, 2), ddof=1) for part in (CENTRE, SURROUND))
    ratio = np.divide(centre, surround, out=np.zeros_like(centre), where=surround > 0)
    return deviation > 2 * np.abs(deviation - ratio) / np.maximum(deviation, ratio)
