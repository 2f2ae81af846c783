import hashlib
import io

import numpy as np
import pandas as pd
import pydicom
import pytest
from PIL import Image
from pydicom import uid

from retinabook.data.decoding import UnreadableImage, decode
from retinabook.data.pseudonyms import align
from retinabook.data.reading import read
from retinabook.data.store import each_image
from retinabook.workbook.own.development import Development

SECRETS = ("Lovelace", "19511210", "MRN4471")


def write(path, values, patient="MRN4471", photometric="MONOCHROME2", bits=8, syntax=None, **tags):
    scan = pydicom.Dataset()
    scan.file_meta = pydicom.dataset.FileMetaDataset()
    scan.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    scan.SOPClassUID = uid.SecondaryCaptureImageStorage
    scan.set_pixel_data(values, photometric, bits)
    scan.update({"PatientID": patient, "PatientName": "Lovelace^Ada", "PatientBirthDate": "19511210"} | tags)
    if syntax == uid.RLELossless:
        scan.compress(syntax)
    elif syntax:
        scan.file_meta.TransferSyntaxUID = syntax
    path.parent.mkdir(parents=True, exist_ok=True)
    scan.save_as(path, enforce_file_format=True)
    return path


def noise(seed, *shape):
    return np.random.default_rng(seed).integers(0, 256, shape or (12, 16), dtype=np.uint8)


@pytest.fixture
def clinic(tmp_path):
    write(tmp_path / "clinic/ill/volume.dcm", noise(0, 5, 12, 16), ImageLaterality="L")
    write(tmp_path / "clinic/well/IM0001", noise(1))
    write(tmp_path / "clinic/well/other.jpg", noise(2), patient="MRN4471-2")
    return tmp_path / "clinic"


@pytest.mark.parametrize("syntax", [None, uid.RLELossless, uid.DeflatedExplicitVRLittleEndian])
def test_each_frame_decodes(tmp_path, syntax):
    volume = noise(0, 3, 12, 16)
    path = write(tmp_path / "v.dcm", volume, syntax=syntax)
    assert np.array_equal([decode(path, frame)[..., 0] for frame in range(3)], volume)


def test_depth_inversion_colour_and_sign(tmp_path):
    values = np.array([[0, 819]], np.uint16)
    assert decode(write(tmp_path / "a", values, bits=12)).ravel().tolist() == [0, 51]
    assert decode(write(tmp_path / "b", values, bits=12, photometric="MONOCHROME1")).ravel().tolist() == [
        255,
        204,
    ]
    signed = np.array([[-1000, 0, 4000, 4000]], np.int16)
    assert decode(write(tmp_path / "c", signed, bits=16)).ravel().tolist() == [0, 51, 255, 255]
    assert np.array_equal(
        decode(write(tmp_path / "d", noise(0, 6, 8, 3), photometric="RGB")), noise(0, 6, 8, 3)
    )


def test_a_volume_is_one_row_per_frame_of_one_patient(clinic, tmp_path):
    dataset = read(clinic, cache=tmp_path / "cache")
    rows = dataset.manifest
    assert rows["image"].tolist() == [
        *(f"ill/volume.dcm#{n}" for n in range(5)),
        "well/IM0001",
        "well/other.jpg",
    ]
    assert rows["volume"].tolist() == ["ill/volume.dcm"] * 5 + ["", ""]
    assert rows["eye"].tolist() == ["left"] * 5 + ["", ""]
    assert rows["patient"].factorize()[0].tolist() == [0] * 6 + [1]
    assert rows["hash"].is_unique
    assert np.array_equal(dataset.images(12)[3].shape, (12, 12, 1))


def test_nothing_identifying_is_kept_and_every_read_agrees(clinic, tmp_path, capfd, caplog):
    content = (clinic / "ill/volume.dcm").read_bytes()
    (clinic / "ill/cut.dcm").write_bytes(content[:-100])
    first, cached, fresh = (read(clinic, cache=tmp_path / name) for name in "aab")
    assert first.manifest.equals(cached.manifest) and first.manifest.equals(fresh.manifest)
    assert first.excluded.to_numpy().tolist() == [["ill/cut.dcm", "unreadable", "It is truncated or damaged"]]
    stored = b"".join(path.read_bytes() for path in (tmp_path / "a").rglob("*.npy")).decode("latin-1")
    shown = first.manifest.to_csv() + repr(first) + str(first.identities) + "".join(capfd.readouterr())
    for secret in SECRETS:
        assert secret not in shown + stored + caplog.text
        assert hashlib.sha256(secret.encode()).hexdigest()[:8] not in shown + stored


