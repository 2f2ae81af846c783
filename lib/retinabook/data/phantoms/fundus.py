"""A colour fundus photograph, seen through a lens of any opacity.

Positions are in radii of the circular field, from its centre.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from retinabook.data.phantoms.drawing import Drawing, smooth_noise

FIELD = 256  # the circular field's diameter in pixels
COARSE = 64  # light and haze vary slowly, so they are computed on a small grid
FAIR, DARK = np.array([0.86, 0.43, 0.23]), np.array([0.55, 0.3, 0.17])
GREY_LENS, BROWN_LENS = np.array([0.6, 0.58, 0.45]), np.array([0.68, 0.42, 0.15])
# The share of red, green and blue that each structure absorbs: vessels, disc, cup and choroidal pattern.
ABSORBED = np.array([[0.27, 0.6, 0.5], [-0.42, -0.8, -0.8], [-0.1, -0.5, -1.0], [0.05, 0.07, 0.04]])


@dataclass(frozen=True)
class Eye:
    patient: tuple[int, ...]  # seeds what both eyes share
    right: bool
    opacity: float  # 0 is a clear lens; 1 hides all but a trace of the disc
    retinopathy: bool = False

    @property
    def disc(self) -> np.ndarray:
        offset = np.random.default_rng([*self.patient, 3, self.right]).normal(0, 0.05, 2)
        return np.array([0.52 if self.right else -0.52, -0.05]) + offset


DISC_RADIUS = 0.14


def photograph(eye: Eye, width: int = FIELD) -> Drawing:
    """The field, centred on a black ground of this width. The mask marks dense haze and retinopathy."""
    person, rng = (
        np.random.default_rng([*eye.patient, 0]),
        np.random.default_rng([*eye.patient, 1 + eye.right]),
    )
    macula = eye.disc + np.array([-0.68 if eye.right else 0.68, 0.07])
    ground = _ground(person, rng, macula)
    structures, spots = _structures(person, rng, eye, macula)
    shading = cv2.transform(structures, np.column_stack([-ABSORBED.T, np.ones(3)]))
    shading = cv2.GaussianBlur(shading, (0, 0), rng.uniform(0.4, 0.8) + 2.6 * eye.opacity**1.5)

    haze, veil = _haze(person, rng, eye.opacity)
    exposure = 255 * person.uniform(0.75, 1.1) * rng.uniform(0.9, 1.1)
    image = shading * _enlarged(exposure * ground * (1 - haze[..., None]))
    image += _enlarged(exposure * veil * haze[..., None])
    image += (rng.random((FIELD, FIELD, 3), np.float32) - 0.5) * 6

    inside = cv2.circle(np.zeros((FIELD, FIELD), np.uint8), (FIELD // 2,) * 2, FIELD // 2 - 1, 1, cv2.FILLED)
    pixels = cv2.copyTo(cv2.convertScaleAbs(cv2.max(image, np.zeros_like(image))), inside)
    mask = ((_enlarged(haze) > 0.45) | spots) & (inside > 0)
    margin = ((0, 0), ((width - FIELD) // 2,) * 2)
    return Drawing(np.pad(pixels, (*margin, (0, 0))), np.pad(mask, margin))


def _distance(point: np.ndarray, size: int) -> np.ndarray:
    axis = np.linspace(-1, 1, size, dtype=np.float32)
    x, y = point.astype(np.float32)
    return np.sqrt((axis - x) ** 2 + (axis[:, None] - y) ** 2)


def _enlarged(coarse: np.ndarray) -> np.ndarray:
    return cv2.resize(coarse.astype(np.float32), (FIELD, FIELD), interpolation=cv2.INTER_LINEAR)


def _ground(person: np.random.Generator, rng: np.random.Generator, macula: np.ndarray) -> np.ndarray:
    """The patient's pigmentation, darker at the macula and towards the rim."""
    colour = (FAIR + (DARK - FAIR) * person.random()) * person.uniform((0.93, 0.9, 0.7), (1.07, 1.15, 1.3))
    light = 1 - rng.uniform(0.25, 0.5) * _distance(rng.normal(0, 0.12, 2), COARSE) ** 2
    light *= 1 + 0.035 * smooth_noise(rng, (COARSE, COARSE), (12, 12))
    away = _distance(macula, COARSE)
    pigment = 0.2 * np.exp(-((away / 0.24) ** 2)) + 0.15 * np.exp(-((away / 0.09) ** 2))
    return colour * light.clip(0.1)[..., None] * (1 - pigment[..., None] * np.array([0.9, 1.1, 1.0]))


