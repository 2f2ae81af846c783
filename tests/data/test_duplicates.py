import shutil

import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from retinabook.data import duplicates
from retinabook.data.duplicates import find_copies
from retinabook.data.phantoms import write_phantoms
from retinabook.data.reading import read

EDITS = {
    "mirrored": ImageOps.mirror,
    "top to bottom": ImageOps.flip,
    "rotated": lambda image: image.rotate(8, Image.Resampling.BILINEAR),
    "cropped": lambda image: image.crop((image.width // 10, image.height // 12, *image.size)),
    "resized": lambda image: image.resize((224, 224)),
    "retouched": lambda image: ImageEnhance.Contrast(image).enhance(1.25),
    "re-encoded": lambda image: image,
}


def plant(paths, folder):
    """Each original, and a copy of it under the next edit."""
    for name in ("original", "copy"):
        (folder / name).mkdir(parents=True)
    for number, path in enumerate(paths):
        shutil.copy(path, folder / "original" / f"{number}.jpg")
        with Image.open(path) as image:
            list(EDITS.values())[number % len(EDITS)](image).save(
                folder / "copy" / f"{number}.jpg", quality=70
            )


def found(data):
    return {(pair.image, pair.other): pair.detail for pair in find_copies(data).itertuples()}


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    folder = write_phantoms(tmp_path_factory.mktemp("phantoms"), "kermany", patients=24, scans_per_patient=2)
    return read(folder).manifest.drop_duplicates("patient")["path"].tolist()


def test_each_edit_is_found_and_named_and_the_search_is_cached(scans, tmp_path, monkeypatch):
    plant(scans[:7], tmp_path / "data")
    data = read(tmp_path / "data", cache=tmp_path / "cache")
    pairs = found(data)
    assert set(pairs) == {(f"original/{n}.jpg", f"copy/{n}.jpg") for n in range(7)}
    for number, edit in enumerate(EDITS):
        assert edit in pairs[f"original/{number}.jpg", f"copy/{number}.jpg"]
    monkeypatch.delattr(duplicates, "_search")
    assert found(data) == pairs


def test_the_same_burned_in_text_makes_no_copies(scans, tmp_path):
    for number, path in enumerate(scans[::2]):
        image = Image.open(path).resize((512, 496))
        for line in range(5):
            ImageDraw.Draw(image).text(
                (40, 330 + 28 * line), "Eye clinic OD 30° ART(9) Q:27", 255, font_size=26
            )
        (tmp_path / "ab"[number % 2]).mkdir(exist_ok=True)
        image.save(tmp_path / "ab"[number % 2] / f"{number}.png")
    assert found(read(tmp_path)) == {}


def test_featureless_images_are_copies_only_if_their_pixels_are_equal(tmp_path):
    for name, level in {"a/1.png": 90, "a/2.png": 140, "b/3.bmp": 90}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("L", (40, 30), level).save(tmp_path / name)
    assert list(found(read(tmp_path))) == [("b/3.bmp", "a/1.png")]


def test_planted_copies_of_real_scans_are_found_and_nothing_else(samples, tmp_path):
    paths = sorted(samples.glob("kermany/*/*"))[::6] + sorted(samples.glob("odir5k/*/*"))[::50]
    plant(paths, tmp_path)
    pairs = set(found(read(tmp_path)))
    planted = {(f"original/{n}.jpg", f"copy/{n}.jpg") for n in range(len(paths))}
    assert pairs <= planted
    assert len(pairs) >= 0.95 * len(planted)


def test_one_cameras_dust_does_not_join_its_patients(samples, tmp_path):
    for path in samples.glob("odir5k/*/2[12]??_*"):
        (tmp_path / path.stem[3]).mkdir(exist_ok=True)
        shutil.copy(path, tmp_path / path.stem[3])
    data = read(tmp_path)
    assert len(data) > 200
    assert found(data) == {}


def test_a_retake_joins_two_ids_but_is_no_copy_within_one_patient(samples, tmp_path):
    for name in ("31_left.jpg", "105_left.jpg"):
        (tmp_path / name[0]).mkdir()
        shutil.copy(samples / "odir5k" / "preprocessed_images" / name, tmp_path / name[0])
    assert ["retake" in detail for detail in found(read(tmp_path, patient_pattern=r"\d+")).values()] == [True]
    assert found(read(tmp_path, patient_pattern="left")) == {}
