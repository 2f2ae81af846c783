"""The second half of a notebook's set-up in Colab. It is imported before the dependencies exist."""

import importlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path

from retinabook.errors import RetinabookError

# Colab builds these to suit one another and its GPU, so they stay even when nothing has imported them yet.
HELD = ("tensorflow", "keras", "numpy", "pandas", "scikit-learn", "protobuf")
UNWANTED = ("jupyterlab",)
# Every build of OpenCV writes the same cv2 folder, so a second would overwrite the first.
EQUIVALENTS = {
    "opencv-python-headless": ("opencv-python", "opencv-contrib-python", "opencv-contrib-python-headless")
}
DRIVE_ROOTS = ("MyDrive", "Shareddrives")

Place = str | Path | None


def prepare(
    profile: str, data: Place, out: Place, changes: Sequence[str], drive: Place
) -> tuple[Place, Place, list[str]]:
    """Install what is missing, and return the DATA, OUT and SET that suit Colab."""
    install(missing(metadata.requires("retinabook") or ()))
    return arrange(profile, data, out, changes, drive)


def missing(requirements: Iterable[str]) -> list[str]:
    """The requirements that no installed package meets, apart from extras and JupyterLab."""
    from packaging.requirements import Requirement  # The kernel depends on it.

    unmet = []
    for wanted in map(Requirement, requirements):
        if wanted.name in UNWANTED or (wanted.marker and not wanted.marker.evaluate({"extra": ""})):
            continue
        found = _versions([wanted.name, *EQUIVALENTS.get(wanted.name, ())]).values()
        if not any(wanted.specifier.contains(version, prereleases=True) for version in found):
            unmet.append(str(wanted))
    return unmet


def held() -> dict[str, str]:
    """The versions that must not change. Replacing an imported package would call for a restart."""
    owners = metadata.packages_distributions()
    imported = {owner for module in list(sys.modules) for owner in owners.get(module, ()) if owner}
    return _versions([*HELD, *sorted(imported)])


def install(requirements: Sequence[str]) -> None:
    if not requirements:
        return
    with tempfile.TemporaryDirectory() as scratch:
        pins = Path(scratch, "constraints.txt")
        pins.write_text("".join(f"{name}=={version}\n" for name, version in held().items()), encoding="utf-8")
        command = [sys.executable, "-m", "pip", "install", "--constraint", str(pins), *requirements]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        ending = "\n".join(done.stdout.splitlines()[-25:])
        raise RetinabookError(
            f"pip could not install {', '.join(requirements)} beside the packages in use. Restart the session "
            f"and run the set-up cell before importing anything else. pip said:\n{ending}"
        )
    importlib.invalidate_caches()


def arrange(
    profile: str, data: Place, out: Place, changes: Sequence[str], drive: Place
) -> tuple[Place, Place, list[str]]:
    """Keep data and caches off Drive, which fails on many small files. The user's own changes win."""
    from retinabook.workbook.profile import load_profile

    changes = [changes] if isinstance(changes, str) else list(changes)
    loaded = load_profile(profile, changes)
    if out and _on_drive(out):
        raise RetinabookError(
            f"OUT is {out}, but Drive can't be trusted with caches and locks. Give that folder as DRIVE, which "
            "receives the runs, and leave OUT as None."
        )
    local = Path.cwd()
    if _on_drive(local):
        local = Path.home()
        out = out or str(local / "outputs" / loaded.name)
    added = []
    if not data and loaded.phantoms is None:
        data = str(local / "data")
        added.append("downloads=true")
    if drive:
        if not _on_drive(drive):
            raise RetinabookError(
                f"DRIVE is '{drive}', which is not on Drive, so its runs would be lost with the session. "
                "Give a folder such as /content/drive/MyDrive/retinabook-runs."
            )
        added.append(f"mirror={json.dumps(str(Path(drive).absolute()), ensure_ascii=False)}")
    return data, out, [change for change in added if change not in changes] + changes


def _on_drive(place: str | Path) -> bool:
    path = Path(place).absolute()
    return any(folder.name in DRIVE_ROOTS and folder.is_dir() for folder in (path, *path.parents))


def _versions(names: Iterable[str]) -> dict[str, str]:
    """The version of each that is installed."""
    return {name: metadata.version(name) for name in names if any(metadata.distributions(name=name))}