def _structures(
    person: np.random.Generator, rng: np.random.Generator, eye: Eye, macula: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One channel per row of ABSORBED, and a mask of the retinopathy."""
    away = _distance(eye.disc, FIELD) / (DISC_RADIUS * person.uniform(0.88, 1.12))
    vessels = _vessels(rng, eye, macula)
    blood, exudates = np.zeros((2, FIELD, FIELD), np.uint8)
    for layer in (blood, exudates) if eye.retinopathy else ():
        for point in (macula + rng.normal(0, 0.3, (rng.integers(6, 20), 2)) + 1) * FIELD / 2:
            cv2.circle(layer, point.astype(int).tolist(), int(rng.integers(1, 4)), 1, cv2.FILLED)
    clear = 1 - 0.7 * vessels
    disc = np.clip((1.18 - away) * 3, 0, 1) * clear + exudates
    cup = np.clip((person.uniform(0.4, 0.7) - away) * 3, 0, 1) * clear
    pattern = smooth_noise(rng, (FIELD, FIELD), (5, 5)) * person.uniform(0.15, 0.7)
    return cv2.merge([np.maximum(vessels, blood), disc, cup, pattern]), (blood | exudates) > 0


def _vessels(rng: np.random.Generator, eye: Eye, macula: np.ndarray) -> np.ndarray:
    """Veins and paler arteries: two arcades around the macula, nasal trunks, and three orders of branches."""
    heading = np.array([1.5, -1.5, 1.25, -1.25, 2.0, -2.0, 2.7, -2.7]) + rng.normal(0, 0.12, 8)
    turn = np.array([-1.75, 1.75, -1.5, 1.5, 0.2, -0.2, 0, 0]) * rng.uniform(0.85, 1.15, 8)
    length = np.array([1.7, 1.7, 1.55, 1.55, 0.95, 0.95, 0.7, 0.7])
    start, vein = np.zeros(8, complex), np.array([1, 1, 0, 0, 1, 1, 0, 0], bool)
    along = np.linspace(0, 1, 24)
    drawn, orders = np.zeros((2 * FIELD, 2 * FIELD), np.uint8), []
    for _ in range(4):
        wander = rng.normal(0, 0.2, (len(start), len(along)))
        angles = heading[:, None] + turn[:, None] * along**0.6 + wander + 0.2 * wander.cumsum(axis=1)
        paths = start[:, None] + (np.exp(1j * angles) * length[:, None] / len(along)).cumsum(axis=1)
        paths = np.column_stack([start, paths[:, :-1]])
        orders.append((paths, vein))
        parent = np.repeat(np.arange(len(start)), 3 if len(orders) == 1 else 2)
        fork = rng.integers(4, 20, len(parent))
        heading = angles[parent, fork] + rng.choice([-1, 1], len(parent)) * rng.uniform(0.5, 1.1, len(parent))
        start, vein, turn = paths[parent, fork], vein[parent], rng.normal(0, 0.4, len(parent))
        length = length[parent] * rng.uniform(0.3, 0.55, len(parent))
    for (paths, vein), thickness, level in zip(orders[::-1], (1, 1, 2, 4), (100, 170, 200, 255), strict=True):
        points = np.stack([paths.real * (-1 if eye.right else 1), paths.imag], axis=-1) + eye.disc
        points = ((points + 1) * FIELD).astype(np.int32)
        cv2.polylines(drawn, points[~vein], False, level * 0.7, max(thickness - 1, 1))
        cv2.polylines(drawn, points[vein], False, level, thickness)
    avascular = np.clip(_distance(macula, FIELD) * 7 - 0.6, 0, 1)
    return cv2.resize(drawn, (FIELD, FIELD), interpolation=cv2.INTER_AREA) * (avascular / 255)


def _haze(
    person: np.random.Generator, rng: np.random.Generator, opacity: float
) -> tuple[np.ndarray, np.ndarray]:
    """The share of light that the lens scatters at each place, and the colour of that veil."""
    uneven = np.exp(0.3 * smooth_noise(rng, (COARSE, COARSE), (40, 40)))
    rim = rng.uniform(0, 0.3) * _distance(rng.normal(0, 0.15, 2), COARSE) ** 4
    veil = (GREY_LENS + (BROWN_LENS - GREY_LENS) * person.random()) * rng.uniform(0.8, 1.2)
    glare = 1.1 - 0.3 * _distance(rng.normal(0, 0.3, 2), COARSE) ** 2
    return 1 - np.exp(-2.1 * opacity**1.3 * uneven - rim), veil * glare.clip(0.4)[..., None]
