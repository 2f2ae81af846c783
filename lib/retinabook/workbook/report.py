"""index.html, and a page for each executed notebook. They load nothing from the network."""

import datetime
from pathlib import Path
from typing import Any

import nbformat
from nbconvert import HTMLExporter
from pygments.formatters import HtmlFormatter

from retinabook.files import write_text
from retinabook.training.run import versions
from retinabook.workbook.html import render
from retinabook.workbook.outputs import Page
from retinabook.workbook.profile import NOTEBOOKS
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
    exporter = HTMLExporter(template_name="basic", exclude_anchor_links=True, exclude_output_prompt=True)
    body, _ = exporter.from_notebook_node(notebook)
    colours = HtmlFormatter().get_style_defs(".highlight")
    write_text(
        executed.with_suffix(".html"),
        render("notebook.html", title=executed.stem, body=body, colours=colours),
    )


def write_index(setup: Setup) -> Path:
    sections = [_section(setup, name) for name in NOTEBOOKS if Page(setup.out, name).record.exists()]
    page = render(
        "index.html",
        profile=setup.profile,
        sections=sections,
        versions=versions(),
        date=datetime.date.today().isoformat(),
    )
    write_text(setup.out / "index.html", page)
    return setup.out / "index.html"


def _section(setup: Setup, name: str) -> dict[str, Any]:
    record = Page(setup.out, name).read()
    items = list(record["items"].values())
    return {
        "name": name,
        "title": TITLES[NOTEBOOKS[name]],
        "time": duration(record["seconds"]) if "seconds" in record else "",
        "failure": record.get("failure"),
        "other_settings": record["settings"] != setup.fingerprint,
        "sentences": [item["caption"] for item in items if item["kind"] == "sentence"],
        "headlines": [item for item in items if item["headline"] and item["kind"] != "sentence"],
        "files": [item for item in items if item["kind"] != "sentence"],
    }