def test_a_pseudonym_is_no_function_of_the_id_yet_sets_can_be_aligned(clinic, tmp_path):
    write(tmp_path / "later/ill/a.dcm", noise(7))
    write(tmp_path / "later/well/b.dcm", noise(8), patient="new")
    sets = [read(clinic, cache=tmp_path / "c"), read(tmp_path / "later", cache=tmp_path / "c")]
    assert not set(sets[0].manifest["patient"]) & set(sets[1].manifest["patient"])
    first, second = (dataset.manifest["patient"] for dataset in align(sets))
    assert set(first) & set(second) == {first[0]} == {second[0]}


def test_a_table_that_repeats_the_raw_id_is_pseudonymised(clinic, tmp_path):
    (clinic / "t.csv").write_text(
        "image,label,patient\nvolume,ill,MRN4471\nIM0001,well,MRN4471\nother,well,S2\n"
    )
    patients = read(clinic, cache=tmp_path / "c").manifest["patient"]
    assert patients.nunique() == 2 and patients[0].startswith("dicom-") and patients.iloc[-1] == "S2"


def test_placeholder_ids_are_no_patients(tmp_path):
    for seed, label in enumerate(["ill", "well"]):
        write(
            tmp_path / "d" / label / "a.dcm",
            noise(seed),
            patient="ANONYMOUS",
            PatientName="",
            PatientBirthDate="",
        )
    assert not read(tmp_path / "d", cache=tmp_path / "c").has_patients


def test_a_file_cut_anywhere_is_refused_without_quoting_it(tmp_path):
    content = write(tmp_path / "a", noise(0, 3, 12, 16)).read_bytes()
    for cut in range(0, len(content) - 1, 13):
        (tmp_path / "b").write_bytes(content[:cut])
        with pytest.raises(UnreadableImage) as caught:
            decode(tmp_path / "b", 2)
        assert not any(secret in str(caught.value) for secret in SECRETS)


def test_jpeg_frames_decode(tmp_path):
    scan = pydicom.dcmread(write(tmp_path / "a", noise(0, 2, 12, 16)))
    files = [io.BytesIO(), io.BytesIO()]
    for file, shade in zip(files, (40, 200), strict=True):
        Image.new("L", (16, 12), shade).save(file, "JPEG")
    scan.PixelData = pydicom.encaps.encapsulate([file.getvalue() for file in files])
    scan.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    scan.save_as(tmp_path / "b")
    assert [decode(tmp_path / "b", frame).mean() for frame in (0, 1)] == [40, 200]


def test_a_model_knows_its_dicom_patients_whatever_a_manifest_calls_them(tmp_path):
    for number, patient in enumerate(["MRN4471", "MRN4471", "MRN9000"]):
        write(tmp_path / f"{number}.dcm", noise(number, 16, 16), patient=patient)
    paths = [str(tmp_path / f"{number}.dcm") for number in range(3)]
    rows = pd.DataFrame(
        {"path": paths, "patient": ["dicom-a", "dicom-b", "dicom-c"], "hash": ["x", "y", "z"]}
    )
    Development.of(rows[:1], np.zeros((1, 2)), np.ones((1, 2, 2), bool)).save(tmp_path)
    met = Development.load(tmp_path).met(
        rows[1:], np.ones((2, 2)), np.ones((2, 2, 2), bool), 0.1, by_patient=True
    )
    assert met.tolist() == ["the same patient id", ""]
    assert b"MRN4471" not in (tmp_path / "private" / "patients.json").read_bytes()


def test_a_volumes_frames_come_in_the_order_asked_for(tmp_path):
    values = noise(0, 5, 16, 16)
    write(tmp_path / "volume.dcm", values)
    rows = pd.DataFrame({"path": str(tmp_path / "volume.dcm"), "frame": [3, 1, 3], "hash": ""})
    assert np.array_equal(list(each_image(rows, np.squeeze)), values[[3, 1, 3]])
    with pytest.raises(UnreadableImage):
        list(each_image(rows.assign(frame=[3, 4, 9]), np.squeeze))
