"""Setup: a profile with its data and output folders, checked before anything is trained."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from retinabook.errors import RetinabookError
from retinabook.files import fingerprint
from retinabook.models.catalogue import check_size
from retinabook.training.cluster import Cluster
from retinabook.training.trainer import Trainer
from retinabook.workbook import params
from retinabook.workbook.plan import datasets, plan
from retinabook.workbook.profile import PLACES, Profile, load_profile
from retinabook.workbook.recipes import check_keys, with_weight_file
from retinabook.workbook.sources import Sources

Place = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Setup:
    profile: Profile
    sources: Sources
    out: Path

    @classmethod
    def load(
        cls, profile: str | Path, data: Place = None, out: Place = None, changes: Sequence[str] = ()
    ) -> Self:
        loaded = load_profile(profile, [changes] if isinstance(changes, str) else changes)
        check_keys(loaded)
        beside = params.home() if Path.cwd() == params.home() / "notebooks" else Path.cwd()
        folder = Path(out).expanduser().resolve() if out else beside / "outputs" / loaded.name
        if folder.exists() and not folder.is_dir():
            raise RetinabookError(f"{folder} is a file. Give a folder for the outputs.")
        return cls(
            loaded, Sources(loaded, Path(data).expanduser() if data else None, folder / "cache"), folder
        )

    @property
    def fingerprint(self) -> str:
        """Differs between executions whose outputs should not be read as one set of results."""
        data = self.sources.data
        return fingerprint(self.profile.model_dump(mode="json", exclude=PLACES), str(data and data.resolve()))

    def trainer(self, report: Callable[[str], None] = lambda text: None) -> Trainer:
        profile = self.profile
        return Trainer(
            self.out,
            precision=profile.precision,
            optional=profile.optional,
            executor=Cluster(profile.scheduler, self.out / "workers") if profile.scheduler else None,
            mirror=profile.mirror,
            report=report,
        )

    def check(self, notebooks: Iterable[str], trainer: Trainer) -> None:
        """Refuse a bad recipe, then missing data, then missing weights. Each message gives the remedy."""
        notebooks = list(notebooks)
        recipes = [
            with_weight_file(p.recipe, self.profile) for name in notebooks for p in plan(self.profile, name)
        ]
        for recipe in recipes:
            check_size(recipe.backbone, recipe.size)
        faults: dict[str, None] = {}
        for name in dict.fromkeys(
            name for notebook in notebooks for name in datasets(self.profile, notebook)
        ):
            try:
                self.sources.check(name)
            except RetinabookError as error:
                if self.sources.data is None or self.profile.phantoms is not None:
                    raise
                faults[str(error)] = None
        if faults:
            raise RetinabookError("\n".join(faults))
        for recipe in recipes:
            trainer.weights(recipe)
