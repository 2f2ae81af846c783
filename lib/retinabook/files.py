"""Writing files that are whole or absent, and naming things by their content."""

import errno
import hashlib
import json
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from retinabook.errors import DiskFullError, RetinabookError
from retinabook.notices import notice

MAKE_ROOM = "Free some space (make clean removes caches) and run again: finished work is kept."
IN_USE = ".in-use"
SCRATCH = "." + "[0-9a-f]" * 12 + "-*"


@contextmanager
def writing(place: Path) -> Iterator[None]:
    """Explain a full disk or quota."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise DiskFullError(f"The disk is full: {place} could not be written. {MAKE_ROOM}") from error


def need_room(folder: Path, size: int) -> None:
    """Refuse, before any of it is computed, what would not fit."""
    free = shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free
    if size > free:
        raise DiskFullError(
            f"The disk is too full: {folder} needs {size / 1e6:,.0f} MB, and {free / 1e6:,.0f} are free. {MAKE_ROOM}"
        )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only when the block ends without an error."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = path.with_name(f".{uuid.uuid4().hex[:12]}-{path.name}")
        try:
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


@contextmanager
def replacing_folder(target: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `target` only when the block ends without an error."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as scratch:
        (fresh := Path(scratch, "new")).mkdir()
        yield fresh
        if target.exists():
            target.rename(Path(scratch, "old"))
        fresh.rename(target)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def kept(path: Path, make: Callable[[], object], *beside: Path) -> Path:
    """A cached file or folder. `make` writes it, and the files `beside` it, unless all still have their sizes."""
    seal = path.with_name(f".{path.name}.sizes")

    def sizes() -> bytes:
        files = sorted(path.rglob("*")) if path.is_dir() else [path, *beside]
        return fingerprint([file.stat().st_size for file in files if file.is_file()]).encode()

    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.making")):
            if seal.exists():
                if seal.read_bytes() == sizes():
                    return path
                notice(f"The cached {path.name} was damaged, and is made again.")
                seal.unlink()
            if path.is_dir():
                shutil.rmtree(path)
            make()
            write_bytes(seal, sizes())
    return path


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """One command at a time. The system frees the lock when its holder dies, so none is ever stale."""
    path = folder / IN_USE
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(path).acquire(timeout=0)
        except Timeout:
            raise RetinabookError(
                f"Another retinabook command is writing to {folder}. Wait for it to end, or use another folder."
            ) from None
        with held:
            try:
                yield
            finally:
                with suppress(OSError):
                    path.unlink()


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(*parts: object) -> str:
    """A short, stable name for any values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]
