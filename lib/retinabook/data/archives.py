"""Unpacking archives whole or not at all, and never outside their folder."""

import gzip
import lzma
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import IO

from tqdm import tqdm

from retinabook.errors import RetinabookError
from retinabook.files import checksum

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".npz")
MAX_MEMBERS = 2_000_000
MAX_BYTES = 200 * 2**30
MAX_RATIO = 200
RATIO_APPLIES_FROM = 2**28


class DamagedArchive(RetinabookError):
    """An archive that is worth downloading again."""


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(ARCHIVE_SUFFIXES)


def archive_stem(name: str) -> str:
    return next((name[: -len(suffix)] for suffix in ARCHIVE_SUFFIXES if name.lower().endswith(suffix)), name)


def unpacked(archive: Path, cache: Path) -> Path:
    """The archive's content under the cache, named by its checksum and unpacked on the first call only."""
    folder = cache / "unpacked" / checksum(archive)[:20] / archive_stem(archive.name)
    if not folder.is_dir():
        with appearing(folder) as scratch:
            unpack(archive, scratch)
    return folder


@contextmanager
def appearing(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder that becomes `folder` only when the block ends without an error."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".unpacking-", dir=folder.parent) as parent:
        scratch = Path(parent) / folder.name
        scratch.mkdir()
        yield scratch
        try:
            scratch.rename(folder)
        except OSError:
            if not folder.is_dir():  # If it is, another process finished first.
                raise


def unpack(archive: Path, folder: Path) -> None:
    """Write an archive's files into `folder`. Links, devices and paths that leave it are refused."""
    try:
        if archive.suffix.lower() == ".npz":
            from retinabook.data.medmnist import write_scans

            _check_zip(archive, folder)
            write_scans(archive, folder)
            return
        members = _zip_members if zipfile.is_zipfile(archive) else _tar_members
        bar = tqdm(members(archive, folder), "Unpacking", unit=" files", delay=2, leave=False, disable=None)
        for target, content in bar:
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("wb") as file:
                shutil.copyfileobj(content, file)
    except (zipfile.BadZipFile, tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile, lzma.LZMAError):
        raise DamagedArchive(
            f"{archive.name} is truncated, damaged or no archive. Download it again."
        ) from None
    except (OSError, RuntimeError) as error:
        raise RetinabookError(
            f"{archive.name} cannot be unpacked ({error}). Unpack it yourself and name the folder."
        ) from None


def _zip_members(archive: Path, folder: Path) -> Iterator[tuple[Path, IO[bytes]]]:
    _check_zip(archive, folder)
    with zipfile.ZipFile(archive) as opened:
        for member in opened.infolist():
            if not member.filename.endswith(("/", "\\")):
                with opened.open(member) as content:
                    yield _target(archive, folder, member.filename), content


def _check_zip(archive: Path, folder: Path) -> None:
    """A zip lists its content up front, so it is refused before anything is written."""
    with zipfile.ZipFile(archive) as opened:
        members = opened.infolist()
    _check_limits(archive, len(members), sum(member.file_size for member in members), _room(archive, folder))
    for member in members:
        _target(archive, folder, member.filename)


def _tar_members(archive: Path, folder: Path) -> Iterator[tuple[Path, IO[bytes]]]:
    size, room = 0, _room(archive, folder)
    with tarfile.open(archive) as opened:
        for count, member in enumerate(opened, 1):
            size += member.size
            _check_limits(archive, count, size, room)
            target = _target(archive, folder, member.name)
            if member.isfile() and (content := opened.extractfile(member)):
                yield target, content
            elif not member.isdir():
                raise RetinabookError(
                    f"{archive.name} holds a link or device, {member.name}. Pack it again with plain files."
                )
        # tarfile takes a cut between members for the end. A whole archive has more, and gzip checks its sum there.
        if not opened.fileobj.read(2**20):
            raise EOFError


def _target(archive: Path, folder: Path, name: str) -> Path:
    path = PureWindowsPath(name)  # It splits at both kinds of slash, and knows drives.
    if path.anchor or ".." in path.parts:
        raise RetinabookError(
            f"{archive.name} holds a path that leaves its folder, {name}. Nothing was kept; get a sound copy."
        )
    return folder.joinpath(*path.parts)


def _room(archive: Path, folder: Path) -> tuple[int, int]:
    """The most that the archive may plausibly hold, and the free space."""
    plausible = max(RATIO_APPLIES_FROM, MAX_RATIO * archive.stat().st_size)
    return min(MAX_BYTES, plausible), shutil.disk_usage(folder).free


def _check_limits(archive: Path, members: int, size: int, room: tuple[int, int]) -> None:
    plausible, free = room
    if members > MAX_MEMBERS or size > plausible:
        raise RetinabookError(
            f"{archive.name} unpacks to more than the limit of {MAX_MEMBERS:,} files, "
            f"{MAX_BYTES // 2**30} GiB or {MAX_RATIO} times its own size. "
            "If you trust it, unpack it yourself and name the folder."
        )
    if size > free:
        raise RetinabookError(
            f"{archive.name} needs at least {size / 1e9:.1f} GB unpacked, and {free / 1e9:.1f} GB is free. "
            "Make room and try again."
        )
