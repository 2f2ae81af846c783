"""All that an interrupted run needs to go on as if it had never stopped."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from retinabook.files import write_bytes
from retinabook.notices import notice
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
        write_bytes(path, save(arrays, metadata={"progress": progress}))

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
        except FileNotFoundError:
            return cls()
        except SafetensorError:
            notice(f"The checkpoint of run {path.parent.name} was damaged, so that run starts again.")
            return cls()
        return checkpoint


def epochs_in(path: Path) -> int:
    """How far a saved state got, from its header alone: 0 where it is absent or cut short."""
    try:
        with safe_open(path, "np") as file:
            return len(json.loads(file.metadata()["progress"])[2])
    except (FileNotFoundError, SafetensorError):
        return 0
