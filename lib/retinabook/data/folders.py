"""The files under a folder, and which of them a name in a table means."""

import os
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from retinabook.data.dicom import is_dicom
from retinabook.errors import RetinabookError

IMAGE_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".jpe",
    ".jfif",
    ".png",
    ".bmp",
    ".tif",
    ".tiff",
    ".webp",
    ".dcm",
    ".dicom",
)
OTHER_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".json", ".xml", ".md", ".db", ".ini", ".npz", ".npy")
MAX_FILES = 2_000_000


def is_litter(name: str) -> bool:
    """What operating systems and office programs leave beside real files."""
    return name.startswith((".", "~$")) or name in (
        "__MACOSX",
        "@eaDir",
        "$RECYCLE.BIN",
        "lost+found",
        "DICOMDIR",
    )


def base_name(path: str) -> str:
    return path.rpartition("/")[2]


def stem(path: str) -> str:
    """A file's name without its folder or an image's extension. Other dots belong to the name."""
    name = base_name(path)
    return name.rpartition(".")[0] if name.lower().endswith(IMAGE_SUFFIXES) else name


@dataclass(frozen=True)
class Folder:
    """Files are named by their slash-separated paths from `root`. The disk is walked once, if at all.

    A `whole` folder is all data, so a part that can't be listed is an error. A table's surroundings are not.
    """

    root: Path
    whole: bool = True

    @cached_property
    def files(self) -> list[str]:
        found = []
        for name in self._walk():
            found.append(name)
            if len(found) > MAX_FILES:
                raise RetinabookError(
                    f"{self.root} holds over {MAX_FILES:,} files. Name the images' own folder."
                )
        return sorted(found)

    @cached_property
    def images(self) -> list[str]:
        """Files with an image's extension, and DICOM files, which often have none."""
        return [name for name in self.files if name.lower().endswith(IMAGE_SUFFIXES) or self._is_dicom(name)]

    def named(self, name: str) -> str | None:
        """The shallowest file with this name, in any letter case."""
        matches = [file for file in self.files if base_name(file).lower() == name.lower()]
        return min(matches, key=lambda file: file.count("/"), default=None)

    def matches(self, name: str) -> list[str]:
        """The images that `name` can mean. It may lack folders or extension, or come from another machine."""
        name = posixpath.normpath(name.replace("\\", "/")).removeprefix(
            self.root.as_posix().rstrip("/") + "/"
        )
        if not (name.startswith(("/", "../")) or ":" in name) and os.path.isfile(self.root / name):  # noqa: PTH113
            return [name]
        parts = _parts(name)
        found = self._by_ending.get("/".join(parts)) or self._without_leading_folders(parts)
        if stem(name) != base_name(name):
            found = [file for file in found if _plain(base_name(file)) == _plain(base_name(name))]
        return [file for file in found if file.rpartition(".")[0] == name] or found

    def _without_leading_folders(self, parts: list[str]) -> list[str]:
        """`D:/study/DME/1.png` can mean `DME/1.png`. But `DME/1.png` is not `1.png` if there is a `DME`."""
        for start in range(1, len(parts)):
            if found := self._by_whole_path.get("/".join(parts[start:])):
                return [] if parts[start - 1] in self._top_folders else found
        return []

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for file in self.images:
            parts = _parts(file)
            for start in range(len(parts)):
                index["/".join(parts[start:])].append(file)
        return index

    @cached_property
    def _by_whole_path(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for file in self.images:
            index["/".join(_parts(file))].append(file)
        return index

    @cached_property
    def _top_folders(self) -> set[str]:
        return {_parts(file)[0] for file in self.files if "/" in file} - {_plain(self.root.name)}

    def _is_dicom(self, name: str) -> bool:
        path = self.root / name
        readable = not name.lower().endswith(OTHER_SUFFIXES) and path.is_file() and os.access(path, os.R_OK)
        return readable and is_dicom(path)

    def _walk(self) -> Iterator[str]:
        """Links to folders are followed, once each. A report saved among the data is not data."""
        seen = set()
        for parent, folders, files in os.walk(
            self.root, onerror=_refuse if self.whole else None, followlinks=True
        ):
            here = Path(parent)
            if (real := here.resolve()) in seen or (here != self.root and _is_report(files)):
                folders.clear()
                continue
            seen.add(real)
            folders[:] = sorted(name for name in folders if not is_litter(name))
            prefix = "" if here == self.root else f"{here.relative_to(self.root).as_posix()}/"
            yield from (prefix + name for name in files if not is_litter(name))


def _is_report(files: list[str]) -> bool:
    return "index.html" in files and ("findings.csv" in files or "results.csv" in files)


def _parts(path: str) -> list[str]:
    return [_plain(part).strip() for part in (*path.split("/")[:-1], stem(path))]


def _plain(text: str) -> str:
    """Letter case, full-width forms and macOS's decomposed accents make no difference to a name."""
    return unicodedata.normalize("NFKC", text).casefold()


def _refuse(error: OSError) -> None:
    raise RetinabookError(f"{error.filename} cannot be listed: {error.strerror}. Check its permissions.")
