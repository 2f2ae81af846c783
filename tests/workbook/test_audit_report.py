import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps

from retinabook.data.reading import read
from retinabook.errors import RetinabookError
from retinabook.training import trunk
from retinabook.workbook.audit_report import FILES, audit


def speckle(seed):
    levels = np.random.default_rng(seed).integers(30, 220, (48, 48), dtype=np.uint8)
    return Image.fromarray(levels).resize((160, 160), Image.Resampling.BICUBIC)


@pytest.fixture(autouse=True)
def no_weights(monkeypatch):
    def refuse(dataset):
        raise RetinabookError("The weights could not be downloaded.")

    monkeypatch.setattr(trunk, "pooled_features", refuse)


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """20 patients with two scans each, and one of every fault."""
    folder = tmp_path_factory.mktemp("clinic")
    rows = pd.DataFrame({"n": range(40)}).assign(
        image=lambda rows: "Smith" + rows["n"].astype(str) + ".png",
        label=lambda rows: np.where(rows["n"] // 2 % 2, "ill", "<b>well & $x$"),
        patient=lambda rows: "MRN" + (rows["n"] // 2).astype(str),
        split=lambda rows: np.where(rows["n"] < 31, "train", "test"),
        site=lambda rows: np.where(rows["n"] % 8 < 4, "Leeds", "York"),
    )
    for row in rows.itertuples():
        speckle(row.n).save(folder / row.image)
    shutil.copy(folder / "Smith0.png", folder / "Smith36.png")
    ImageOps.mirror(speckle(4)).save(folder / "Smith6.png")
    (folder / "Smith9.png").write_bytes((folder / "Smith9.png").read_bytes()[:900])
    rows.drop(columns="n").to_csv(folder / "Smithfield.csv", index=False)
    return folder


def tables(out):
    return (pd.read_csv(out / name, dtype=str, keep_default_na=False) for name in FILES[:2])


def test_every_fault_is_found_and_the_saved_split_reads_back(clinic, tmp_path):
    audit(clinic, out=tmp_path)
    findings, manifest = tables(tmp_path)
    assert list(findings) == ["kind", "image", "other", "detail"]
    assert {tuple(row) for row in findings.to_numpy()[:, :3]} == {
        ("unreadable", "Smith9.png", ""),
        *(
            (kind, "Smith36.png", "Smith0.png")
            for kind in ("exact_duplicate", "patient_conflict", "copy_leak")
        ),
        *(
            (kind, "Smith6.png", "Smith4.png")
            for kind in ("near_duplicate", "patient_conflict", "label_conflict")
        ),
        ("patient_leak", "Smith31.png", "Smith30.png"),
    }
    saved = manifest.set_index(manifest["image"].str.rpartition("/")[2])
    assert {f"Smith{n}.png" for n in range(40)} - set(saved.index) == {f"Smith{n}.png" for n in (4, 6, 9, 36)}
    again = read(tmp_path / "manifest.csv")
    assert again.split("supplied").table.set_index("image")["role"].to_dict() == saved["split"].to_dict()
    # The copies that joined these patients are gone, but the patients stay joined.
    group = again.split().table.set_index("image")["group"]
    assert (group["Smith0.png"], group["Smith5.png"]) == (group["Smith37.png"], group["Smith7.png"])
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert "This report is private" in page and "could not be downloaded" in page and "image/jpeg" in page
    assert "<b>well" not in page and str(clinic) not in page + findings.to_csv()


def test_a_shareable_report_names_nobody_and_shows_no_scan(clinic, tmp_path):
    audit(clinic / "Smithfield.csv", out=tmp_path, shareable=True, hold_out="york")
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(FILES)
    lines = [line for name in FILES for line in (tmp_path / name).read_text(encoding="utf-8").splitlines()]
    text = "".join(line for line in lines if "image/png;base64" not in line)
    assert not [word for word in ("Smith", "MRN", "York", "Leeds", "image/jpeg", clinic.name) if word in text]
    findings, manifest = tables(tmp_path)
    assert len(findings) == 8
    test = manifest["split"] == "test"
    assert manifest["site"][test].nunique() == 1
    assert set(manifest["site"][test]).isdisjoint(manifest["site"][~test])


def test_archived_volumes_read_back_and_two_sets_share_their_patients(tmp_path):
    for part, numbers in {"first": range(8), "second": range(7, 12)}.items():
        for n in numbers:
            (folder := tmp_path / part / "AB"[n % 2]).mkdir(parents=True, exist_ok=True)
            frames = [speckle([n, frame, len(part)]) for frame in range(2)]
            frames[0].save(folder / f"p{n}_x.tif", save_all=True, append_images=frames[1:])
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "second")
    found = audit(tmp_path / "first", archive, out=tmp_path / "out", patient_pattern=r"(p\d+)_")
    assert found.of("patient_leak")["image"].str.contains("p7_x.tif").tolist() == [True, True]
    again = read(tmp_path / "out" / "manifest.csv")
    assert sorted(again.manifest["hash"]) == sorted(found.dataset.manifest["hash"])
    assert again.split("supplied").protocol == "supplied split"


def test_a_listing_too_small_to_split_still_gets_its_findings(tmp_path):
    (tmp_path / "names.txt").write_text(
        "train/CNV/CNV-1-1.jpeg\ntest/CNV/CNV-1-2.jpeg\ntrain/DME/DME-2-1.jpeg\n"
    )
    audit(tmp_path / "names.txt", out=tmp_path / "out")
    findings, manifest = tables(tmp_path / "out")
    assert findings[["kind", "image"]].to_numpy().tolist() == [["patient_leak", "test/CNV/CNV-1-2.jpeg"]]
    assert manifest["split"].tolist() == [""] * 3
    assert "No split was saved" in (tmp_path / "out" / "index.html").read_text(encoding="utf-8")


def test_nothing_of_the_users_is_replaced(clinic, tmp_path):
    (tmp_path / "manifest.csv").write_text("mine")
    for out, message in (
        (clinic, "holds the data"),
        (tmp_path, "not an audit's"),
        (tmp_path / "manifest.csv", "is a file"),
    ):
        with pytest.raises(RetinabookError, match=message):
            audit(clinic, out=out)
    with pytest.raises(RetinabookError, match="Did you mean 'site=York'"):
        audit(clinic, out=tmp_path / "new", hold_out="site=Yorck")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
