"""A copy of a run's report that may be shared: its tables and charts, with pictures of phantoms for its scans."""

import io
from pathlib import Path
from typing import Any

from PIL import Image

from retinabook.errors import RetinabookError
from retinabook.files import replacing_folder, write_bytes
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
    files = {path.name: path.read_bytes() for path in (real / "results.csv", *extras)}
    for part in parts:
        shown = (pictures.get(item["files"][0]) if item.get("scans") else item for item in part["files"])
        part["files"] = [item for item in shown if item]
        for item in part["files"]:
            if item.get("scans"):
                picture = item["files"][0]
                item["files"] = [picture.removesuffix("png") + "jpg"]
                files[item["files"][0]] = _as_jpeg(phantoms / picture)
            else:
                files |= {name: (real / name).read_bytes() for name in item["files"]}
    files[index.name] = index_page(profile, parts, published=True).encode()
    if (size := sum(map(len, files.values()))) > MOST_BYTES:
        raise RetinabookError(f"The publication would take {size / 1e6:.1f} MB, over {MOST_BYTES / 1e6:.0f}.")
    with replacing_folder(target) as fresh:
        for name, content in files.items():
            write_bytes(fresh / name, content)
    return size


def _as_jpeg(path: Path) -> bytes:
    """Speckle makes a PNG several times as large."""
    with Image.open(path) as picture:
        picture.thumbnail((880, 880))
        picture.convert("RGB").save(buffer := io.BytesIO(), "JPEG", quality=60, optimize=True)
    return buffer.getvalue()


def _whole_run(folder: Path) -> list[dict[str, Any]]:
    parts = sections(folder, Page(folder, next(iter(NOTEBOOKS))).read()["settings"])
    sound = [p for p in parts if p["time"] and not p["failure"] and not p["other_settings"]]
    figures = [item for part in parts for item in part["files"] if item["kind"] == "figure"]
    if len(sound) < len(NOTEBOOKS) or not all("scans" in item for item in figures):
        raise RetinabookError(f"{folder} does not hold one finished run of every notebook. Use make run-all.")
    return parts
