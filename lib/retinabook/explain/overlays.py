"""Grad-CAM overlays as files, for the images that a saved model labels."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, PngImagePlugin

from retinabook.data.decoding import decode
from retinabook.data.preprocessing import as_rgb
from retinabook.errors import RetinabookError
from retinabook.explain.maps import heat_maps
from retinabook.explain.regions import on_original
from retinabook.export.packaging import load_network
from retinabook.files import fingerprint, replacing
from retinabook.inference.inputs import Item
from retinabook.inference.saved_model import NOTICE, SavedModel

SIGNATURE = "retinabook overlay"


def blend(original: np.ndarray, heat: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """An RGB image under a map of its own size, painted in `colours`. Weak parts leave the image clear."""
    alpha = 0.6 * np.abs(heat[..., None]) ** 0.7
    return np.ascontiguousarray((as_rgb(original) * (1 - alpha) + colours * alpha).round(), np.uint8)


def overlay(original: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """The picture that is saved for a map in 0..1. A blank map is flagged in writing."""
    colours = cv2.applyColorMap((heat * 255).astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1]
    drawn = blend(original, heat, colours)
    if not heat.any():
        scale = drawn.shape[1] / 700
        corner, thickness = (round(10 * scale), round(30 * scale)), max(round(2 * scale), 1)
        text = "Blank map: no region stands out"
        cv2.putText(drawn, text, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, (230, 159, 0), thickness)
    return drawn


def is_overlay(path: Path) -> bool:
    try:
        with Image.open(path, formats=["PNG"]) as image:
            return image.info.get("Software") == SIGNATURE
    except (OSError, ValueError, Image.DecompressionBombError):
        return False


class Overlays:
    """Writes into one folder. It replaces only earlier overlays, and equal file names don't collide."""

    def __init__(self, model: SavedModel, folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise RetinabookError(
                f"{folder} can't hold overlays: {error.strerror}. Name a folder that you can write to."
            ) from None
        self._folder, self._classes, self._network = folder, model.classes, load_network(model.folder)

    def write(self, labelled: Sequence[tuple[Item, str]]) -> dict[str, str]:
        """Explain each item's label, and give each item's file."""
        images = [item.image for item, _ in labelled if item.image]
        if not images:
            return {}
        targets = [self._classes.index(label) for _, label in labelled]
        maps = heat_maps(self._network, np.stack([image.square for image in images]), targets)
        written = {}
        for (item, label), image, heat in zip(labelled, images, maps, strict=True):
            original, path = decode(item.path, item.frame), self._path(item)
            notes = PngImagePlugin.PngInfo()
            notes.add_text("Software", SIGNATURE)
            notes.add_text("Description", f"Grad-CAM for {label}. {NOTICE}")
            drawn = Image.fromarray(overlay(original, on_original(heat, image.box, original.shape)))
            with replacing(path) as scratch:
                drawn.save(scratch, "PNG", pnginfo=notes, compress_level=1)
            written[item.name] = path.as_posix()
        return written

    def _path(self, item: Item) -> Path:
        code = fingerprint(str(item.path.resolve()), item.frame)[:12]
        path = self._folder / f"{item.path.stem[:50]}-{code}.png"
        if path.exists() and not is_overlay(path):
            raise RetinabookError(
                f"{path} exists and is not an overlay. Name another folder for the overlays."
            )
        return path
