"""The known answers for the real samples, and the quirks of each full download on made-up files."""

import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from retinabook.data import manifests
from retinabook.data.reading import is_listing, open_set, read, read_listing
from retinabook.errors import RetinabookError

KERMANY = [
    f"{part}/{label}/{label}-{patient}-{scan}.jpeg"
    for part, patient in [("train", 11), ("val", 22), ("test", 33)]
    for label in ("CNV", "DME", "DRUSEN", "NORMAL")
    for scan in (1, 2)
]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


def lay_out(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8)).save(folder / name, "PNG")
    return folder


def counts(column):
    return column.value_counts().to_dict()


def test_kermany(samples, cache):
    dataset = open_set("kermany", samples, cache=cache)
    rows = dataset.manifest
    assert (dataset.name, dataset.private, dataset.synthetic) == ("Kermany", False, False)
    assert dataset.classes == ("CNV", "DME", "DRUSEN", "NORMAL")
    assert counts(rows["label"]) == {"CNV": 224, "DME": 189, "DRUSEN": 193, "NORMAL": 210}
    assert rows["patient"].nunique() == 515 and (rows.groupby("patient")["label"].nunique() > 1).sum() == 19
    assert set(rows["partition"]) == {""} and dataset.excluded.empty
    assert read(samples / "kermany", cache=cache).manifest.equals(rows)


def test_oct_c8(samples, cache):
    dataset = read(samples / "oct-c8", cache=cache)
    assert (dataset.name, dataset.has_patients) == ("OCT-C8", False)
    assert counts(dataset.manifest["label"]) == {"CNV": 76, "NORMAL": 43}
    assert set(dataset.manifest["partition"]) == {"train"}


def test_mexico_as_a_public_set_and_as_a_users_table(samples, cache):
    public = open_set("mexico-dme", samples, cache=cache).manifest
    own = read(
        samples / "mexico-dme/OCT.csv", cache=cache, columns={"label": "DME"}, patient_pattern="^([^_]+)_"
    )
    assert counts(public["label"]) == {"DME": 81, "NORMAL": 152} and public["patient"].nunique() == 127
    assert own.private and counts(own.manifest["label"]) == {"1": 81, "0": 152}
    assert own.manifest[["image", "patient", "hash"]].equals(public[["image", "patient", "hash"]])


def test_odir(samples, cache):
    dataset = open_set("odir5k", samples, cache=cache)
    rows = dataset.manifest
    assert (dataset.classes, dataset.subgroups) == (("Normal", "Cataract"), ("eye", "age", "sex"))
    assert (len(rows), rows["patient"].nunique()) == (3868, 2029)
    assert counts(rows["label"]) == {"Cataract": 402, "Normal": 3466}
    assert counts(rows["eye_label"]) == {"Cataract": 301, "Normal": 2816, "Other finding": 751}
    assert counts(dataset.excluded["kind"]) == {"outside_cohort": 2524}
    assert (rows["image"] == "preprocessed_images/" + rows["patient"] + "_" + rows["eye"] + ".jpg").all()


def test_csdi(samples, cache):
    dataset = open_set("csdi", samples, cache=cache)
    rows = dataset.manifest.set_index(dataset.manifest["image"].str.removeprefix("original_images/"))
    assert [counts(rows["label"])[grade] for grade in dataset.classes] == [39, 39, 48, 61]
    assert rows.loc[["PAC-OD.jpg", "PAC-OS.jpg", "PAA1.jpg"], "patient"].tolist() == ["PAC", "PAC", "PAA"]
    assert ((rows["patient"] == "") == rows.index.str.match("cataract_|NL_|left")).all()
    assert rows.loc["cataract_002.png", ["score", "label"]].tolist() == [3.0, "Mild"]


def test_the_v3_listing(samples, cache):
    path = samples / "listings/kermany_v3.csv.gz"
    rows = read_listing(path)
    per_patient = rows.groupby("patient")[["partition", "label"]].nunique()
    assert is_listing(path) and not is_listing(samples / "mexico-dme/OCT.csv")
    assert (len(rows), len(per_patient)) == (109_309, 5420)
    assert (per_patient > 1).sum().to_dict() == {"partition": 0, "label": 787}
    trained = rows.loc[rows["partition"] == "train", "patient"]
    assert open_set("kermany", samples, cache=cache).manifest["patient"].isin(trained).sum() == 754


