"""Downloading a public data set, once, into a folder that is whole or absent."""

import logging
import shutil
from collections.abc import Callable
from pathlib import Path

import pooch
import requests
from filelock import FileLock

from retinabook.data.archives import DamagedArchive, appearing, is_archive, unpack
from retinabook.data.catalogue import Download, entry, find, is_phantom
from retinabook.errors import RetinabookError

TIMEOUT_SECONDS = 60


def fetch(name: str, data: Path, *, mirror: str | None = None, say: Callable[[str], object] = print) -> Path:
    """Download and unpack a set into `data/name`, unless it is under `data` already. Returns where it is.

    `mirror` is the address of a folder with the same files, which must have the same checksums.
    """
    known, data = entry(name), Path(data).expanduser()
    say(f"{known.title}: {known.size}.\nLicence: {known.licence}.\nCredit: {known.credit}.")
    if present := find(name, data):
        if is_phantom(present):
            raise RetinabookError(f"{present} holds synthetic phantoms. Choose another folder for real data.")
        say(f"It is already in {present}.")
        return present
    if not all(download.checksum for download in known.downloads):
        say("Its host publishes no checksum, so only the archive's own checks apply.")
    try:
        (data / ".downloads").mkdir(parents=True, exist_ok=True)
        with FileLock(data / ".downloads" / f"{name}.lock"):
            if not find(name, data):
                _install(known.downloads, data / name, mirror)
    except OSError as error:
        raise RetinabookError(
            f"{data / name} cannot be written: {error.strerror}. Choose another folder."
        ) from None
    say(f"It is now in {data / name}.")
    return data / name


def _install(downloads: tuple[Download, ...], target: Path, mirror: str | None) -> None:
    """Sound downloads stay until the folder is in place, so that a failure does not repeat them."""
    if target.exists():
        target.rmdir()
    staging = target.parent / ".downloads" / target.name
    files = [_download(download, staging, mirror) for download in downloads]
    with appearing(target) as scratch:
        for file in files:
            try:
                unpack(file, scratch) if is_archive(file) else shutil.copy(file, scratch)
            except DamagedArchive:
                file.unlink()
                raise
    shutil.rmtree(staging)


def _download(download: Download, staging: Path, mirror: str | None) -> Path:
    address = f"{mirror.rstrip('/')}/{download.file}" if mirror else download.address
    downloader = pooch.HTTPDownloader(progressbar=True, chunk_size=2**20, timeout=TIMEOUT_SECONDS)
    pooch.get_logger().setLevel(logging.WARNING)
    remedy = f"Try again, or download it in a browser and unpack it into {staging.parents[1] / staging.name}."
    try:
        return Path(pooch.retrieve(address, download.checksum, download.file, staging, downloader=downloader))
    except requests.RequestException as error:
        cause = "the connection failed or broke off"
        if error.response is not None:
            cause = f"the host answered {error.response.status_code} {error.response.reason}"
    except ValueError:
        cause = "it does not match its published checksum, so it was deleted"
    raise RetinabookError(f"{download.file} could not be had from {address}: {cause}. {remedy}")
