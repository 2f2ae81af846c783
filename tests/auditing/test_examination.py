import numpy as np
import pandas as pd
import pytest

from retinabook.auditing import census, examine, leak_table
from retinabook.auditing.cross_fitting import Folds
from retinabook.auditing.shortcuts import shortcut_findings, shortcut_table
from retinabook.auditing.sources import open_source, together
from retinabook.auditing.suspects import label_errors, outliers
from retinabook.data.dataset import Dataset


def facts(seed, count=400):
    """Two images a patient, one patient in five ill, and file facts that follow the patient but not the label."""
    random = np.random.default_rng(seed)
    patient = np.arange(count) // 2
    rows = pd.DataFrame({"image": [f"{n}.png" for n in range(count)], "patient": patient.astype(str)})
    return rows.assign(
        label=np.where(patient % 5, "well", "ill"),
        group=rows["patient"],
        width=512,
        height=496,
        mode="L",
        bytes=random.integers(10**6, size=count)[patient],
        white_border=random.random(count),
    )


@pytest.mark.parametrize("seed", range(3))
def test_only_a_planted_cue_is_a_shortcut(seed):
    rows = facts(seed)
    rows["mode"] = np.where(rows["label"] == "ill", "RGB", "L")
    table = shortcut_table(Folds.of(rows, ["ill", "well"]))
    assert table.set_index("cue")["value"][["colour mode", "image size"]].tolist() == [1, 0.5]
    assert [detail.partition(":")[0] for detail in shortcut_findings(table)["detail"]] == [
        "colour mode",
        "all four",
    ]


def test_planted_wrong_labels_and_an_outlier_are_flagged():
    rows, random = facts(0), np.random.default_rng(0)
    features = 3 + random.normal(size=(400, 200)) + np.outer(rows["label"] == "ill", random.normal(size=200))
    features[2] *= random.choice([-1, 1], 200)
    rows.loc[[13, 104], "label"] = "ill"
    rows.loc[20, "label"] = "well"
    flagged = set(label_errors(Folds.of(rows, ["ill", "well"]), features)["image"])
    assert flagged - {"2.png"} == {"13.png", "104.png", "20.png"}
    assert outliers(rows, features)["image"].tolist() == ["2.png"]


def test_subgroups_count_every_image_once(tmp_path):
    rows = facts(0).assign(age=[np.nan, *range(399)], sex=["", "F", "M", "M"] * 100)
    table = census.subgroup_counts(Dataset("x", rows, ("ill", "well"), tmp_path, subgroups=("age", "sex")))
    assert table.groupby("subgroup")[["ill", "well"]].sum().to_numpy().tolist() == [[80, 320]] * 2
    assert table["value"].tolist().count("unknown") == 2


@pytest.fixture(scope="module")
def opened(samples, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    names = {"v3": "listings/kermany_v3.csv.gz"} | {
        name: name for name in ("kermany", "oct-c8", "mexico-dme")
    }
    return {name: open_source(samples / path, cache) for name, path in names.items()}


def test_kermany_and_oct_c8(opened):
    audit = examine(together([opened["kermany"], opened["oct-c8"]]), suspects=False)
    summary, rows = audit.summary(), audit.dataset.manifest
    assert (summary["patients"], summary["patients in several classes"]) == (515, 19)
    assert (summary["images without an id"], summary["near copies"]) == (119, 0)
    assert audit.overlaps.set_index("images of")["copy shared"]["OCT-C8 train"] == 21
    assert (rows[rows["source"] == "OCT-C8"].groupby("family").size() > 1).sum() == 9
    assert census.class_counts(opened["kermany"])["images"].tolist() == [224, 189, 193, 210]
    assert census.class_counts(opened["oct-c8"])["images"].tolist() == [76, 43]


def test_mexico_files_three_scans_under_two_patients(opened):
    audit = examine(opened["mexico-dme"], suspects=False)
    assert len(audit.copies) == len(audit.of("exact_duplicate")) == len(audit.of("patient_conflict")) == 3
    assert audit.summary()["patients"] == 127 > audit.dataset.manifest["group"].nunique()
    assert sorted(census.class_counts(audit.dataset)["images"]) == [81, 152]
    leaks = leak_table(audit).set_index("protocol")["either"]
    assert leaks["split by patient"] == 0 < leaks["split by image"]


def test_the_v3_listing(opened):
    summary = examine(opened["v3"]).summary()
    assert (summary["images"], summary["patients"]) == (109_309, 5420)
    assert (summary["patients in several classes"], summary["images that leak"]) == (787, 0)
    both = examine(together([opened["kermany"], opened["v3"]]), suspects=False)
    assert both.of("patient_leak")["detail"].str.endswith("kermany_v3 train").sum() == 754
