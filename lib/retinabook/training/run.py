"""Run: a folder that holds one finished training, named by what decides its result."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save

from retinabook.errors import RetinabookError
from retinabook.files import SCRATCH, checksum, write_bytes, write_text
from retinabook.models.weights import resolve
from retinabook.recipe import Recipe

if TYPE_CHECKING:
    from retinabook.models.backend import keras

FORMAT = 1
FILES = ("run.json", "history.csv", "weights.safetensors")
PACKAGES = ("retinabook", "tensorflow", "keras", "openvino", "numpy", "pandas", "scikit-learn")


@cache
def versions() -> dict[str, str]:
    found = {}
    for package in PACKAGES:
        try:
            found[package] = version(package)
        except PackageNotFoundError:
            found[package] = "not installed"
    return found


@dataclass(frozen=True)
class Run:
    """It stores the layers that training could change. The rest come from the weights that it names."""

    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint.safetensors"

    @property
    def status(self) -> Path:
        return self.folder / "status.txt"

    @property
    def seal(self) -> Path:
        """The other files' checksums, written last."""
        return self.folder / "checksums.json"

    @property
    def finished(self) -> bool:
        try:
            return json.loads(self.seal.read_bytes()) == self._checksums()
        except (FileNotFoundError, ValueError):
            return False

    @property
    def facts(self) -> dict[str, Any]:
        facts = json.loads((self.folder / "run.json").read_bytes())
        if facts["format"] > FORMAT:
            raise RetinabookError(f"Run {self.id} was written by a later retinabook. Upgrade to open it.")
        return facts

    def history(self) -> pd.DataFrame:
        return pd.read_csv(self.folder / "history.csv")

    def weights(self) -> dict[str, np.ndarray]:
        return load_file(self.folder / "weights.safetensors")

    def model(self) -> "keras.Model":
        """The whole network, from pixels in 0 to 255 to logits."""
        from retinabook.models.network import build_network, load_state

        if not self.finished:
            raise RetinabookError(f"Run {self.id} is unfinished or damaged. Ask for it again to train it.")
        facts = self.facts
        recipe = Recipe.model_validate(facts["recipe"])
        weights = resolve(recipe.backbone, recipe.weights)
        if weights.checksum != facts["weights_checksum"]:
            raise RetinabookError(
                f"Run {self.id} began from other weights than {weights.label} holds now. "
                "Restore that file, or train the recipe again."
            )
        network = build_network(recipe, len(facts["classes"]), weights)
        load_state(network, self.weights())
        return network

    def finish(self, facts: dict[str, Any], history: pd.DataFrame, weights: dict[str, np.ndarray]) -> None:
        write_bytes(self.folder / "weights.safetensors", save(weights))
        write_text(self.folder / "history.csv", history.to_csv(index=False, lineterminator="\n"))
        write_text(
            self.folder / "run.json",
            json.dumps({"format": FORMAT, **facts, "versions": versions()}, indent=1),
        )
        write_text(self.seal, json.dumps(self._checksums(), indent=1))
        for leftover in (self.checkpoint, self.status, *self.folder.glob(SCRATCH)):
            leftover.unlink(missing_ok=True)

    def _checksums(self) -> dict[str, str]:
        return {name: checksum(self.folder / name) for name in FILES}
