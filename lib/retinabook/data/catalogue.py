"""The public data sets: whose they are, where they come from, and where they lie on disk."""

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from retinabook.data.archives import archive_stem, is_archive
from retinabook.errors import RetinabookError, suggest


@dataclass(frozen=True)
class Download:
    """One file. `checksum` is `algorithm:digest`, or None where the host publishes none."""

    file: str
    address: str
    checksum: str | None = None


@dataclass(frozen=True)
class Entry:
    """`aliases` are the names that a set's folder or archive has when downloaded by hand, and `landmarks` are
    names directly inside its folder that no other set has. `stand_in` is read when the set itself is absent.
    """

    title: str
    modality: Literal["oct", "fundus"]
    credit: str
    licence: str
    size: str
    downloads: tuple[Download, ...]
    aliases: tuple[str, ...] = ()
    landmarks: tuple[str, ...] = ()
    stand_in: str | None = None


PHANTOM_MARKER = "PHANTOMS.txt"
_MENDELEY = "https://data.mendeley.com/public-files/datasets/rscbjbr9sj/files/{}/file_downloaded"
_ZENODO = "https://zenodo.org/records/{}/files/{}"
_GITHUB = "https://github.com/{}/archive/{}.zip"
_KAGGLE = "https://www.kaggle.com/api/v1/datasets/download/{}"
_KERMANY = "Kermany et al., Cell 172(5), 2018"

CATALOGUE = {
    "kermany": Entry(
        title="Kermany",
        modality="oct",
        credit=_KERMANY,
        licence="CC BY 4.0",
        size="109,309 scans, roughly 8 GB",
        downloads=(
            Download(
                "ZhangLabData.zip",
                _MENDELEY.format("810b2ce2-11c3-4424-996e-3bef36600907"),
                "sha256:acbc42869440eec719361942d0ba560f132742230262f22e78bfb93eb5ea4563",
            ),
        ),
        aliases=("kermany-v3", "ZhangLabData", "CellData"),
        landmarks=("CellData",),
        stand_in="kermany-v2",
    ),
    "kermany-v2": Entry(
        title="Kermany v2",
        modality="oct",
        credit=_KERMANY,
        licence="CC BY 4.0",
        size="about 84,500 scans, 5.8 GB",
        downloads=(
            Download(
                "OCT2017.tar.gz",
                _MENDELEY.format("5699a1d8-d1b6-45db-bb92-b61051445347"),
                "sha256:f82f9c7fcf4c2f6bb393fd185d8ddf620bd8c0272f7dc559f0c3c3055d7b8c68",
            ),
        ),
        aliases=("kermany2018", "OCT2017"),
        landmarks=("OCT2017", "OCT2017 "),
    ),
    "oct-c8": Entry(
        title="OCT-C8",
        modality="oct",
        credit="Obuli Sai Naren, 2021",
        licence="see its Kaggle page",
        size="24,000 scans",
        downloads=(Download("retinal-oct-c8.zip", _KAGGLE.format("obulisainaren/retinal-oct-c8")),),
        aliases=("retinal-oct-c8", "RetinalOCT_Dataset"),
        landmarks=("RetinalOCT_Dataset",),
    ),
    "octdl": Entry(
        title="OCTDL",
        modality="oct",
        credit="Kulyabin et al., Scientific Data 11:365, 2024",
        licence="CC BY 4.0",
        size="2,064 scans, roughly 0.4 GB",
        downloads=(
            Download(
                "OCTDL.zip", _ZENODO.format(10839556, "OCTDL.zip"), "md5:dec9766fc916202c45a333c4f5a09576"
            ),
            Download(
                "OCTDL_labels.csv",
                _ZENODO.format(10839556, "OCTDL_labels.csv"),
                "md5:2fced789038c6ca83283066c2f8ad289",
            ),
        ),
        landmarks=("OCTDL_labels.csv",),
    ),
    "octmnist": Entry(
        title="OCTMNIST",
        modality="oct",
        credit=f"Yang et al., MedMNIST; scans from {_KERMANY}",
        licence="CC BY 4.0",
        size="109,309 scans of 224 px, roughly 4 GB",
        downloads=(
            Download(
                "octmnist_224.npz",
                _ZENODO.format(10519652, "octmnist_224.npz"),
                "md5:abc493b6d529d5de7569faaef2773ba3",
            ),
        ),
        aliases=("octmnist_224", "octmnist_128", "octmnist_64"),
    ),
    "odir5k": Entry(
        title="ODIR-5K",
        modality="fundus",
        credit="Li et al., arXiv:2102.07978",
        licence="none stated",
        size="6,392 labelled photographs, roughly 2 GB",
        downloads=(Download("odir5k.zip", _KAGGLE.format("andrewmvd/ocular-disease-recognition-odir5k")),),
        aliases=("ocular-disease-recognition-odir5k",),
        landmarks=("full_df.csv",),
    ),
    "csdi": Entry(
        title="CSDI",
        modality="fundus",
        credit="Xie et al., 2025",
        licence="CC BY 4.0 by its licence file, but non-commercial by its README",
        size="187 photographs about 2,600 px wide",
        downloads=(Download("CSDI.zip", _GITHUB.format("rainyNighti/CSDI", "ae826ed95e63")),),
        landmarks=("CSDI_annotations.csv",),
    ),
    "mexico-dme": Entry(
        title="Mexico DME",
        modality="oct",
        credit="Hughes Cano, Olivares Pinto and Thébault",
        licence="none stated",
        size="1,113 scans, which come with fundus photographs",
        downloads=(
            Download(
                "OCT-AND-EYE-FUNDUS-DATASET.zip",
                _GITHUB.format(
                    "Traslational-Visual-Health-Laboratory/OCT-AND-EYE-FUNDUS-DATASET", "0cb190a3e79a"
                ),
            ),
        ),
        aliases=("OCT-AND-EYE-FUNDUS-DATASET",),
        landmarks=("EYE FUNDUS.csv",),
    ),
}


