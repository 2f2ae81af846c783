"""Writing a set of phantoms to disk, whole or not at all."""

import json
import zipfile
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from filelock import FileLock

from retinabook.data.phantoms import fundus_sets, oct_sets
from retinabook.data.phantoms.plan import Cohort, Plan
from retinabook.data.store import in_threads
from retinabook.errors import RetinabookError, suggest
from retinabook.files import replacing_folder

REVISION = 3  # Raise it whenever the same arguments would give other files.
MARKER, MASKS, FAULTS = "PHANTOMS.txt", "masks.npz", "faults.json"
MAX_IMAGES = 200_000
PLANS: dict[str, Callable[[Cohort], Plan]] = {
    "kermany": oct_sets.kermany,
    "oct-c8": oct_sets.oct_c8,
    "mexico-dme": oct_sets.mexico_dme,
    "odir5k": fundus_sets.odir5k,
    "csdi": fundus_sets.csdi,
}
NAMES = tuple(PLANS)


def write_phantoms(
    folder: Path, name: str, *, patients: int, scans_per_patient: float = 2, seed: int = 0
) -> Path:
    """Draw the set `name` into `folder/name`, unless it is there already. Only phantoms are ever replaced."""
    cohort = Cohort(patients, float(scans_per_patient), seed)
    _check(name, cohort)
    target = Path(folder) / name
    target.parent.mkdir(parents=True, exist_ok=True)
    marker = _marker_text(name, cohort)
    with FileLock(target.with_name(f".{name}.lock")):
        if (target / MARKER).is_file():
            if (target / MARKER).read_bytes() == marker:
                return target
        elif target.exists():
            raise RetinabookError(
                f"{target} exists and has no {MARKER}, so it may hold real data and is left alone. "
                "Write the phantoms to another folder."
            )
        with replacing_folder(target) as fresh:
            _write(PLANS[name](cohort), fresh)
            (fresh / MARKER).write_bytes(marker)
    return target


def _check(name: str, cohort: Cohort) -> None:
    if name not in PLANS:
        raise RetinabookError(f"There are no phantoms of '{name}'. {suggest(name, PLANS)}")
    if not (cohort.patients >= 1 and cohort.scans_per_patient >= 1 and cohort.seed >= 0):
        raise RetinabookError(
            f"Phantoms of {name} need patients and scans_per_patient of at least 1 and a seed of at least 0, "
            f"not {cohort.patients}, {cohort.scans_per_patient:g} and {cohort.seed}."
        )
    if cohort.patients * cohort.scans_per_patient > MAX_IMAGES:
        raise RetinabookError(
            f"A set of phantoms holds at most {MAX_IMAGES:,} images. "
            f"Lower patients ({cohort.patients:,}) or scans_per_patient ({cohort.scans_per_patient:g})."
        )


def _marker_text(name: str, cohort: Cohort) -> bytes:
    settings = {"set": name, **vars(cohort), "revision": REVISION}
    lines = [
        "These images are synthetic. retinabook drew them, and they show no real person.",
        "The whole folder is replaced when the settings below change: keep nothing of your own in it.",
        "",
        *(f"{key}: {value}" for key, value in settings.items()),
    ]
    return "\n".join([*lines, ""]).encode()


def _write(plan: Plan, folder: Path) -> None:
    for parent in {(folder / name).parent for name in plan.images}:
        parent.mkdir(parents=True, exist_ok=True)

    def draw(name: str) -> np.ndarray:
        drawing = plan.images[name]()
        pixels = (
            drawing.pixels if drawing.pixels.ndim == 2 else cv2.cvtColor(drawing.pixels, cv2.COLOR_RGB2BGR)
        )
        options = [] if name.endswith(".png") else [cv2.IMWRITE_JPEG_QUALITY, 88]
        (folder / name).write_bytes(cv2.imencode(Path(name).suffix, pixels, options)[1])
        return drawing.mask

    names = list(plan.images)
    # np.savez would hold every mask in memory at once.
    with zipfile.ZipFile(folder / MASKS, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as masks:
        for name, mask in zip(names, in_threads(draw, names), strict=True):
            with masks.open(f"{name}.npy", "w") as member:
                np.save(member, mask)
    for name, table in plan.tables.items():
        table.to_csv(folder / name, index=False, lineterminator="\n")
    (folder / FAULTS).write_bytes(json.dumps(plan.faults, indent=1).encode())
