"""The record of which scans and patients a model has met, so that none is ever scored as new."""

import hmac
import json
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from retinabook.data import dicom
from retinabook.files import write_text
from retinabook.inference.familiarity import nearest_distance

PRIVATE = "private"
SCANS, PATIENTS = "scans.npz", f"{PRIVATE}/patients.json"


@dataclass(frozen=True, eq=False)
class Development:
    """Scans are known by hashes and sketches, which name nobody. Patient ids stay in the private folder."""

    hashes: np.ndarray
    sketches: np.ndarray
    patients: list[str] | None
    key: bytes | None

    @classmethod
    def of(cls, rows: pd.DataFrame, sketches: np.ndarray) -> Self:
        key = secrets.token_bytes(32)
        patients = sorted({*rows["patient"], *_dicom_tokens(rows, key)} - {""})
        return cls(rows["hash"].to_numpy("S"), sketches, patients, key)

    def save(self, folder: Path) -> None:
        assert self.key is not None
        np.savez_compressed(folder / SCANS, hashes=self.hashes, sketches=self.sketches)
        write_text(folder / PATIENTS, json.dumps({"patients": self.patients, "key": self.key.hex()}))

    @classmethod
    def load(cls, folder: Path) -> Self:
        """A model that was shared without its private folder knows no patients."""
        private = json.loads((folder / PATIENTS).read_bytes()) if (folder / PATIENTS).exists() else {}
        with np.load(folder / SCANS) as scans:
            key = bytes.fromhex(private["key"]) if private else None
            return cls(scans["hashes"], scans["sketches"], private.get("patients"), key)

    def met(
        self, rows: pd.DataFrame, sketches: np.ndarray, copy_distance: float, by_patient: bool
    ) -> pd.Series:
        """For each row, how the model has met it, or nothing."""
        known = self.patients if by_patient and self.patients else []
        same = rows["patient"].isin(known) | _dicom_tokens(rows, self.key or b"").isin(known)
        ways = {
            "the same file": np.isin(rows["hash"].to_numpy("S"), self.hashes),
            "a copy": nearest_distance(sketches, self.sketches) < copy_distance,
            "the same patient id": same,
        }
        return pd.Series(np.select(list(ways.values()), list(ways), ""), rows.index)


def _dicom_tokens(rows: pd.DataFrame, key: bytes) -> pd.Series:
    """A keyed digest of each header's patient id. A manifest's pseudonyms differ between sets, and these do not."""

    def token(path: Path) -> str:
        patient = dicom.header(path).patient if dicom.is_dicom(path) else ""
        return patient and hmac.new(key, patient.encode(), "sha256").hexdigest()

    return rows["path"].map({path: token(Path(path)) for path in rows["path"].unique()})
