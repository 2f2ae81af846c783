"""The frames that `predict` was pointed at, decoded a few at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from retinabook.data.decoding import UnreadableImage, frames
from retinabook.data.folders import Folder
from retinabook.data.store import in_threads
from retinabook.errors import RetinabookError
from retinabook.inference.predictor import Predictor, Prepared


@dataclass(frozen=True, eq=False)
class Item:
    """One frame of a file, or with `fault` a file that could not be read. A volume's frames are numbered in `name`."""

    name: str
    path: Path
    frame: int = 0
    image: Prepared | None = None
    fault: str = ""


def list_images(sources: Sequence[Path | str]) -> list[Path]:
    """Each file as given, and the images under each folder, once each."""
    paths = []
    for source in (Path(source).expanduser() for source in sources):
        if not source.exists():
            raise RetinabookError(f"{source} does not exist. Name image files or folders.")
        paths += [source / name for name in Folder(source).images] if source.is_dir() else [source]
    if not paths:
        raise RetinabookError(
            "There is no JPEG, PNG, BMP, TIFF or DICOM file there. Name image files or folders."
        )
    return list(dict.fromkeys(paths))


def read_items(paths: Sequence[Path], predictor: Predictor) -> Iterator[Item]:
    def read(path: Path) -> list[Item]:
        name = path.as_posix()
        try:
            images = [predictor.prepare(frame.pixels) for frame in frames(path)]
        except UnreadableImage as error:
            return [Item(name, path, fault=f"unreadable: {error.cause}")]
        return [
            Item(f"{name}#{at}" if len(images) > 1 else name, path, at, image)
            for at, image in enumerate(images)
        ]

    for items in in_threads(read, paths, chunk=32):
        yield from items
