"""A patient's macular lesions, placed in three dimensions so that neighbouring slices cut them differently.

Across the scan and between slices, lengths are fractions of the scan's width and count from the fovea.
Heights are in rows of a 256-row scan.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

FAINT_SHARE = 0.14


@dataclass(frozen=True)
class Blobs:
    """Round lesions, each with a centre, a radius, a height, and a depth from 0 to 1 within its layer."""

    table: np.ndarray = field(default_factory=lambda: np.empty((5, 0)))

    def cut(self, y: float) -> np.ndarray:
        """Rows of (x, radius, height, depth) for the cross-sections in slice `y`."""
        x, centre, radius, height, depth = self.table
        share = np.sqrt(np.clip(1 - ((y - centre) / np.maximum(radius, 0.03)) ** 2, 0, 1))
        return np.stack([x, radius * share, height * share, depth], axis=1)[share > 0.2]

    def profile(self, x: np.ndarray, y: float, power: float = 1) -> np.ndarray:
        """The height of the lesions along slice `y`: domes at power 0.5, soft mounds at 2."""
        centre, radius, height, _ = self.cut(y).T[..., None]
        return (height * np.clip(1 - ((x - centre) / radius) ** 2, 0, 1) ** power).max(axis=0, initial=0)


@dataclass(frozen=True)
class Lesions:
    drusen: Blobs = field(default_factory=Blobs)  # deposits under the pigment epithelium
    detachments: Blobs = field(default_factory=Blobs)  # neovascular tissue that lifts it
    fluid: Blobs = field(default_factory=Blobs)  # between it and the photoreceptors
    membrane: Blobs = field(default_factory=Blobs)  # bright material in the same place
    swelling: Blobs = field(default_factory=Blobs)
    cysts: Blobs = field(default_factory=Blobs)
    exudates: Blobs = field(default_factory=Blobs)
    atrophy: Blobs = field(default_factory=Blobs)


def _scatter(
    rng: np.random.Generator, count: float, centre: float, spread: float, radius: float, height: float
) -> Blobs:
    """About `count` lesions within `spread` of `centre`, of about this radius and height."""
    n = round(count)
    size = rng.uniform(0.55, 1.4, n) if n > 1 else rng.uniform(0.8, 1.2, n)
    x = centre + spread * rng.permutation(np.linspace(-1, 1, n + 2)[1:-1] + rng.normal(0, 0.6 / (n + 1), n))
    heights = height * size * rng.uniform(0.8, 1.2, n)
    return Blobs(np.stack([x, rng.uniform(-0.014, 0.014, n), radius * size, heights, rng.random(n)]))


def _normal(rng: np.random.Generator, severity: float) -> Lesions:
    return Lesions()


def _drusen(rng: np.random.Generator, severity: float) -> Lesions:
    count, spread = 1 + severity * rng.uniform(3, 8), rng.uniform(0.25, 0.48)
    radius, height = 0.014 + 0.022 * severity, 1 + 11 * severity
    return Lesions(drusen=_scatter(rng, count, rng.normal(0, 0.04), spread, radius, height))


def _dry_amd(rng: np.random.Generator, severity: float) -> Lesions:
    atrophy = _scatter(rng, rng.random() < 0.6 * severity, rng.normal(0, 0.15), 0, 0.12, 2)
    return Lesions(drusen=_drusen(rng, severity).drusen, atrophy=atrophy)


def _neovascular(rng: np.random.Generator, severity: float) -> Lesions:
    centre, reach = rng.normal(0, 0.06), 0.05 + 0.15 * severity
    side = centre + rng.choice([-1, 1]) * reach * 0.8
    wet = rng.random() < 0.35
    return Lesions(
        drusen=_scatter(rng, rng.uniform(0, 2), 0, 0.5, 0.02, 5 * severity),
        detachments=_scatter(rng, rng.uniform(1.6, 4.4), centre, reach, reach * 0.65, 2 + 24 * severity),
        fluid=_scatter(rng, rng.random() < 0.8, side, 0, reach, 26 * severity),
        membrane=_scatter(rng, rng.random() < 0.7, centre, 0, reach * 0.7, 12 * severity),
        swelling=_scatter(rng, wet, centre, 0, 0.18, 14 * severity),
        cysts=_scatter(rng, wet * 4 * severity, centre, 0.08, 0.014, 0.45),
        exudates=_scatter(rng, 4 * severity * rng.random(), centre, reach, 0.003, 1),
    )


def _oedema(rng: np.random.Generator, severity: float) -> Lesions:
    centre, reach = rng.normal(0, 0.06), (0.07 + 0.13 * severity) * rng.uniform(0.8, 1.2)
    return Lesions(
        swelling=_scatter(rng, 1, centre, 0, 1.9 * reach, 40 * severity),
        cysts=_scatter(rng, 1 + 8 * severity, centre, reach, 0.007 + 0.019 * severity, 0.25 + 0.5 * severity),
        exudates=_scatter(rng, 14 * severity * rng.random(), centre + rng.normal(0, 0.1), 0.25, 0.005, 1.5),
        fluid=_scatter(rng, rng.random() < 0.2, 0, 0, 0.07, 9 * severity),
    )


def _retinopathy(rng: np.random.Generator, severity: float) -> Lesions:
    centre = rng.normal(0, 0.14)
    return Lesions(
        swelling=_scatter(rng, 1, centre, 0, 0.26, 22 * severity),
        cysts=_scatter(rng, 6 * severity, centre, 0.15, 0.015, 0.45),
        exudates=_scatter(rng, 2 + 18 * severity, centre, 0.3, 0.006, 1.8),
    )


DISEASES: dict[str, Callable[[np.random.Generator, float], Lesions]] = {
    "NORMAL": _normal,
    "DRUSEN": _drusen,
    "AMD": _dry_amd,
    "CNV": _neovascular,
    "DME": _oedema,
    "DR": _retinopathy,
}


def lesions_of(rng: np.random.Generator, disease: str) -> Lesions:
    """Some patients' disease is so faint that only knowing the patient gives the label."""
    faint = rng.random() < FAINT_SHARE
    return DISEASES[disease](rng, rng.uniform(0.03, 0.25) if faint else rng.uniform(0.55, 1.1))
