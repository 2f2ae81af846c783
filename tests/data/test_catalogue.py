import shlex

import pytest

from retinabook.data.catalogue import CATALOGUE, locate
from retinabook.errors import RetinabookError


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("kermany", "kermany/CNV/a.jpeg"),
        ("kermany", "ZhangLabData.zip"),
        ("kermany", "CellData/OCT/a"),
        ("kermany", "OCT2017.tar.gz"),
        ("kermany-v2", "archive/OCT2017 /a"),
        ("oct-c8", "RetinalOCT_Dataset/a"),
        ("odir5k", "archive (1)/full_df.csv"),
        ("odir5k", "ODIR-5K/a"),
        ("csdi", "CSDI-main/a"),
        ("mexico-dme", "OCT-AND-EYE-FUNDUS-DATASET-0cb190a3e79a.zip"),
        ("octmnist", "octmnist_224.npz"),
    ],
)
def test_a_set_is_found_as_downloaded(tmp_path, name, file):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).touch()
    assert locate(name, tmp_path) == tmp_path / file.split("/")[0]


def test_the_data_folder_may_be_the_set(tmp_path):
    (tmp_path / "ODIR-5K/ODIR-5K").mkdir(parents=True)
    (tmp_path / "full_df.csv").touch()
    assert locate("odir5k", tmp_path) == tmp_path


def test_a_missing_set_offers_a_command_that_survives_the_shell(tmp_path):
    data = tmp_path / "Ann's data; 2"
    (data / "csdi").mkdir(parents=True)
    with pytest.raises(RetinabookError) as caught:
        locate("csdi", data)
    command = str(caught.value).partition("with: ")[2]
    assert shlex.split(command) == ["retinabook", "fetch", "csdi", "--data", str(data)]


def test_a_misspelt_name_gets_a_suggestion(tmp_path):
    with pytest.raises(RetinabookError, match="Did you mean 'kermany'"):
        locate("kermani", tmp_path)


def test_addresses_are_https_and_checksums_are_whole():
    for download in (download for entry in CATALOGUE.values() for download in entry.downloads):
        algorithm, _, digest = (download.checksum or ":").partition(":")
        assert download.address.startswith("https://")
        assert len(digest) == {"sha256": 64, "md5": 32, "": 0}[algorithm]
