"""The reflectivity of one slice through a macula, drawn with Bruch's membrane flat."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from retinabook.data.phantoms.drawing import ripple, smooth_noise
from retinabook.data.phantoms.lesions import Blobs, Lesions

ROWS = 256
BRUCH = 150  # the row of Bruch's membrane

# Thickness in rows and reflectivity, from the vitreous down. Lesions open the layers of no thickness.
LAYERS = {
    "nerve fibres": (1.6, 0.74),
    "ganglion cells": (6.5, 0.31),
    "inner plexiform": (6.5, 0.44),
    "inner nuclear": (5.5, 0.22),
    "outer plexiform": (4.5, 0.43),
    "outer nuclear": (11.0, 0.15),
    "limiting membrane": (1.0, 0.40),
    "myoid zone": (2.4, 0.17),
    "ellipsoid zone": (2.0, 0.86),
    "outer segments": (2.4, 0.33),
    "fluid": (0.0, 0.02),
    "membrane": (0.0, 0.54),
    "pigment epithelium": (4.0, 0.88),
    "deposit": (0.0, 0.33),
    "bruch": (1.0, 0.58),
}
INNER = tuple(LAYERS)[:5]
Layers = dict[str, np.ndarray]


@dataclass(frozen=True)
class Section:
    """Reflectivity from 0 to 1, and a uint8 mask that is 255 on lesions."""

    reflectivity: np.ndarray
    mask: np.ndarray


def section(rng: np.random.Generator, lesions: Lesions, x: np.ndarray, y: float) -> Section:
    """Slice `y` at the columns `x`, both measured from the fovea. `rng` decides the anatomy alone."""
    thickness, brightness = _healthy(rng, x, y)
    _disease(rng, thickness, brightness, lesions, x, y)
    edges = BRUCH - np.cumsum(np.stack(list(thickness.values()))[::-1], axis=0)[::-1]
    top = dict(zip(LAYERS, edges, strict=True))
    image = _fill(edges, np.stack(list(brightness.values())))
    image[BRUCH:] = _choroid(rng, x, y)

    cysts = _ellipses(lesions.cysts, x, y, top["inner nuclear"], top["limiting membrane"] - 2, relative=True)
    spots = _ellipses(lesions.exudates, x, y, top["inner nuclear"], top["limiting membrane"], relative=False)
    tissue = image[:BRUCH]
    tissue += (0.025 - tissue) * (cysts[:BRUCH] * np.float32(1 / 255))
    tissue += (0.9 - tissue) * (spots[:BRUCH] * np.float32(1 / 255))

    lifted = thickness["deposit"] + thickness["membrane"]
    atrophy = lesions.atrophy.profile(x, y).clip(0, 1)
    image[BRUCH:] *= np.exp(-lifted / 45) * (1 + 0.9 * atrophy)
    _shade(image, top["ganglion cells"] + 4, 1 - 0.5 * _vessels(rng, x, y))
    _shade(image, top["limiting membrane"], 1 - spots.max(axis=0) * (0.25 / 255))

    swollen = lesions.swelling.profile(x, y, 2) > 6
    outer = (lifted + thickness["fluid"] > 1) | (atrophy > 0.5)
    upper = np.where(swollen, top["inner nuclear"], np.where(outer, top["outer segments"], ROWS))
    lower = np.where(outer, BRUCH, top["limiting membrane"])
    rows = np.arange(ROWS, dtype=np.float32)[:, None]
    band = (rows >= upper.astype(np.float32)) & (rows < lower.astype(np.float32))
    return Section(image, band.view(np.uint8) * np.uint8(255) | cysts | spots)


def _healthy(rng: np.random.Generator, x: np.ndarray, y: float) -> tuple[Layers, Layers]:
    scale, width, depth = rng.uniform(0.95, 1.25), rng.uniform(0.055, 0.09), rng.uniform(0.8, 1)
    distance = np.hypot(x, y)
    pit = np.exp(-((distance / width) ** 2))
    rim = 0.72 + 0.45 * np.exp(-(((distance - 0.17) / 0.2) ** 2))
    thickness, brightness = {}, {}
    for name, (rows, level) in LAYERS.items():
        thickness[name] = np.full_like(x, rows * scale * rng.uniform(0.88, 1.12))
        brightness[name] = np.full_like(x, level * rng.uniform(0.9, 1.1))
    for name in INNER:
        thickness[name] *= rim * (1 - depth * pit) * (1 + 0.04 * ripple(rng, x + y, 0.16))
    nasal = np.clip(rng.choice([-1, 1]) * x, 0, None)
    thickness["nerve fibres"] += 0.5 + rng.uniform(9, 22) * nasal**1.5
    thickness["outer nuclear"] *= 0.9 + 0.5 * pit
    thickness["outer segments"] *= 1 + 0.5 * pit**2
    brightness["nerve fibres"] *= 1 - 0.4 * pit
    return thickness, brightness


def _disease(
    rng: np.random.Generator, thickness: Layers, brightness: Layers, lesions: Lesions, x: np.ndarray, y: float
) -> None:
    """Open and reshape the layers in place."""
    rough = ripple(rng, x + y / 2, 0.07)
    detachment = lesions.detachments.profile(x, y) * (1 + 0.1 * rough)
    thickness["deposit"] = np.maximum(lesions.drusen.profile(x, y, 1.2), detachment)
    thickness["membrane"] = lesions.membrane.profile(x, y, 1.5) * (1 - 0.15 * rough)
    solid = thickness["deposit"] + thickness["membrane"]
    thickness["fluid"] = np.clip(lesions.fluid.profile(x, y, 1.3) - solid, 0, None)

    # The outer nuclear layer is squeezed over a narrow lesion, so the inner retina rises smoothly.
    atrophy = lesions.atrophy.profile(x, y).clip(0, 1)
    lift = solid + thickness["fluid"]
    for name in ("ellipsoid zone", "outer segments", "pigment epithelium"):
        thickness[name] *= 1 - 0.7 * atrophy
    smooth = cv2.GaussianBlur((lift - 7 * atrophy)[None], (0, 0), sigmaX=len(x) / 28, sigmaY=0.1)[0]
    swelling = lesions.swelling.profile(x, y, 2)
    outer = thickness["outer nuclear"] + 0.85 * smooth - lift + 0.7 * swelling
    thickness["outer nuclear"] = np.maximum(outer, 1.5)
    thickness["inner nuclear"] += 0.3 * swelling

    damage = np.clip(lift / 14 + swelling / 70 + atrophy, 0, 1)
    brightness["ellipsoid zone"] *= 1 - damage * (0.5 + 0.08 * rough)
    brightness["deposit"] *= 1 + 0.12 * rough
    brightness["outer nuclear"] += 0.11 * np.clip(swelling / 15 + detachment / 25, 0, 1)


def _fill(edges: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Each column as a running sum of the steps at its edges, which are shared between two rows."""
    columns = edges.shape[1]
    steps = np.diff(levels, axis=0, prepend=0)
    row, part = np.divmod(edges.clip(0, BRUCH - 1), 1)
    at = (row.astype(np.int64) * columns + np.arange(columns)).ravel()
    image = np.zeros((ROWS, columns), np.float32)
    np.add.at(image.reshape(-1), at, (steps * (1 - part)).astype(np.float32).ravel())
    np.add.at(image.reshape(-1), at + columns, (steps * part).astype(np.float32).ravel())
    np.cumsum(image[:BRUCH], axis=0, out=image[:BRUCH])
    return image


