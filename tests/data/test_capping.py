import numpy as np
import pandas as pd
import pytest

from retinabook.data.capping import cap
from retinabook.data.reading import read_listing
from retinabook.errors import RetinabookError


def cohort(seed):
    rng = np.random.default_rng(seed)
    patient = np.repeat(np.arange(300), rng.geometric(0.25, 300))
    label = rng.choice(list("abc"), 300, p=[0.75, 0.2, 0.05])[patient]
    return pd.DataFrame(
        {
            "image": [f"{index}.png" for index in range(len(patient))],
            "label": np.where(rng.random(len(patient)) < 0.02, "a", label),
            "patient": np.where(patient % 7, patient.astype(str), ""),
            "partition": np.where(patient % 5, "train", "test"),
        }
    )


@pytest.mark.parametrize("seed", range(10))
def test_a_cap_keeps_whole_patients_of_every_class_and_partition(seed):
    rows = cohort(seed)
    kept = cap(rows, 200, seed)
    assert 195 <= len(kept) <= 200
    assert not (set(kept["patient"]) - {""}) & set(rows.drop(kept.index)["patient"])
    assert kept.groupby(["partition", "label"]).ngroups == rows.groupby(["partition", "label"]).ngroups
    assert set(cap(rows.sample(frac=1, random_state=0), 200, seed).index) == set(kept.index)
    assert set(cap(rows, 200, seed + 1).index) != set(kept.index)


def test_a_cap_that_loses_a_class_is_refused():
    with pytest.raises(RetinabookError, match="max_images=2"):
        cap(cohort(0), 2, 0)


def test_a_cap_on_all_of_kermany_is_spread_over_patients(samples):
    rows = read_listing(samples / "listings/kermany_v3.csv.gz")
    kept = cap(rows, 4000, 0)
    shares = kept["label"].value_counts(normalize=True) - rows["label"].value_counts(normalize=True)
    assert len(kept) == 4000 and shares.abs().max() < 0.1
    assert kept["patient"].value_counts().max() <= 80 and set(kept["partition"]) == {"train", "test"}
