"""A copy of a run's report that may be shared: its tables and charts, with pictures of phantoms for its scans."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from retinabook.errors import RetinabookError
from retinabook.files import write_text
from retinabook.workbook.outputs import Page
from retinabook.workbook.profile import NOTEBOOKS, Profile
from retinabook.workbook.report import index_page, sections

MOST_BYTES = 10_000_000
MARKER = "Every picture of a scan is a synthetic phantom"


def publish(profile: Profile, real: Path, phantoms: Path, target: Path, *extras: Path) -> int:
    """Replace `target`, and give its size in bytes. `extras` are further files to put in it."""
    index = target / "index.html"
    if target.exists() and not (index.exists() and MARKER.encode() in index.read_bytes()):
        raise RetinabookError(f"{target} is not an earlier publication, and is left as it is.")
    parts, drawn = _whole_run(real), _whole_run(phantoms)
    if named := [each["caption"] for part in drawn for each in part["data"] if not each["synthetic"]]:
        raise RetinabookError(f"{phantoms} was run on {named[0]}. Pictures must come from a run on phantoms.")
    pictures = {item["files"][0]: item for part in drawn for item in part["files"] if item.get("scans")}
    sources = {"results.csv": real / "results.csv"} | {path.name: path for path in extras}
    for part in parts:
        shown = (pictures.get(item["files"][0]) if item.get("scans") else item for item in part["files"])
        part["files"] = [item for item in shown if item]
        for item in part["files"]:
            if item.get("scans"):
                item["files"] = item["files"][:1]  # As PDF they would double the size.
            sources |= {name: (phantoms if item.get("scans") else real) / name for name in item["files"]}
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as scratch:
        fresh = Path(scratch, "new")
        write_text(fresh / index.name, index_page(profile, parts, published=True))
        for name, source in sources.items():
            (fresh / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(source, fresh / name)
        if (size := sum(path.stat().st_size for path in fresh.rglob("*.*"))) > MOST_BYTES:
            raise RetinabookError(
                f"The publication would take {size / 1e6:.1f} MB, over {MOST_BYTES / 1e6:.0f}."
            )
        if target.exists():
            target.rename(Path(scratch, "old"))
        fresh.rename(target)
    return size


def _whole_run(folder: Path) -> list[dict[str, Any]]:
    parts = sections(folder, Page(folder, next(iter(NOTEBOOKS))).read()["settings"])
    sound = [p for p in parts if p["time"] and not p["failure"] and not p["other_settings"]]
    figures = [item for part in parts for item in part["files"] if item["kind"] == "figure"]
    if len(sound) < len(NOTEBOOKS) or not all("scans" in item for item in figures):
        raise RetinabookError(f"{folder} does not hold one finished run of every notebook. Use make run-all.")
    return parts