def entry(name: str) -> Entry:
    if name not in CATALOGUE:
        raise RetinabookError(f"There is no public data set called '{name}'. {suggest(name, CATALOGUE)}")
    return CATALOGUE[name]


def locate(name: str, data: Path) -> Path:
    """The set's folder or archive under `data`, or an error that offers the command to download it."""
    known = entry(name)
    if found := find(name, data) or (known.stand_in and find(known.stand_in, data)):
        return found
    raise RetinabookError(
        f"{known.title} is not in {data}. Download it ({known.size}) with: "
        f"retinabook fetch {name} --data {shlex.quote(str(data))}"
    )


def find(name: str, data: Path) -> Path | None:
    """Only the top two levels of `data` are looked at, and a folder is preferred to an archive."""
    known, data = entry(name), Path(data).expanduser()
    inside = sorted(filter(_holds_something, data.glob("[!.]*")), key=lambda path: (path.is_file(), path))
    named = [
        path for alias in (name, *known.aliases) for path in inside if _plain(path.name) == _plain(alias)
    ]
    marked = [path for path in inside if any(os.path.exists(path / mark) for mark in known.landmarks)]  # noqa: PTH110
    # Beside the set's table, a folder that bears its name is only the part with the images.
    whole = any((data / mark).is_file() for mark in known.landmarks)
    if whole or (inside and not named and not marked and _plain(data.name) == _plain(name)):
        return data
    return min([*named, *marked], key=Path.is_file, default=None)


def is_phantom(folder: Path) -> bool:
    """Whether the folder is a set of phantoms, lies inside one, or wraps one as an archive's top folder does."""
    around = [folder, *folder.parents[:3], *folder.glob("*/")]
    return any(os.path.isfile(place / PHANTOM_MARKER) for place in around)  # noqa: PTH113


def _holds_something(path: Path) -> bool:
    return any(path.glob("[!.]*")) if path.is_dir() else path.is_file() and is_archive(path)


def _plain(name: str) -> str:
    """A name without case, punctuation, an archive's extension, or the branch or commit that GitHub adds."""
    return re.sub(r"-(main|master|[0-9a-f]{12,40})$|[\W_]", "", archive_stem(name).lower())
