import csv
import io
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from retinabook.data.reading import is_listing, read
from retinabook.errors import RetinabookError

HEADER = ["image", "label", "patient", "split", "eye", "age", "diabetic"]
ROWS = [
    ["scans/a.png", "DME", "007", "train", "left", "61.5", "yes"],
    ["scans/b.png", "DME", "007", "train", "right", "61.5", "yes"],
    ["scans/c.png", "None", "010", "validation", "left", "70", "no"],
    ["scans/d.png", "DME", "Ö1", "test", "left", "", "no"],
]


def lay_out(folder, names):
    for shade, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8), shade).save(folder / name, "PNG")
    return folder


def text(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


def changed(column, values):
    return [[*row[:column], value, *row[column + 1 :]] for row, value in zip(ROWS, values, strict=True)]


@pytest.fixture
def folder(tmp_path):
    return lay_out(tmp_path / "study", [row[0] for row in ROWS])


@pytest.fixture
def opened(folder):
    def open_table(content, **options):
        (folder / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(folder / "t.csv", **options)

    return open_table


def test_a_clean_table(opened):
    dataset = opened(text([HEADER, *ROWS]))
    rows = dataset.manifest
    assert rows[["image", "label", "patient", "partition", "eye"]].to_numpy().tolist() == [
        r[:5] for r in ROWS
    ]
    np.testing.assert_array_equal(rows["age"], [61.5, 61.5, 70, np.nan])
    assert (dataset.classes, dataset.subgroups) == (("DME", "None"), ("eye", "age", "diabetic"))
    assert dataset.private and dataset.has_patients


VARIANTS = {
    "semicolons": text([HEADER, *ROWS], delimiter=";").replace("61.5", "61,5"),
    "tabs and a mark": "\ufeff" + text([HEADER, *ROWS], delimiter="\t", lineterminator="\r"),
    "title": "sep=;\nImage; checked in May\n\n" + text([HEADER, *ROWS], delimiter=";"),
    "blank rows and columns": text([["", *row, ""] for row in [HEADER, [""] * 7, *ROWS, [" "] * 7]]),
    "spaces": "\n".join(" , ".join(f'"{cell}\xa0"' for cell in row) + " " for row in [HEADER, *ROWS]),
    "headings": text(
        [["File Name", "DIAGNOSIS", "Patient ID", "Set", "Laterality", "Age", "Diabetic"], *ROWS]
    ),
    "long headings": text([["img_path", "class", "anon_patient_no", *HEADER[3:]], *ROWS]),
    "names": text([HEADER, *changed(0, ["a", "B.PNG", "C:\\old pc\\scans\\c.png", "./scans/d"])]),
    "label case": text([HEADER, *changed(1, ["DME", "dme", "None", "DME"])]),
    "ids as text": text([HEADER, *changed(2, ['="007"', "'007", "010", "O\u03081"])]),
    "partition words": text([HEADER, *changed(3, ["Train", "training", "VAL", "test set"])]),
    "eye words": text([HEADER, *changed(4, ["OS", "OD", "L", "Left"])]),
    "not available": text([HEADER, *changed(5, ["61.5", "61.5", "70.0", "N/A"])]),
    "full width": text([HEADER, *ROWS]).replace("007", "００７").replace("left", "ｌｅｆｔ"),
    "stray control characters": text([HEADER, *changed(1, ["DME\x00", "\u200bDME", "None\n", "DME"])]),
    "pasted twice": text([HEADER, *ROWS[::-1], HEADER, *ROWS]),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_table_as_people_save_it_equals_the_clean_one(opened, variant):
    pd.testing.assert_frame_equal(opened(VARIANTS[variant]).manifest, opened(text([HEADER, *ROWS])).manifest)


def test_a_workbook_equals_the_clean_table(opened, folder):
    with pd.ExcelWriter(folder / "t.xlsx") as book:
        pd.DataFrame({"Read me": ["Graded twice"]}).to_excel(book, sheet_name="Notes")
        pd.DataFrame(ROWS, columns=HEADER).to_excel(book, sheet_name="Scans", startrow=3, index=False)
    assert read(folder / "t.xlsx").manifest.equals(opened(text([HEADER, *ROWS])).manifest)


FAULTS = {
    "'class' or 'diagnosis'": "image,class,diagnosis\na,x,y\nb,y,x",
    "no label column among image, DR": "image,DR\na,0",
    "no header row": "scans/a.png,DME\nscans/b.png,None",
    "not UTF-8": text([HEADER, *ROWS]).encode("cp1252"),
    "stray quote": 'image,label,notes\na,x,\nb,y,"oops\nc,y,\nd,x,',
    "line 3, has more cells": "image,label\na,x\nb,y, mild",
    "several columns named 'label'": "image,label,Label\na,x,y",
    "lines 2 and 4, both describe scans/a.png, but differ in label": "image,label\na,x\nb,y\na.png,y",
    "lines 2 and 3: the patient ids differ only in leading zeros": "image,label,patient\na,x,007\nb,y,7",
    "scientific notation": "image,label,patient\na,x,1.23457E+11\nb,y,1.23457E+11",
    "line 3: split is 'B'": "image,label,split\na,x,train\nb,y,B",
    "line 4: age is 'old'": "image,label,age\na,x,1\nb,y,2\nc,y,old",
    "'ID' repeat": "ID,image,label\n1,a,x\n1,b,y",
    "line 3, names no image": "image,label\na,x\n,y",
    "only the class 'x'": "image,label\na,x\nb,x",
    "None of the images": "image,label\nz,x",
    "no rows": "image,label\n",
    "It is empty": "",
}


@pytest.mark.parametrize("cause", FAULTS)
def test_an_ambiguous_table_gets_a_message_that_names_the_cause(opened, cause):
    with pytest.raises(RetinabookError, match=cause):
        opened(FAULTS[cause])


def test_grades_are_ordered_by_severity(opened):
    dataset = opened("image,grade\na,Severe\nb,Normal\nc,Moderate\nd,Mild")
    assert dataset.classes == ("Normal", "Mild", "Moderate", "Severe")


def test_columns_can_be_named(opened):
    dataset = opened(
        "image,class,diagnosis,who\na,x,q,1\nb,y,p,2", columns={"label": "Diagnosis", "patient": "who"}
    )
    assert dataset.manifest[["label", "patient"]].to_numpy().tolist() == [["q", "1"], ["p", "2"]]
    with pytest.raises(RetinabookError, match="Did you mean 'label'"):
        opened("image,label\na,x", columns={"lable": "label"})


def test_names_and_birth_dates_are_not_taken_for_subgroups(opened):
    rows = [
        f"{image},{label},{label}1,Ann {label},1950-0{n}-01,{n}"
        for image, label, n in zip("abcd", "xxyy", "1122", strict=True)
    ]
    content = "\n".join(["image,label,patient,Surname,DOB,Smoker", *rows])
    assert opened(content).subgroups == ("smoker",) and "Ann" not in opened(content).manifest.to_csv()
    assert opened(content, subgroups=[]).subgroups == ()


def test_every_image_of_a_folder_is_accounted_for_and_left_unchanged(folder):
    (folder / "t.csv").write_text("image,label\na,x\nb,y\nc,\nlost,x\ncut,y\n")
    (folder / "scans/cut.png").write_bytes((folder / "scans/a.png").read_bytes()[:45])
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    dataset = read(folder)
    assert dataset.name == "study" and len(dataset) == 2 and not dataset.has_patients
    assert dict(dataset.excluded[["image", "kind"]].to_numpy()) == {
        "c": "unlabelled",
        "lost": "missing",
        "scans/d.png": "unlabelled",
        "scans/cut.png": "unreadable",
    }
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == before


def test_a_name_never_means_a_file_in_another_folder(opened, folder):
    lay_out(folder, ["other/a.png", "z.png"])
    with pytest.raises(RetinabookError, match=r"other/a\.png or scans/a\.png"):
        opened("image,label\na,x\nb,y")
    dataset = opened("image,label\nother/a,x\nb,y\nother/c.png,y\nscans/z.png,x")
    assert dataset.excluded["image"].tolist() == ["other/c.png", "scans/z.png"]


@pytest.mark.parametrize("prefix", ["{folder}/", "../study/"])
def test_a_table_may_point_outside_its_folder(folder, tmp_path, prefix):
    table = tmp_path / "tables/t.csv"
    table.parent.mkdir()
    table.write_text("image,label\n{0}scans/a.png,x\n{0}scans/b.png,y".format(prefix.format(folder=folder)))
    assert read(table).manifest["path"].tolist() == [str(folder / "scans/a.png"), str(folder / "scans/b.png")]
    assert not is_listing(table)


def test_a_saved_manifest_reads_back_with_its_frames_groups_and_split(folder, tmp_path):
    pages = [Image.new("L", (8, 8), shade) for shade in (50, 60, 70)]
    pages[0].save(folder / "v.tif", save_all=True, append_images=pages[1:])
    (folder / "t.csv").write_text("image,label,patient\na,x,01\nv,y,02")
    saved = read(folder).manifest.drop(index=2).reset_index(drop=True)
    saved = saved.assign(group=["g1", "g2", "g2"], split=["train", "test", "test"], partition="validation")
    (tmp_path / "audit").mkdir()
    saved.drop(columns="path").to_csv(tmp_path / "audit/manifest.csv", index=False)
    dataset = read(tmp_path / "audit/manifest.csv", images=folder)
    expected = saved.assign(partition=saved["split"]).drop(columns="split")
    pd.testing.assert_frame_equal(dataset.manifest, expected, check_like=True)
    assert dataset.manifest["image"].tolist() == ["scans/a.png", "v.tif#0", "v.tif#2"]
    assert dataset.images(4).take([1, 2])[:, 0, 0, 0].tolist() == [50, 70]


@pytest.mark.parametrize(
    "layout", ["{p}/{c}/{n}.png", "{c}/{p}/{n}.png", "set/set/{p}/{c}/{c}{n}/scan.PNG", "{p}/{c}/OD/{n}.png"]
)
def test_class_folders(tmp_path, layout):
    cells = [("Training", "grade 10"), ("val", "Grade 9"), ("Training", "Grade 9"), ("test", "grade 9")]
    names = [layout.format(p=part, c=label, n=n) for n, (part, label) in enumerate(cells)]
    lay_out(tmp_path / "d", [*names, "cover.png", "__MACOSX/x/y.png", "._cover.png"])
    for source in (tmp_path / "d", shutil.make_archive(tmp_path / "d", "zip", tmp_path / "d")):
        dataset = read(source)
        rows = dataset.manifest.set_index("image").loc[names]
        assert dataset.classes == ("Grade 9", "grade 10") and dataset.private
        assert rows["label"].tolist() == ["grade 10", "Grade 9", "Grade 9", "Grade 9"]
        assert rows["partition"].tolist() == ["train", "validation", "train", "test"]
        assert dataset.excluded["image"].tolist() == ["cover.png"]


def test_classes_at_either_depth_are_refused(tmp_path):
    lay_out(tmp_path, [f"{site}/{label}/1.png" for site in ("north", "south") for label in ("ill", "well")])
    with pytest.raises(RetinabookError, match=r"\(north, south\) or the inner ones \(ill, well\)"):
        read(tmp_path)


def test_patient_patterns(tmp_path):
    lay_out(tmp_path, ["ill/ann/01_a.png", "well/bob/02_a.png"])
    for pattern, expected in [(r"^(\d+)_", ["01", "02"]), (r"\d+", ["01", "02"]), ("/(.+)/", ["ann", "bob"])]:
        assert read(tmp_path, patient_pattern=pattern).manifest["patient"].tolist() == expected
    for pattern, cause in [("01", "no id in 1 of 2 names"), ("(", "not a regular expression")]:
        with pytest.raises(RetinabookError, match=cause):
            read(tmp_path, patient_pattern=pattern)


def test_a_report_saved_among_the_data_is_ignored(tmp_path):
    lay_out(tmp_path, ["ill/1.png", "well/2.png", "audit/figures/plot.png"])
    (tmp_path / "audit/index.html").touch()
    (tmp_path / "audit/findings.csv").write_text("kind,image\nx,ill/1.png")
    assert read(tmp_path).classes == ("ill", "well")


def test_reading_is_light_and_cleans_up(folder):
    (folder / "t.csv").write_text(text([HEADER, *ROWS]), encoding="utf-8")
    script = (
        "import sys; from retinabook.data.reading import read; print(read(sys.argv[1]).cache);"
        "print({'pydicom', 'sklearn', 'matplotlib', 'keras', 'pooch', 'openpyxl'} & set(sys.modules))"
    )
    run = subprocess.run([sys.executable, "-c", script, folder], capture_output=True, text=True, check=True)
    cache, heavy = run.stdout.splitlines()
    assert heavy == "set()" and not (folder / cache).exists()
