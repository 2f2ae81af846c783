"""A model's folder. It holds only numbers, JSON and a graph, so opening it runs no code from it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from safetensors.numpy import load_file, save_file

from retinabook.errors import RetinabookError
from retinabook.files import checksum, write_text
from retinabook.inference.familiarity import Familiarity
from retinabook.recipe import Preprocessing

FORMAT = 1
SETTINGS, NETWORK, KERAS, FAMILIARITY = "model.json", "model.xml", "model.keras", "familiarity.safetensors"
NEEDED = (NETWORK, "model.bin", FAMILIARITY)
NOTICE = "Research software, not a medical device."


@dataclass(frozen=True, eq=False)
class SavedModel:
    """`safeguards` has the temperature and thresholds, and `facts` what the model card says of its training."""

    folder: Path
    classes: tuple[str, ...]
    preprocessing: Preprocessing
    size: int
    safeguards: dict[str, float]
    familiarity: Familiarity
    facts: dict[str, Any]

    def save(self) -> None:
        """Write the settings last, beside a network that is there already."""
        save_file(asdict(self.familiarity), self.folder / FAMILIARITY)
        names = ("classes", "preprocessing", "size", "safeguards", "facts")
        settings = {"format": FORMAT, **{name: getattr(self, name) for name in names}}
        settings["checksums"] = {name: checksum(self.folder / name) for name in (*NEEDED, KERAS)}
        write_text(self.folder / SETTINGS, json.dumps(settings, indent=1))

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        folder = Path(folder).expanduser()
        try:
            settings = json.loads((folder / SETTINGS).read_bytes())
            if settings.pop("format") > FORMAT:
                raise RetinabookError(f"{folder} was saved by a later retinabook. Upgrade to open it.")
            del settings["checksums"]
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            raise RetinabookError(
                f"{folder} has no readable {SETTINGS}. Name a folder that retinabook train wrote."
            ) from None
        *_, familiarity = (verified(folder, name) for name in NEEDED)
        settings["classes"] = tuple(settings["classes"])
        return cls(folder, familiarity=Familiarity(**load_file(familiarity)), **settings)


def verified(folder: Path, name: str) -> Path:
    """One of a model's files, if it is as it was saved."""
    expected = json.loads((folder / SETTINGS).read_bytes())["checksums"][name]
    if not (folder / name).is_file() or checksum(folder / name) != expected:
        raise RetinabookError(f"{folder / name} is missing or damaged. Copy the model's whole folder again.")
    return folder / name
