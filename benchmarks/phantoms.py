"""How fast the phantoms are drawn, how hard they are, and how much a split by image leaks on them.

.venv/bin/python benchmarks/phantoms.py
"""

import argparse
import tempfile
import time
from pathlib import Path

from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from retinabook.data.dataset import Dataset
from retinabook.data.phantoms import write_phantoms
from retinabook.data.reading import open_set
from retinabook.training.trunk import pooled_features

SETS = [("kermany", 250, 2), ("kermany", 60, 20), ("oct-c8", 250, 2), ("mexico-dme", 125, 2)]
SETS += [("odir5k", 250, 2), ("csdi", 200, 2)]


def accuracies(dataset: Dataset) -> str:
    """A logistic head on frozen EfficientNet-B0 features at 96 px, over five folds."""
    features, rows = pooled_features(dataset, size=96), dataset.manifest
    head = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=1000))
    folds = {"image": list(KFold(5, shuffle=True, random_state=0).split(rows))}
    if (rows["patient"] != "").any():
        patients = rows["patient"].where(rows["patient"] != "", rows["image"])
        folds["patient"] = list(GroupKFold(5, shuffle=True, random_state=0).split(rows, groups=patients))
    labels = rows["label"].to_numpy(str)
    right = {by: cross_val_predict(head, features, labels, cv=cv) == labels for by, cv in folds.items()}
    return ", ".join(f"{hits.mean():.1%} by {by}" for by, hits in right.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    with tempfile.TemporaryDirectory() as scratch:
        for name, patients, scans in SETS:
            start = time.perf_counter()
            write_phantoms(Path(scratch), name, patients=patients, scans_per_patient=scans, seed=seed)
            seconds = time.perf_counter() - start
            dataset = open_set(name, Path(scratch), cache=Path(scratch) / "cache")
            scores = accuracies(dataset)
            print(f"{name}, {patients} patients, {len(dataset)} images in {seconds:.1f} s: {scores}")


if __name__ == "__main__":
    main()
