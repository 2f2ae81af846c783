import io
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

from retinabook.data import archives
from retinabook.data.archives import unpacked
from retinabook.data.decoding import decode
from retinabook.data.reading import open_set
from retinabook.errors import RetinabookError

NOISE = np.random.default_rng(0).bytes(4096)


def pack(path, files):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return path
    with tarfile.open(path, "w:gz" if path.suffix == ".gz" else "w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


def files_under(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tar.gz"])
def test_an_archive_is_unpacked_once(tmp_path, monkeypatch, name):
    archive = pack(tmp_path / name, {"./x/1": b"one", "y\\2": b"two"})
    folder = unpacked(archive, tmp_path / "cache")
    assert [(folder / name).read_bytes() for name in ("x/1", "y/2")] == [b"one", b"two"]
    monkeypatch.setattr(archives, "unpack", None)
    assert unpacked(archive, tmp_path / "cache") == folder


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
@pytest.mark.parametrize("member", ["../out", "x/../../out", "..\\out", "C:out", "{tmp}/out"])
def test_a_path_that_escapes_is_refused(tmp_path, name, member):
    archive = pack(tmp_path / name, {"fine": b"1", member.format(tmp=tmp_path): b"2"})
    with pytest.raises(RetinabookError, match="leaves its folder"):
        unpacked(archive, tmp_path / "cache")
    assert files_under(tmp_path) == [archive]


def test_a_link_is_refused(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        link = tarfile.TarInfo("x")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
        archive.addfile(link)
    with pytest.raises(RetinabookError, match="link"):
        unpacked(tmp_path / "a.tar", tmp_path / "cache")


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
def test_a_bomb_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(archives, "RATIO_APPLIES_FROM", 2**20)
    archive = pack(tmp_path / name, {"zeros": bytes(2**23)})
    with pytest.raises(RetinabookError, match="more than the limit"):
        unpacked(archive, tmp_path / "cache")
    assert files_under(tmp_path) == [archive]


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tar.gz"])
def test_a_truncated_archive_leaves_nothing(tmp_path, name):
    archive = pack(tmp_path / name, {"1": NOISE, "2": NOISE[::-1]})
    content = archive.read_bytes()
    for cut in (0, 3000, 512 + 4096, 4700, 7000):
        archive.write_bytes(content[:cut])
        with pytest.raises(RetinabookError, match="truncated"):
            unpacked(archive, tmp_path / "cache")
        assert files_under(tmp_path) == [archive]


def test_octmnist_arrays_open_as_scans(tmp_path):
    scans = np.random.default_rng(0).integers(0, 256, (3, 4, 8, 8), dtype=np.uint8)
    arrays = {f"{part}_images": scans[index] for index, part in enumerate(["train", "val", "test"])}
    arrays |= {name.replace("images", "labels"): np.array([[3], [2], [1], [0]]) for name in arrays}
    np.savez_compressed(tmp_path / "octmnist_64.npz", **arrays)
    dataset = open_set("octmnist", tmp_path, cache=tmp_path / "cache")
    row = dataset.manifest.query("partition == 'validation' and label == 'DRUSEN'").iloc[0]
    assert (len(dataset), dataset.has_patients, dataset.private) == (12, False, False)
    assert np.array_equal(decode(Path(row["path"]))[..., 0], scans[1, 1])
