"""Where a profile's data sets come from: phantoms drawn on demand, or real sets under DATA."""

from dataclasses import dataclass, replace
from pathlib import Path

from retinabook.data.catalogue import CATALOGUE, find, locate
from retinabook.data.dataset import Dataset
from retinabook.data.phantoms import NAMES, write_phantoms
from retinabook.data.phantoms.writing import REVISION
from retinabook.data.reading import open_set, read
from retinabook.data.splits import Split
from retinabook.errors import RetinabookError, suggest
from retinabook.files import kept
from retinabook.notices import notice
from retinabook.workbook.profile import Phantoms, Profile, Splitting


@dataclass(frozen=True)
class Sources:
    profile: Profile
    data: Path | None
    cache: Path

    def check(self, name: str) -> None:
        """Refuse a set that could not be opened, without reading its images. With `downloads`, fetch it."""
        profile = self.profile
        for key in (*profile.max_images, *(profile.phantoms or ())):
            if key not in CATALOGUE:
                raise RetinabookError(
                    f"Profile {profile.name} names no known set in '{key}'. {suggest(key, CATALOGUE)}"
                )
        if profile.phantoms is not None:
            if self.data is not None:
                raise RetinabookError(
                    f"Profile {profile.name} draws phantoms and would ignore DATA. For real scans use the local "
                    "profile: make run-all PROFILE=local DATA=DIR"
                )
            if name not in NAMES or name not in profile.phantoms:
                drawn = [known for known in NAMES if known in profile.phantoms]
                raise RetinabookError(
                    f"Profile {profile.name} has no phantoms of '{name}'. {suggest(name, drawn)}"
                )
        elif self.data is None:
            raise RetinabookError(
                f"Profile {profile.name} needs real scans. Give their folder with --data DIR (DATA=DIR for make), "
                f"after downloading each set with: retinabook fetch {name} --data DIR"
            )
        elif name in CATALOGUE:
            if profile.downloads and not find(name, self.data):
                from retinabook.data.fetching import fetch

                fetch(name, self.data, say=notice)
            locate(name, self.data)
        elif not (self.data / name).exists():
            raise RetinabookError(
                f"'{name}' is neither a public set nor a path under {self.data}. {suggest(name, CATALOGUE)}"
            )

    def open(self, name: str) -> Dataset:
        """A public set by name, or the user's own folder or table by its path under DATA."""
        self.check(name)
        if self.profile.phantoms is not None:
            return self.phantoms(name, self.profile.phantoms[name])
        assert self.data is not None
        if name not in CATALOGUE:
            return read(self.data / name, cache=self.cache)
        return open_set(name, self.data, cache=self.cache, max_images=self.profile.max_images.get(name))

    def phantoms(self, name: str, size: Phantoms) -> Dataset:
        folder = self.cache / "phantoms" / f"{size.patients}x{size.scans_per_patient:g}-{REVISION}"
        kept(folder / name, lambda: write_phantoms(folder, name, **size.model_dump()))
        return open_set(name, folder, cache=self.cache)


def divide(dataset: Dataset, how: Splitting) -> Split:
    if how.redivide:
        partition = dataset.manifest["partition"].replace("validation", "train")
        dataset = replace(dataset, manifest=dataset.manifest.assign(partition=partition))
    return dataset.split(**how.model_dump(exclude={"redivide"}))
