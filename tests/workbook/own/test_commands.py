"""train, evaluate and predict, on a clinic's own table of phantoms."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from skimage import data as photographs

import retinabook
from retinabook.data.decoding import decode
from retinabook.data.phantoms import write_phantoms
from retinabook.data.reading import open_set, read
from retinabook.errors import RetinabookError
from retinabook.export.packaging import load_network
from retinabook.inference.predictor import Predictor
from retinabook.workbook.browser import browser
from retinabook.workbook.own.choice import grades, honest_split, recommended_name
from retinabook.workbook.own.development import Development, grains_of

LABELS = {"CNV": "=wet <b>", "DME": "DME", "DRUSEN": "$dry$", "NORMAL": "Normal"}


def clinic(folder, seed, prefix, patients):
    write_phantoms(folder / "drawn", "kermany", patients=patients, seed=seed)
    rows = open_set("kermany", folder / "drawn").manifest
    (folder / "scans").mkdir()
    names = [f"{prefix}-name-{number}.jpeg" for number in range(len(rows))]
    for source, name in zip(rows.path, names, strict=True):
        shutil.copy(source, folder / "scans" / name)
    columns = {"image": names, "label": rows.label.map(LABELS), "patient": prefix + rows.patient}
    pd.DataFrame(columns).assign(sex=np.resize(["F", "M"], len(rows))).to_csv(
        folder / "scans" / "labels.csv", index=False
    )
    return folder / "scans"


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return clinic(tmp_path_factory.mktemp("own"), 1, "secret", 70)


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    return clinic(tmp_path_factory.mktemp("other"), 2, "away", 24)


@pytest.fixture(scope="module")
def card(own):
    recipe = own.parent / "quick.yaml"
    recipe.write_text("extends: recommended-oct\nsize: 96\nviews: 2\nstages: []\nhead: {batch_norm: false}\n")
    return retinabook.train(own / "labels.csv", own.parent / "model", recipe, folds=2)


@pytest.fixture(scope="module")
def model(card, own):
    return own.parent / "model"


def test_train_reports_on_held_out_patients_and_leaves_no_scan_behind(card, model, own):
    split = pd.read_csv(model / "private" / "split.csv").merge(pd.read_csv(own / "labels.csv"))
    assert split.groupby("patient").role.nunique().max() == 1
    assert set(card.answers.image) == set(split.image[split.role == "test"])
    assert card.crossed.set_index("metric").loc["accuracy", "n"] == len(split)
    assert card.crossed.set_index("metric").loc["accuracy", "low"] > 0.4
    assert card.model.facts["export_gap"] < 1e-3
    assert card.model.folder == model
    assert sorted(path.name for path in own.parent.iterdir()) == ["drawn", "model", "quick.yaml", "scans"]
    assert card.figure("accuracy") in (model / "methods.txt").read_text(encoding="utf-8")


def test_only_the_private_folder_names_anyone_and_labels_stay_text(model, own):
    for path in (path for path in model.iterdir() if path.is_file()):
        assert b"secret" not in path.read_bytes(), path.name
        assert str(own.parent).encode() not in path.read_bytes(), path.name
    page = (model / "index.html").read_text(encoding="utf-8")
    assert "=wet &lt;b&gt;" in page
    assert "<b>" not in page
    assert "not a medical device" in page


def test_predict_agrees_with_the_card_and_with_keras(card, model, own):
    paths = [own / name for name in card.answers.image]
    table = retinabook.predict(model, *paths)
    probabilities = table.filter(like="p_").to_numpy()
    assert probabilities == pytest.approx(card.after.probabilities, abs=1e-5)
    squares = np.stack([Predictor(model).prepare(decode(path)).square for path in paths[:2]])
    assert load_network(model).predict_on_batch(squares.astype(np.float32)) == pytest.approx(
        card.before.logits[:2], abs=0.01
    )
    unsure = probabilities.max(axis=1) < card.model.safeguards["refer_below"]
    assert table.reason.str.contains("unsure").tolist() == unsure.tolist()


def test_predict_gives_every_file_a_row_and_strangers_no_label(model, own, tmp_path):
    scan = Image.open(own / "secret-name-3.jpeg")
    scan.save(tmp_path / "a scan.png")
    scan.save(tmp_path / "volume.tif", save_all=True, append_images=[scan])
    Image.new("L", (300, 200), 90).save(tmp_path / "blank.png")
    Image.new("L", (1, 1)).save(tmp_path / "dot.png")
    Image.fromarray(photographs.astronaut()).save(tmp_path / "holiday.jpg")
    Image.fromarray(photographs.camera()).save(tmp_path / "grey holiday.jpg")
    (tmp_path / "cut.jpg").write_bytes((own / "secret-name-3.jpeg").read_bytes()[:900])
    run = [sys.executable, "-X", "importtime", "-m", "retinabook", "predict", model, ".", "--out", "out.csv"]
    done = subprocess.run(run, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert not re.search(r"\| +(tensorflow|keras|sklearn|matplotlib)$", done.stderr, re.MULTILINE)
    assert "not a medical device" in done.stdout
    table = pd.read_csv(tmp_path / "out.csv", keep_default_na=False).set_index("image")
    assert table.label[table.label != ""].index.tolist() == ["a scan.png", "volume.tif#0", "volume.tif#1"]
    reasons = table.reason[table.refer & (table.label == "")].str.split(":").str[0].to_dict()
    assert reasons == {
        **dict.fromkeys(["blank.png", "dot.png"], "blank image"),
        **dict.fromkeys(["holiday.jpg", "grey holiday.jpg"], "wrong kind of image"),
        "cut.jpg": "unreadable",
    }


def test_overlays_keep_each_images_size_and_replace_only_overlays(model, own, tmp_path):
    for folder, number in (("left", 0), ("right", 9)):
        (tmp_path / folder).mkdir()
        shutil.copy(own / f"secret-name-{number}.jpeg", tmp_path / folder / "scan.jpeg")
    (tmp_path / "unreadable.png").write_text("no image")
    first, again = (retinabook.predict(model, tmp_path, explain=tmp_path / "maps") for _ in range(2))
    assert first.equals(again)
    drawn = first[first.overlay != ""]
    assert len(drawn) == len(list((tmp_path / "maps").iterdir())) == len(first) - 1 == 2
    for row in drawn.itertuples():
        scan, overlay = (np.array(Image.open(path).convert("RGB")) for path in (row.image, row.overlay))
        left, top, right, bottom = Predictor(model).prepare(scan).box
        changed = (scan != overlay).any(axis=2)
        assert changed[top:bottom, left:right].sum() == changed.sum() > 0
    Image.new("L", (8, 8)).save(row.overlay)
    with pytest.raises(RetinabookError, match="is not an overlay"):
        retinabook.predict(model, row.image, explain=tmp_path / "maps")
    assert np.array(Image.open(row.overlay)).shape == (8, 8)


def test_nothing_of_the_users_is_overwritten(model, own, other):
    before = (own / "labels.csv").read_bytes()
    with pytest.raises(RetinabookError, match="other than predictions"):
        retinabook.predict(model, own, out=own / "labels.csv")
    with pytest.raises(RetinabookError, match="exists already"):
        retinabook.train(own, model)
    with pytest.raises(RetinabookError, match="exists already"):
        retinabook.evaluate(model, other, model)
    assert (own / "labels.csv").read_bytes() == before


def test_evaluate_scores_new_patients_with_merged_classes(model, other, tmp_path):
    table = pd.read_csv(other / "labels.csv").assign(
        label=lambda rows: np.where(rows.label == "Normal", "NORMAL", "ill")
    )
    table.to_csv(tmp_path / "two.csv", index=False)
    with pytest.raises(RetinabookError, match=r"has the label 'ill'.*--count-as"):
        retinabook.evaluate(model, tmp_path / "two.csv", tmp_path / "report", images=other)
    count_as = {name: "ill" for name in LABELS.values() if name != "Normal"}
    found = retinabook.evaluate(
        model, tmp_path / "two.csv", tmp_path / "report", images=other, count_as=count_as, prevalence=0.05
    )
    normal = retinabook.predict(model, *(other / name for name in table.image)).p_Normal > 0.5
    assert found.scores.set_index("metric").value["accuracy"] == pytest.approx(
        (normal == (table.label == "NORMAL")).mean()
    )
    assert found.trust.set_index("metric").value["sensitivity"] == pytest.approx(
        1 - normal[table.label == "ill"].mean()
    )
    assert found.after.protocol == "new images"
    assert set(found.subgroups.level) == {"F", "M"}
    assert "For the authors to state" in (tmp_path / "report" / "checklist.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("way", ["the same file", "a copy", "the same patient id"])
def test_evaluate_refuses_what_the_model_has_met(model, own, other, tmp_path, way):
    shutil.copytree(other, folder := tmp_path / "scans")
    table = pd.read_csv(folder / "labels.csv")
    met = (
        pd.read_csv(model / "private" / "split.csv")
        .merge(pd.read_csv(own / "labels.csv"))
        .query("role == 'train'")
        .iloc[0]
    )
    if way == "the same file":
        shutil.copy(own / met.image, folder / table.image[0])
    elif way == "a copy":
        Image.open(own / met.image).save(folder / table.image[0], quality=85)
    else:
        table.loc[0, "patient"] = met.patient
    table.to_csv(folder / "labels.csv", index=False)
    with pytest.raises(RetinabookError, match=f"1 as {way}, such as {table.image[0]}"):
        retinabook.evaluate(model, folder / "labels.csv", tmp_path / "report")
    assert not (tmp_path / "report").exists()
    found = retinabook.evaluate(model, folder / "labels.csv", tmp_path / "report", unseen_only=True)
    assert table.patient[0] not in set(found.answers.patient)


def test_a_scan_that_only_looks_like_a_training_scan_is_no_copy(model, own, other, tmp_path):
    met = pd.read_csv(model / "private" / "split.csv").query("role == 'train'").image
    shutil.copytree(other, folder := tmp_path / "scans")
    first, second = (Image.open(own / name) for name in met[:2])
    first.resize((first.width // 2, first.height // 2)).save(folder / "away-name-0.jpeg")
    second.transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(folder / "away-name-1.jpeg")
    data, known = read(folder / "labels.csv"), Development.load(model)
    rows = data.manifest
    alike = known.sketches[[0] * len(rows)], grains_of(data, rows), np.inf
    assert set(rows.image[known.met(rows, *alike, by_patient=False) != ""]) == {
        "away-name-0.jpeg",
        "away-name-1.jpeg",
    }


def test_a_model_saved_without_grains_still_knows_copies(model, own, tmp_path):
    shutil.copytree(model, old := tmp_path / "model")
    with np.load(model / "scans.npz") as scans:
        np.savez(old / "scans.npz", hashes=scans["hashes"], sketches=scans["sketches"])
    shutil.copytree(own, folder := tmp_path / "scans")
    for path in folder.glob("*.jpeg"):
        Image.open(path).save(path, quality=85)
    with pytest.raises(RetinabookError, match="as a copy"):
        retinabook.evaluate(old, folder / "labels.csv", tmp_path / "report")


def test_answers_that_the_data_lack_are_counted_aloud(model, other, tmp_path):
    table = pd.read_csv(other / "labels.csv")
    table.assign(label=np.where(table.label == "Normal", "Normal", "DME")).to_csv(
        tmp_path / "manifest.csv", index=False
    )
    found = retinabook.evaluate(model, tmp_path / "manifest.csv", tmp_path / "report", images=other)
    strays = (~np.isin(found.after.classes, ["Normal", "DME"]))[found.after.predicted].sum()
    assert f"so {strays} such answers count as wrong" in str(found)
    assert str(found).startswith(other.name)


@pytest.mark.parametrize(("name", "message"), [("model.bin", "damaged"), ("model.json", "no readable")])
def test_a_damaged_model_is_refused(model, tmp_path, name, message):
    shutil.copytree(model, tmp_path / "model")
    (tmp_path / "model" / name).write_bytes((model / name).read_bytes()[:100])
    with pytest.raises(RetinabookError, match=message):
        Predictor(tmp_path / "model")


def test_a_later_format_is_refused(model, tmp_path):
    (tmp_path / "model.json").write_text(
        json.dumps(json.loads((model / "model.json").read_bytes()) | {"format": 99})
    )
    with pytest.raises(RetinabookError, match="later retinabook"):
        Predictor(tmp_path)


def test_the_browser_filters_and_orders_cases(card, own):
    view = browser(read(own / "labels.csv"), card.after)
    (label, errors, surest), position, caption, picture = view.children[0].children, *view.children[1:]
    confidence = card.after.probabilities.max(axis=1)
    assert caption.value.startswith(card.answers.image[confidence.argmin()])
    surest.value = True
    assert caption.value.startswith(card.answers.image[confidence.argmax()])
    assert bytes(picture.value[:4]) == b"\x89PNG"
    label.value = "DME"
    assert position.max == (card.answers.label == "DME").sum()
    label.value, errors.value = None, True
    assert position.max == max((card.after.predicted != card.after.truth).sum(), 1)


def test_a_supplied_split_is_kept_only_if_it_does_not_leak(own):
    dataset = read(own / "labels.csv")
    safe = dataset.manifest.image.map(dataset.split(seed=5).table.set_index("image").role)
    leaky = np.resize(["train", "train", "validation", "test"], len(dataset))
    for partition, protocol in ((safe, "supplied split"), (leaky, "split by patient")):
        dataset.manifest["partition"] = partition
        assert honest_split(dataset).protocol == protocol


def test_the_recipe_suits_the_images_and_their_grades(own, tmp_path):
    write_phantoms(tmp_path, "csdi", patients=8)
    assert recommended_name(open_set("csdi", tmp_path)) == "recommended-fundus"
    assert recommended_name(read(own / "labels.csv")) == "recommended-oct"
    assert grades(["Severe NPDR", "mild", "normal"]) == ("normal", "mild", "Severe NPDR")
    assert (
        grades(["0", "1", "2"])
        == grades(["normal", "severe"])
        == grades(["normal", "mild", "glaucoma"])
        == ()
    )


def test_a_token_validation_folder_is_carved_anew(own):
    dataset = read(own / "labels.csv")
    split = dataset.split(validation=0.02, seed=5)
    dataset.manifest["partition"] = dataset.manifest.image.map(split.table.set_index("image").role)
    kept = honest_split(dataset)
    assert kept.rows("test").image.tolist() == split.rows("test").image.tolist()
    assert len(kept.rows("validation")) > 3 * len(split.rows("validation"))


def test_a_prevalence_needs_to_know_which_class_is_the_disease(model, other, tmp_path):
    table = pd.read_csv(other / "labels.csv")
    table.assign(label=np.where(table.label == "Normal", "clear", "AMD")).to_csv(
        tmp_path / "two.csv", index=False
    )
    count_as = {name: "clear" if name == "Normal" else "AMD" for name in LABELS.values()}
    options = {"images": other, "count_as": count_as, "prevalence": 0.05}
    with pytest.raises(RetinabookError, match="--positive AMD"):
        retinabook.evaluate(model, tmp_path / "two.csv", tmp_path / "report", **options)
    found = retinabook.evaluate(model, tmp_path / "two.csv", tmp_path / "report", positive="amd", **options)
    assert found.figure("sensitivity")[:5] == found.figure("recall:AMD")[:5]
    assert "Finding AMD at a prevalence of 0.05" in (tmp_path / "report" / "index.html").read_text(
        encoding="utf-8"
    )
