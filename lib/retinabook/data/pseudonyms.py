"""Stand-ins for DICOM patient ids.

A hash of an id can be reversed by trying every id, and a secret key would change the split from one machine
to the next. So a pseudonym comes from the patient's scans, and is no function of the id at all.
"""

import hmac
import secrets
from collections.abc import Collection, Sequence
from dataclasses import replace

import pandas as pd

from retinabook.data.dataset import Dataset
from retinabook.files import fingerprint

_KEY = secrets.token_bytes(32)


def pseudonymise(manifest: pd.DataFrame, raw_ids: Collection[str]) -> tuple[pd.Series, dict[str, str]]:
    """The patient column without `raw_ids`, and for each pseudonym a token that only this process can match."""
    named = manifest[manifest["patient"].isin(raw_ids)]
    names = {
        str(raw): f"dicom-{fingerprint(sorted(hashes))[:12]}"
        for raw, hashes in named.groupby("patient")["hash"]
    }
    tokens = {name: hmac.new(_KEY, raw.encode(), "sha256").hexdigest() for raw, name in names.items()}
    return manifest["patient"].map(lambda patient: names.get(patient, patient)), tokens


def align(datasets: Sequence[Dataset]) -> list[Dataset]:
    """Give a DICOM patient who is in several data sets the pseudonym that they have in the first."""
    first: dict[str, str] = {}
    aligned = []
    for dataset in datasets:
        names = {name: first.setdefault(token, name) for name, token in dataset.identities.items()}
        patients = dataset.manifest["patient"]
        manifest = dataset.manifest.assign(
            patient=patients.map(names).fillna(patients) if names else patients
        )
        identities = {names[name]: token for name, token in dataset.identities.items()}
        aligned.append(replace(dataset, manifest=manifest, identities=identities))
    return aligned
