"""The phantoms and the model that features are timed on, at one scale. Preparing them is never timed."""

import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from processes import command_seconds

from retinabook.data.phantoms import write_phantoms
from retinabook.data.reading import open_set
from retinabook.workbook.profile import Phantoms, load_profile

SMOKE = load_profile("smoke")
# No profile, test or tuning draws with these seeds.
SEED, UNSEEN_SEED = 8101, 8102
OWN = Phantoms(patients=25, scans_per_patient=2)


@dataclass(eq=False)
class Inputs:
    """`times` multiplies every count of patients. `models` is shared by all scales."""

    times: int
    folder: Path
    models: Path

    def drawn(self, part: str, name: str, size: Phantoms, seed: int = SEED) -> Path:
        patients, scans = size.patients * self.times, size.scans_per_patient
        return write_phantoms(self.folder / part, name, patients=patients, scans_per_patient=scans, seed=seed)

    def count(self, drawn: Path) -> int:
        return len(open_set(drawn.name, drawn.parent, cache=self.folder / "counted"))

    @cached_property
    def scans(self) -> Path:
        return self.drawn("own", "kermany", OWN)

    @cached_property
    def unseen(self) -> Path:
        return self.drawn("unseen", "kermany", OWN, UNSEEN_SEED)

    @cached_property
    def photographs(self) -> Path:
        return self.drawn("own", "odir5k", OWN)

    @property
    def model(self) -> Path:
        """One model serves both scales: the first that was timed, or else one trained now."""
        if not any(self.models.glob("*/model/model.json")):
            command_seconds("train", self.scans, "--out", self.new_model())
        return min(self.models.glob("*/model/model.json"), key=lambda path: path.stat().st_mtime).parent

    def new_model(self) -> Path:
        return _unused(self.models, "model")

    def new(self, name: str = "out") -> Path:
        return _unused(self.folder, name)

    def sets(self, names: list[str]) -> list[Path]:
        """Public sets' phantoms in one folder, at the smoke profile's counts."""
        return [self.drawn("data", name, SMOKE.phantoms[name]) for name in names]


def _unused(folder: Path, name: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(dir=folder), name)