def test_odirs_own_table(samples):
    rows = read_listing(next(samples.glob("listings/ODIR-5K_*.xlsx")))
    assert (len(rows), rows["patient"].nunique(), counts(rows["label"])["Cataract"]) == (7000, 3500, 313)


def test_a_folder_of_several_sets_is_refused(samples):
    with pytest.raises(RetinabookError, match="several data sets"):
        read(samples)


@pytest.mark.parametrize(
    ("prefixes", "litter"),
    [
        (["OCT2017 /", "oct2017/OCT2017 /"], ["oct2017/__MACOSX/OCT2017 /train/CNV/._CNV-11-1.jpeg"]),
        (["CellData/OCT/"], [f"CellData/chest_xray/train/NORMAL/NORMAL-{n}-0001.jpeg" for n in range(30)]),
    ],
    ids=["v2 from Kaggle", "v3"],
)
@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
def test_kermany_as_downloaded(tmp_path, cache, prefixes, litter, packing):
    source = lay_out(
        tmp_path / "kermany", [prefix + name for prefix in prefixes for name in KERMANY] + litter
    )
    if packing:
        shutil.make_archive(source, packing, source)
        shutil.rmtree(source)
    dataset = open_set("kermany", tmp_path, cache=cache)
    assert dataset.manifest["image"].tolist() == sorted(prefixes[0] + name for name in KERMANY)
    assert dict(dataset.manifest[["partition", "patient"]].to_numpy()) == {
        "train": "11",
        "validation": "22",
        "test": "33",
    }
    assert len(dataset.classes) == 4 and not dataset.private


def test_oct_c8_in_its_doubled_folder(tmp_path, cache):
    labels = ("AMD", "CNV", "CSR", "DME", "DR", "DRUSEN", "MH", "NORMAL")
    top = "RetinalOCT_Dataset/RetinalOCT_Dataset"
    lay_out(
        tmp_path,
        [f"{top}/{p}/{c}/{c.lower()}_{p}_1001.jpg" for p in ("train", "val", "test") for c in labels],
    )
    dataset = open_set("oct-c8", tmp_path, cache=cache)
    assert dataset.classes == labels
    assert counts(dataset.manifest["partition"]) == {"train": 8, "validation": 8, "test": 8}


def test_octdl(tmp_path, cache):
    lay_out(tmp_path, ["octdl/OCTDL/DME/dme_1132061_1.jpg", "octdl/OCTDL/NO/no_1000002_1.jpg"])
    (tmp_path / "octdl/OCTDL_labels.csv").write_text(
        "file_name,disease,subcategory,condition,patient_id,eye,sex,year,image_width,image_hight\n"
        "no_1000002_1,NO,0,0,1000002,0,0,0,8,8\ndme_1132061_1,DME,x,y,1132061,OS,F,1950,8,8\n"
    )
    dataset = open_set("octdl", tmp_path, cache=cache)
    assert dataset.manifest[["label", "patient", "eye", "sex"]].to_numpy().tolist() == [
        ["DME", "1132061", "left", "F"],
        ["NORMAL", "1000002", "", ""],
    ]
    assert read(tmp_path / "octdl", cache=cache).manifest.equals(dataset.manifest)


def test_a_clinics_files_are_not_taken_for_octdl(tmp_path_factory, cache):
    folder = lay_out(tmp_path_factory.mktemp("clinic"), ["DME/dme_12_1.jpg", "AMD/amd_13_1.jpg"])
    assert read(folder, cache=cache).private


def test_mexico_leaves_out_retinopathy_and_the_unknown(tmp_path, cache):
    lay_out(tmp_path, [f"OCT/OCT1/{n}_OD_o_1.jpg" for n in range(4)])
    rows = [f"{n}_OD_o_1,{state}" for n, state in enumerate(["0,0", "0,NPDR", "0,-", "1,-", "1,PDR"])]
    (tmp_path / "OCT.csv").write_text("\n".join(["Name,DME,DR", *rows]))
    dataset = read(tmp_path, cache=cache)
    assert dataset.manifest["label"].tolist() == ["NORMAL", "DME"]
    assert dataset.excluded["kind"].tolist() == ["outside_cohort", "outside_cohort", "missing"]


