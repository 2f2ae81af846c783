"""index.html, and a page for each executed notebook. They load nothing from the network."""

import datetime
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
from nbconvert import HTMLExporter
from pygments.formatters import HtmlFormatter

from retinabook.data.catalogue import CATALOGUE
from retinabook.files import write_text
from retinabook.training.run import versions
from retinabook.workbook.badges import MARKED
from retinabook.workbook.html import render
from retinabook.workbook.outputs import Page
from retinabook.workbook.papers import in_brief
from retinabook.workbook.profile import NOTEBOOKS, Profile
from retinabook.workbook.progress import duration
from retinabook.workbook.setup import Setup

TITLES = {
    "audit": "Data audit",
    "scaling": "EfficientNet scaling",
    "cataract": "Cataract severity",
    "neonet": "NeoNet",
    "tuning": "Transfer learning tuned by a particle swarm",
    "explanations": "Explanations",
    "latency": "CPU latency",
    "generalisation": "Beyond the test set",
    "own_images": "Your own images",
}


def write_notebook_page(executed: Path) -> None:
    """The injected parameters are left out, as they hold this machine's paths."""
    notebook = nbformat.read(executed, as_version=4)
    notebook.cells = [
        cell for cell in notebook.cells if "injected-parameters" not in cell.metadata.get("tags", ())
    ]
    for cell in notebook.cells:
        cell.source = MARKED.sub("", cell.source)  # The Colab badge's image is on the network.
    exporter = HTMLExporter(template_name="basic", exclude_anchor_links=True, exclude_output_prompt=True)
    body, _ = exporter.from_notebook_node(notebook)
    colours = HtmlFormatter().get_style_defs(".highlight")
    write_text(
        executed.with_suffix(".html"),
        render("notebook.html", title=executed.stem, body=body, colours=colours),
    )


def write_index(setup: Setup) -> Path:
    path = setup.out / "index.html"
    write_text(path, index_page(setup.profile, sections(setup.out, setup.fingerprint)))
    return path


def index_page(profile: Profile, parts: list[dict[str, Any]], published: bool = False) -> str:
    """A `published` page has no notebooks beside it, and its pictures of scans are synthetic."""
    data: dict[tuple[str, int], dict[str, Any]] = {}
    for part in parts:
        for item in part["data"]:
            listed = data.setdefault((item["caption"], item["images"]), {**item, "notebooks": []})
            listed["notebooks"].append(part["name"][:2])
    return render(
        "index.html",
        profile=profile,
        sections=parts,
        data=list(data.values()),
        credits=[entry for entry in CATALOGUE.values() if entry.title in {title for title, _ in data}],
        published=published,
        versions=versions(),
        date=datetime.date.today().isoformat(),
    )


def sections(folder: Path, settings: str) -> list[dict[str, Any]]:
    """What each notebook that has run in `folder` wrote. `settings` is the fingerprint that they should share."""
    pages = [Page(folder, name) for name in NOTEBOOKS]
    return [_section(page, settings) for page in pages if page.record.exists()]


def _section(page: Page, settings: str) -> dict[str, Any]:
    record = page.read()
    return {
        "name": page.notebook,
        "title": TITLES[NOTEBOOKS[page.notebook]],
        "time": duration(record["seconds"]) if "seconds" in record else "",
        "failure": record.get("failure"),
        "other_settings": record["settings"] != settings,
        "data": page.items("data"),
        "notices": page.items("notice"),
        "sentences": [item["caption"] for item in page.items("sentence")],
        "files": page.items("figure", "table"),
        "brief": _brief(page),
    }


def _brief(page: Page) -> dict[str, Any] | None:
    """None for a notebook that judges no paper, or did not get that far."""
    paths = [page.folder / item["files"][0] for item in page.items("table")]
    beside = [path for path in paths if "published_against_measured" in path.name and path.exists()]
    if not beside or not any(path.stem.endswith("verdicts") for path in paths):
        return None
    return in_brief(pd.read_csv(beside[0], dtype=str, keep_default_na=False).drop(columns="about"))
