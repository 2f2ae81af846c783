"""An audit as one page that needs no other file."""

from matplotlib.figure import Figure

from retinabook.auditing import Audit, census
from retinabook.auditing.findings import KINDS
from retinabook.data.splits import Split
from retinabook.plots import audit as charts
from retinabook.plots.audit_galleries import copy_gallery, suspect_gallery
from retinabook.workbook.html import embedded, render

SHOWN_ROWS = 20
GALLERIES = {
    "copies": "Images and their copies",
    "label_conflict": "Copies with different labels",
    "label_error": "Likely label errors",
    "outlier": "Outliers",
}


def audit_page(found: Audit, split: Split | None, shareable: bool) -> str:
    figures = _charts(found, split) | ({} if shareable else _galleries(found))
    kinds = dict(list(found.findings.groupby("kind", sort=False)))
    return render(
        "audit.html",
        audit=found,
        dataset=found.dataset,
        split=split,
        shareable=shareable,
        figures={name: embedded(figure, name in GALLERIES) for name, figure in figures.items()},
        kinds=kinds,
        meanings=KINDS,
        shown_rows=SHOWN_ROWS,
        subgroups=census.subgroup_counts(found.dataset).iloc[:, 1:],
    )


def _charts(found: Audit, split: Split | None) -> dict[str, Figure]:
    dataset = found.dataset
    figures = {
        "classes": charts.class_balance(census.class_counts(dataset)),
        "flow": charts.exclusion_chart(census.exclusion_counts(split.dataset if split else found.cleaned)),
    }
    if len(patients := census.patient_counts(dataset)):
        figures["patients"] = charts.images_per_patient(patients)
    if len(found.shortcuts):
        figures["shortcuts"] = charts.shortcut_scores(found.shortcuts.assign(dataset=dataset.title))
    return figures


def _galleries(found: Audit) -> dict[str, Figure]:
    figures = {}
    for name, title in GALLERIES.items():
        rows = found.copies.iloc[::-1] if name == "copies" else found.of(name)
        if len(rows):
            draw = suspect_gallery if (rows["other"] == "").all() else copy_gallery
            figures[name] = draw(found.dataset, rows, title)
    return figures
