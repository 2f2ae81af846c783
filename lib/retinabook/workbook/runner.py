"""The `run` and `init` verbs: every notebook of a profile, and editable copies of them."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from retinabook.errors import RetinabookError
from retinabook.files import exclusive
from retinabook.workbook import params
from retinabook.workbook.estimate import describe, estimate
from retinabook.workbook.execution import check_parameters, execute
from retinabook.workbook.outputs import Page
from retinabook.workbook.profile import NOTEBOOKS
from retinabook.workbook.progress import Progress, duration
from retinabook.workbook.report import write_index, write_notebook_page
from retinabook.workbook.setup import Place, Setup


def run(
    profile: str | Path = "demo",
    data: Place = None,
    out: Place = None,
    only: str | Sequence[str] = (),
    changes: Sequence[str] = (),
    dry_run: bool = False,
) -> Path | None:
    """Execute the notebooks and return the path of index.html. One that fails does not stop the others."""
    setup, notebooks = Setup.load(profile, data, out, changes), _chosen(only)
    if dry_run:
        print(describe(setup.profile, notebooks))
        return None
    parameters = {
        "PROFILE": str(profile),
        "DATA": data and str(data),
        "OUT": out and str(out),
        "SET": list(changes),
    }
    sources = {name: params.home() / "notebooks" / f"{name}.ipynb" for name in notebooks}
    for source in sources.values():
        check_parameters(source, parameters)
    setup.check(notebooks, setup.trainer())
    expected = _expected_seconds(setup, notebooks)
    print(f"Profile {setup.profile.name}: {setup.profile.description}.")
    print(f"About {duration(sum(expected.values()))} if no run is stored yet.", flush=True)
    failures = []
    with exclusive(setup.out), tempfile.TemporaryDirectory() as scratch:
        progress = Progress(expected, Path(scratch, "status"))
        for source in sources.values():
            failures += _run_notebook(source, setup, parameters, progress)
            index = write_index(setup)
    print(f"Took {duration(sum(progress.taken.values()))}. The report is {index}", flush=True)
    if failures:
        raise RetinabookError("\n".join(failures))
    return index


def _run_notebook(source: Path, setup: Setup, parameters: Mapping[str, Any], progress: Progress) -> list[str]:
    """Print how it went, and give what failed: the notebook, or runs within it."""
    name = source.stem
    page, executed = Page(setup.out, name), setup.out / "notebooks" / source.name
    page.clear(setup.fingerprint)
    with progress.during(name):
        failure = execute(source, executed, parameters, progress.status)
        write_notebook_page(executed)
    page.close(progress.taken[name], failure)
    notices = page.items("notice")
    outcome = f"{'FAILED' if failure else 'done':6} {name} in {duration(progress.taken[name])}"
    print(outcome, *(f"       {each['caption']}" for each in notices), sep="\n", flush=True)
    failures = [f"In {name}, {each['caption']}" for each in notices if each["failure"]]
    return failures + [f"{name} failed in {failure}\nIts partial output is in {executed}"] * bool(failure)


def init(folder: str | Path) -> Path:
    """Copy the notebooks and params. `run` uses the copies when it starts in that folder."""
    folder = Path(folder).expanduser()
    parts = ("notebooks", "params")
    if taken := [str(folder / part) for part in parts if (folder / part).exists()]:
        raise RetinabookError(f"{taken[0]} exists already, and is left as it is. Choose another folder.")
    for part in parts:
        shutil.copytree(params.SHIPPED / part, folder / part, ignore=shutil.ignore_patterns(".*"))
    return folder


def _chosen(only: str | Sequence[str]) -> list[str]:
    words = [word.strip() for word in (only.split(",") if isinstance(only, str) else map(str, only))]
    names = {key: name for name in NOTEBOOKS for key in (name, f"{name}.ipynb", name[:2], name[1])}
    if unknown := [word for word in words if word and word not in names]:
        raise RetinabookError(
            f"There is no notebook '{unknown[0]}'. Choose by number from: {', '.join(NOTEBOOKS)}."
        )
    return sorted({names[word] for word in words if word}) or list(NOTEBOOKS)


def _expected_seconds(setup: Setup, notebooks: list[str]) -> dict[str, float]:
    minutes = dict(zip(NOTEBOOKS, setup.profile.minutes or (), strict=False))
    return {
        name: 60 * minutes[name] if name in minutes else 60 + estimate(setup.profile, name)["seconds"].sum()
        for name in notebooks
    }