def test_odir_prefers_its_preprocessed_images(tmp_path, cache):
    folders = ("preprocessed_images", "ODIR-5K/ODIR-5K/Training Images")
    lay_out(tmp_path, [f"{folder}/0_left.jpg" for folder in folders])
    patient = {"ID": 0, "Patient Age": 60, "Patient Sex": "Male", "C": 1}
    patient |= {"Left-Fundus": "0_left.jpg", "Left-Diagnostic Keywords": "lens dust，cataract"}
    patient |= {"Right-Fundus": "0_right.jpg", "Right-Diagnostic Keywords": "normal fundus"}
    pd.DataFrame(patient | {"filename": ["0_left.jpg", "0_right.jpg"]}).to_csv(tmp_path / "full_df.csv")
    dataset = read(tmp_path, cache=cache)
    assert dataset.manifest["image"].tolist() == ["preprocessed_images/0_left.jpg"]
    assert dataset.excluded[["image", "kind"]].to_numpy().tolist() == [["0_right.jpg", "missing"]]


def test_a_stray_or_moved_scan_is_labelled_by_its_folder(tmp_path, cache):
    lay_out(tmp_path, [*KERMANY, "train/DME/mine.png", "train/DME/CNV-44-1.jpeg"])
    dataset = read(tmp_path, cache=cache)
    rows = dataset.manifest.set_index("image").loc[["train/DME/mine.png", "train/DME/CNV-44-1.jpeg"]]
    assert rows[["label", "patient"]].to_numpy().tolist() == [["DME", ""], ["DME", "44"]] and dataset.private


def test_a_users_own_labels_for_public_scans_win(tmp_path, cache):
    lay_out(tmp_path, ["ill/CNV-1-1.jpeg", "well/NORMAL-2-1.jpeg", "flat/CNV-1-1.jpeg", "flat/DME-2-1.jpeg"])
    assert read(tmp_path / "flat", cache=cache).classes == ("CNV", "DME")
    (tmp_path / "flat/grades.csv").write_text("file,grade\nCNV-1-1,wet\nDME-2-1,dry\n")
    assert read(tmp_path / "flat", cache=cache).classes == ("dry", "wet")
    shutil.rmtree(tmp_path / "flat")
    rows = read(tmp_path, cache=cache).manifest
    assert rows[["label", "patient"]].to_numpy().tolist() == [["ill", "1"], ["well", "2"]]


def test_the_marker_makes_a_set_synthetic_wherever_it_is_opened(tmp_path, cache):
    (lay_out(tmp_path / "kermany", KERMANY) / "PHANTOMS.txt").touch()
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "kermany")
    assert open_set("kermany", tmp_path, cache=cache).synthetic
    assert read(tmp_path / "kermany/train", cache=cache).synthetic and read(archive, cache=cache).synthetic


def test_a_cap_comes_before_decoding(tmp_path, cache, monkeypatch):
    lay_out(tmp_path / "kermany", KERMANY)
    inspect, seen = manifests.inspect, []
    monkeypatch.setattr(
        manifests, "inspect", lambda paths, cache: seen.extend(paths) or inspect(paths, cache)
    )
    dataset = open_set("kermany", tmp_path, cache=cache, max_images=17)
    assert len(seen) == len(dataset) == 16 and np.all(dataset.manifest["patient"].value_counts() == 8)
    assert counts(dataset.excluded["kind"]) == {"not_sampled": 8}


def test_a_text_file_of_names_is_a_listing(tmp_path):
    (tmp_path / "names.txt").write_text("train\n./train/CNV/CNV-7-1.jpeg\n\ntest\\DME\\DME-08-2.jpeg\n")
    assert is_listing(tmp_path / "names.txt")
    assert read_listing(tmp_path / "names.txt").to_numpy().tolist() == [
        ["train/CNV/CNV-7-1.jpeg", "CNV", "7", "train"],
        ["test/DME/DME-08-2.jpeg", "DME", "08", "test"],
    ]
    (tmp_path / "train" / "CNV").mkdir(parents=True)
    (tmp_path / "train" / "CNV" / "CNV-7-1.jpeg").touch()
    assert is_listing(tmp_path / "names.txt")
