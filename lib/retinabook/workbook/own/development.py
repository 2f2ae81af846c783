"""The record of which scans and patients a model has met, so that none is ever scored as new."""

import hmac
import json
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np
import pandas as pd

from retinabook.data import dicom, landmarks
from retinabook.data.dataset import Dataset
from retinabook.files import write_text
from retinabook.inference.familiarity import nearest_distance

PRIVATE = "private"
SCANS, PATIENTS = "scans.npz", f"{PRIVATE}/patients.json"
# The signs of an image's middle frequencies correlate at 0.77 or more with a re-encoded or resized copy's. Two people's
# B-scans stay under 0.3, and 99% of pairs of photographs under 0.55.
BAND, SAME_GRAIN = slice(8, 32), 0.65


@dataclass(frozen=True, eq=False)
class Development:
    """Scans are known by hashes, sketches and grains, which name nobody. Patient ids stay in the private folder.

    A model saved without `grains` judges copies by their sketches alone.
    """

    hashes: np.ndarray
    sketches: np.ndarray
    grains: np.ndarray | None
    patients: list[str] | None
    key: bytes | None

    @classmethod
    def of(cls, rows: pd.DataFrame, sketches: np.ndarray, grains: np.ndarray) -> Self:
        key = secrets.token_bytes(32)
        patients = sorted({*rows["patient"], *_dicom_tokens(rows, key)} - {""})
        return cls(rows["hash"].to_numpy("S"), sketches, grains, patients, key)

    def save(self, folder: Path) -> None:
        assert self.key is not None and self.grains is not None
        np.savez_compressed(folder / SCANS, hashes=self.hashes, sketches=self.sketches, grains=self.grains)
        write_text(folder / PATIENTS, json.dumps({"patients": self.patients, "key": self.key.hex()}))

    @classmethod
    def load(cls, folder: Path) -> Self:
        """A model that was shared without its private folder knows no patients."""
        private = json.loads((folder / PATIENTS).read_bytes()) if (folder / PATIENTS).exists() else {}
        with np.load(folder / SCANS) as scans:
            key = bytes.fromhex(private["key"]) if private else None
            return cls(scans["hashes"], scans["sketches"], scans.get("grains"), private.get("patients"), key)

    def met(
        self,
        rows: pd.DataFrame,
        sketches: np.ndarray,
        grains: np.ndarray,
        copy_distance: float,
        by_patient: bool,
    ) -> pd.Series:
        """For each row, how the model has met it, or nothing."""
        known = self.patients if by_patient and self.patients else []
        same = rows["patient"].isin(known) | _dicom_tokens(rows, self.key or b"").isin(known)
        ways = {
            "the same file": np.isin(rows["hash"].to_numpy("S"), self.hashes),
            "a copy": self._copies(sketches, grains, copy_distance),
            "the same patient id": same,
        }
        return pd.Series(np.select(list(ways.values()), list(ways), ""), rows.index)

    def _copies(self, sketches: np.ndarray, grains: np.ndarray, distance: float) -> np.ndarray:
        """Two people's scans can look alike to a model, so a copy must also have its original's grain."""
        alike = nearest_distance(sketches, self.sketches) < distance
        if self.grains is not None:
            for row in np.flatnonzero(alike):
                near = self.grains[np.linalg.norm(self.sketches - sketches[row], axis=1) < distance]
                mirrored = grains[row] ^ (np.arange(grains.shape[2]) % 2 == 1)
                agree = np.array([(near == each).mean(axis=(1, 2)) for each in (grains[row], mirrored)])
                alike[row] = (2 * agree - 1 > SAME_GRAIN).any()
        return alike


def grains_of(dataset: Dataset, rows: pd.DataFrame) -> np.ndarray:
    """Which of each image's middle cosine frequencies are positive."""
    images = dataset.images(landmarks.SIZE, rows)
    return np.stack([cv2.dct(landmarks.brightness(images[row]))[BAND, BAND] > 0 for row in range(len(rows))])


def _dicom_tokens(rows: pd.DataFrame, key: bytes) -> pd.Series:
    """A keyed digest of each header's patient id. A manifest's pseudonyms differ between sets, and these do not."""

    def token(path: Path) -> str:
        patient = dicom.header(path).patient if dicom.is_dicom(path) else ""
        return patient and hmac.new(key, patient.encode(), "sha256").hexdigest()

    return rows["path"].map({path: token(Path(path)) for path in rows["path"].unique()})