def _choroid(rng: np.random.Generator, x: np.ndarray, y: float) -> np.ndarray:
    """Stroma with dark vessel lumens that change from slice to slice, fading into the sclera."""
    rows, columns = ROWS - BRUCH, len(x)
    depth = np.arange(rows, dtype=np.float32)[:, None]
    reach, level = rng.uniform(16, 38), rng.uniform(0.33, 0.5)
    grain = rng.uniform(4, 7), columns / rng.uniform(30, 55)
    start = int(np.clip((x[0] + 1) * columns, 0, columns))
    near, far = (smooth_noise(rng, (rows, 2 * columns), grain)[:, start : start + columns] for _ in range(2))
    lumens = np.clip(math.cos(60 * y) * near + math.sin(60 * y) * far + 0.3, 0, 1)
    vascular = np.exp(-(((depth - reach * 0.55) / (reach * 0.48)) ** 4))
    return level * np.exp(-depth / (reach * 1.15)) * (1 - 0.48 * vascular * lumens)


def _vessels(rng: np.random.Generator, x: np.ndarray, y: float) -> np.ndarray:
    """How much of each column lies under a retinal vessel. The fovea has none."""
    count = rng.integers(2, 7)
    centre = rng.choice([-1, 1], count) * rng.uniform(0.12, 0.55, count) + y * rng.normal(0, 0.7, count)
    width, strength = rng.uniform(0.002, 0.007, (count, 1)), rng.uniform(0.4, 1, (count, 1))
    return (strength * np.exp(-np.minimum(((x - centre[:, None]) / width) ** 2, 30))).max(axis=0)


def _ellipses(
    blobs: Blobs, x: np.ndarray, y: float, upper: np.ndarray, lower: np.ndarray, *, relative: bool
) -> np.ndarray:
    """Blobs between two edges, as uint8. A relative height is a share of the room between the edges."""
    drawn = np.zeros((ROWS, len(x)), np.uint8)
    for centre, radius, height, depth in blobs.cut(y):
        column = round((centre - x[0]) * len(x))
        if 0 <= column < len(x):
            room = lower[column] - upper[column]
            tall = min(height, 0.95) * room if relative else 2 * height
            row = upper[column] + tall / 2 + depth * (room - tall)
            box = ((column, row), (2 * radius * len(x), max(tall, 1)), 30 * (depth - 0.5))
            cv2.ellipse(drawn, box, 255, cv2.FILLED, cv2.LINE_AA)
            if relative:  # Neighbouring cysts keep a wall between them.
                cv2.ellipse(drawn, box, 0, 1, cv2.LINE_AA)
    return drawn


def _shade(image: np.ndarray, below: np.ndarray, light: np.ndarray) -> None:
    columns = np.flatnonzero(light < 0.98)
    image[:, columns] *= np.where(np.arange(ROWS)[:, None] > below[columns], light[columns], 1)
