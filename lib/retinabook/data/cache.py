"""One array per key, computed once and then read from memory-mapped shards."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from retinabook.files import fingerprint, need_room, replacing
from retinabook.notices import notice

SHARD_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Rows:
    """Cached arrays in the order in which they were asked for. Nothing is read until it is indexed."""

    shards: list[np.ndarray]
    places: np.ndarray

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: int) -> np.ndarray:
        shard, row = self.places[index]
        return self.shards[shard][row]

    def take(self, indices: Iterable[int]) -> np.ndarray:
        return np.stack([self[index] for index in indices])


class ArrayCache:
    """Shards are written whole and never changed, so processes can share a folder without a lock.

    Keys must name content, such as an image's hash. A shard that does not open is computed again.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._opened: set[Path] = set()
        self._shards: list[np.ndarray] = []
        self._places: dict[str, tuple[int, int]] = {}

    @property
    def count(self) -> int:
        return len(self._places)

    def find(self, key: str) -> np.ndarray | None:
        """The array for `key` as of the last `refresh`. It changes nothing, so threads may call it."""
        shard, row = self._places.get(key, (None, 0))
        return None if shard is None else self._shards[shard][row]

    def missing(self, keys: Sequence[str]) -> list[int]:
        """The position of the first mention of each key that has no array yet."""
        self.refresh()
        first: dict[str, int] = {}
        for position, key in enumerate(keys):
            if key not in self._places:
                first.setdefault(key, position)
        return list(first.values())

    def add(self, items: Iterable[tuple[str, np.ndarray]]) -> None:
        """Store a stream of arrays. Those of one shape share a shard."""
        waiting: dict[tuple[int, ...], list[tuple[str, np.ndarray]]] = defaultdict(list)
        for key, array in items:
            waiting[array.shape].append((key, array))
            if len(waiting[array.shape]) * array.nbytes >= SHARD_BYTES:
                self._write(waiting.pop(array.shape))
        for shard in waiting.values():
            self._write(shard)

    def rows(self, keys: Sequence[str]) -> Rows:
        self.refresh()
        return Rows(self._shards, np.array([self._places[key] for key in keys], dtype=np.int64))

    def get(self, keys: Sequence[str], compute: Callable[[list[int]], Iterable[np.ndarray]]) -> Rows:
        """The arrays for `keys`. `compute` gets the positions of the missing ones and yields them in order."""
        if absent := self.missing(keys):
            first = next(arrays := iter(compute(absent)))
            need_room(self.folder, len(absent) * first.nbytes)
            self.add(zip((keys[position] for position in absent), chain([first], arrays), strict=True))
        return self.rows(keys)

    def _write(self, items: list[tuple[str, np.ndarray]]) -> None:
        keys = [key for key, _ in items]
        name = fingerprint(keys)
        _save(self.folder / f"{name}.npy", np.stack([array for _, array in items]))
        _save(self.folder / f"{name}.keys.npy", np.array(keys, dtype="S"))

    def refresh(self) -> None:
        """Open the shards written since the last look, by any process."""
        for path in sorted(set(self.folder.glob("[!.]*.keys.npy")) - self._opened):
            arrays = path.with_name(path.name.replace(".keys", ""))
            try:
                keys, shard = np.load(path), np.load(arrays, mmap_mode="r")
            except (FileNotFoundError, ValueError, EOFError):
                notice(f"Part of the cache of {self.folder.parent.name} was damaged, and is computed again.")
                path.unlink(missing_ok=True)
                arrays.unlink(missing_ok=True)
                continue
            self._opened.add(path)
            self._places.update({key.decode(): (len(self._shards), row) for row, key in enumerate(keys)})
            self._shards.append(np.asarray(shard))


def _save(path: Path, array: np.ndarray) -> None:
    """As `np.save`, which hides why a write failed."""
    array = np.ascontiguousarray(array)
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(array))
        file.write(array.reshape(-1).view(np.uint8).data)
