"""The record of which scans and patients a model has met, so that none is ever scored as new."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from retinabook.data.dataset import Dataset
from retinabook.data.pseudonyms import current_key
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
    def of(cls, dataset: Dataset, rows: pd.DataFrame, sketches: np.ndarray) -> Self:
        patients = sorted(set(_identities(dataset, rows)) - {""})
        return cls(rows["hash"].to_numpy("S"), sketches, patients, current_key())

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
        self, dataset: Dataset, sketches: np.ndarray, copy_distance: float, by_patient: bool
    ) -> pd.Series:
        """For each row, how the model has met it, or nothing."""
        rows = dataset.manifest
        ways = {
            "the same file": np.isin(rows["hash"].to_numpy("S"), self.hashes),
            "a copy": nearest_distance(sketches, self.sketches) < copy_distance,
            "the same patient id": by_patient & _identities(dataset, rows).isin(self.patients or ()),
        }
        return pd.Series(np.select(list(ways.values()), list(ways), ""), rows.index)


def _identities(dataset: Dataset, rows: pd.DataFrame) -> pd.Series:
    """A DICOM patient's pseudonym differs between data sets, but under one key their token does not."""
    return rows["patient"].map(lambda patient: dataset.identities.get(patient, patient))
