"""OCTMNIST's arrays written out as class folders of PNG files, so that it is read like any other set."""

import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

from retinabook.errors import RetinabookError

CLASSES = ("CNV", "DME", "DRUSEN", "NORMAL")
PARTITIONS = ("train", "val", "test")


def write_scans(archive: Path, folder: Path) -> None:
    """Scans are streamed one at a time, since the largest array is over 4 GB."""
    try:
        if "octmnist" not in archive.name.lower():
            raise ValueError("other MedMNIST sets have other classes")
        with zipfile.ZipFile(archive) as arrays:
            for partition in PARTITIONS:
                _write_partition(arrays, partition, folder)
    except (KeyError, ValueError, IndexError):
        raise RetinabookError(
            f"{archive.name} is not OCTMNIST, the only set that is read from arrays. Save its images as files."
        ) from None


def _write_partition(arrays: zipfile.ZipFile, partition: str, folder: Path) -> None:
    with arrays.open(f"{partition}_labels.npy") as file:
        labels = np.lib.format.read_array(file).ravel()
    with arrays.open(f"{partition}_images.npy") as file:
        np.lib.format.read_magic(file)
        (count, height, width), column_major, dtype = np.lib.format.read_array_header_1_0(file)
        if column_major or dtype != np.uint8 or count != len(labels):
            raise ValueError("not one 8-bit scan per label")
        for index, label in enumerate(CLASSES[number] for number in labels):
            path = folder / partition / label / f"octmnist_{label.lower()}_{partition}_{index:06d}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.frombytes("L", (width, height), file.read(width * height)).save(path, compress_level=1)
