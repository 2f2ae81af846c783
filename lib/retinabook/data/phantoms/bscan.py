"""A B-scan: a slice of retina as one scanner sees it, bent, speckled and framed."""

from dataclasses import dataclass

import cv2
import numpy as np

from retinabook.data.phantoms.drawing import Drawing, ripple, smooth_noise
from retinabook.data.phantoms.lesions import lesions_of
from retinabook.data.phantoms.retina import BRUCH, ROWS, section


@dataclass(frozen=True)
class Scanner:
    width: int
    height: int
    field: float = 1.0  # the width of retina in view
    zoom: float = 1.0  # in depth
    floor: float = 0.075  # the background's brightness
    speckle: float = 0.15
    gamma: float = 1.0
    white_borders: float = 0.0  # the share of patients whose scans have them
    rgb: bool = False


def bscan(patient: tuple[int, ...], disease: str, number: int, scanner: Scanner) -> Drawing:
    """One of a patient's slices. `patient` seeds anatomy, lesions and pose; `number` seeds the rest."""
    anatomy, illness, pose, shot = (np.random.default_rng([*patient, part]) for part in (0, 1, 2, 2 + number))
    across = np.linspace(-0.5, 0.5, scanner.width)
    x = across * scanner.field + pose.normal(0, 0.035) + shot.normal(0, 0.015)
    slice_ = section(anatomy, lesions_of(illness, disease), x, shot.uniform(-0.022, 0.022))

    columns, rows = _bend(pose, shot, across, scanner)
    signal = cv2.remap(slice_.reflectivity, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    mask = cv2.remap(slice_.mask, columns, rows, cv2.INTER_NEAREST) > 127
    pixels = _expose(pose, shot, signal, scanner)
    if pose.random() < scanner.white_borders:
        outside = _outside_frame(pose, shot, scanner)
        pixels, mask = pixels | outside, mask & (outside < 128)
    return Drawing(cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if scanner.rgb else pixels, mask)


def _bend(
    pose: np.random.Generator, shot: np.random.Generator, across: np.ndarray, scanner: Scanner
) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel, its column and row in the flat section."""
    level = pose.uniform(0.52, 0.66) * scanner.zoom**0.5 + shot.normal(0, 0.015)
    tilt = pose.normal(0, 0.1) + shot.normal(0, 0.025)
    bruch = level + tilt * across - pose.uniform(-0.05, 0.4) * across**2
    bruch += 0.004 * ripple(pose, across, 0.7) + 0.002 * ripple(shot, across, 0.4)
    columns, down = np.meshgrid(
        np.arange(scanner.width, dtype=np.float32), np.linspace(0, 1, scanner.height, dtype=np.float32)
    )
    return columns, (down - bruch.astype(np.float32)) * (ROWS / scanner.zoom) + BRUCH


def _expose(
    pose: np.random.Generator, shot: np.random.Generator, signal: np.ndarray, scanner: Scanner
) -> np.ndarray:
    """Blur, uneven light, a noise floor, and speckle that grows with the signal."""
    gain, floor = pose.uniform(0.8, 1.1), scanner.floor * pose.uniform(0.5, 1.6)
    light = gain * (1 + 0.06 * ripple(pose, np.linspace(0, 1, scanner.width), 0.9))
    mottle = 1 + 0.07 * smooth_noise(shot, (scanner.height, scanner.width), (2.5, scanner.width / 70))
    signal = cv2.GaussianBlur(signal * mottle, (3, 3), pose.uniform(0.45, 0.75))
    signal = (signal if scanner.gamma == 1 else cv2.pow(signal, scanner.gamma)) * light.astype(np.float32)
    fading = np.linspace(1.2, 0.6, scanner.height, dtype=np.float32)[:, None] * floor
    grain = cv2.GaussianBlur(shot.random(signal.shape, np.float32) - 0.5, (3, 3), 0.5)
    grain *= 5.4 * scanner.speckle * pose.uniform(0.65, 1.35)
    noisy = cv2.magnitude(signal, np.repeat(fading, scanner.width, axis=1)) + grain * (
        0.7 * signal + 2 * fading
    )
    return cv2.convertScaleAbs(cv2.max(noisy, 0), alpha=255)


def _outside_frame(pose: np.random.Generator, shot: np.random.Generator, scanner: Scanner) -> np.ndarray:
    """255 where aligning a scan to its neighbours has turned and shifted it out of the picture."""
    size = np.array([scanner.width, scanner.height])
    shift = pose.normal(0, (0.006, 0.05)) + shot.normal(0, (0.003, 0.012))
    frame = (tuple(size * (0.5 + shift)), tuple(size * 1.01), pose.normal(0, 2.2) + shot.normal(0, 0.6))
    outside = np.full(size[::-1], 255, np.uint8)
    return cv2.fillConvexPoly(outside, cv2.boxPoints(frame).round().astype(np.int32), 0)
