"""All that an interrupted run needs to go on as if it had never stopped."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from retinabook.files import replacing
from retinabook.training.schedule import Schedule

ARRAYS = ("weights", "best", "optimizer")


@dataclass
class Checkpoint:
    """The state after an epoch. It has no schedule at the start of a stage."""

    stage: int = 0
    schedule: Schedule | None = None
    history: list[dict[str, Any]] = field(default_factory=list)
    weights: dict[str, np.ndarray] = field(default_factory=dict)
    best: dict[str, np.ndarray] = field(default_factory=dict)
    optimizer: dict[str, np.ndarray] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        assert self.schedule is not None
        arrays = {f"{part}:{name}": value for part in ARRAYS for name, value in getattr(self, part).items()}
        progress = json.dumps([self.stage, asdict(self.schedule), self.history])
        with replacing(path) as scratch:
            save_file(arrays, scratch, metadata={"progress": progress})

    @classmethod
    def load(cls, path: Path) -> Self:
        """The saved state, or the start where there is none or it is damaged."""
        try:
            with safe_open(path, "np") as file:
                stage, schedule, history = json.loads(file.metadata()["progress"])
                checkpoint = cls(stage, Schedule(**schedule), history)
                for key in file.keys():  # noqa: SIM118
                    part, name = key.split(":", 1)
                    getattr(checkpoint, part)[name] = file.get_tensor(key)
        except (FileNotFoundError, SafetensorError):
            return cls()
        return checkpoint
