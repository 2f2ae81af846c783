"""An appraisal as files. Only those under private/ name an image or a patient, and none shows a scan."""

from pathlib import Path

import pandas as pd

from retinabook import evaluation, plots
from retinabook.errors import RetinabookError
from retinabook.files import IN_USE, write_text
from retinabook.inference.saved_model import NOTICE
from retinabook.workbook.html import embedded, render
from retinabook.workbook.own.appraisal import Appraisal
from retinabook.workbook.own.development import PRIVATE
from retinabook.workbook.own.reporting import checklist, methods
from retinabook.workbook.spreadsheets import write_csv

SCREENING = ("sensitivity", "specificity", "ppv", "npv")
METRICS = ("accuracy", "balanced_accuracy", "macro_f1", "auc", "kappa")


def check_unused(out: Path) -> None:
    """No folder is ever replaced, since authors fill in the checklist and edit the methods."""
    if out.exists() and (not out.is_dir() or any(path.name != IN_USE for path in out.iterdir())):
        raise RetinabookError(f"{out} exists already, and is left as it is. Name a new folder.")


def write_report(found: Appraisal, folder: Path, title: str) -> None:
    test, paragraph, facts = found.after, methods(found), checklist(found)
    graded = found.model.facts["recipe"]["head"]["solver"] == "ordinal" and not found.merged
    metrics = [*METRICS, *["quadratic_kappa"] * graded]
    by_class = evaluation.per_class(found.scores, ["recall", "specificity", "precision", "auc"])
    tables = {
        "Scores": _listed(found.scores[found.scores["metric"].isin(metrics)]),
        "Each class against the rest": by_class.drop(columns="Model").rename(
            columns={"Recall": "Sensitivity"}
        ),
        "Calibration, referral when unsure, and prediction sets": _listed(
            found.trust[~found.trust["metric"].isin(SCREENING)]
        ),
    }
    if found.screening:
        values = found.trust[found.trust["metric"].isin(SCREENING)]
        tables["Finding {} at a prevalence of {:.3g}".format(*found.screening)] = _listed(values)
    if found.crossed is not None:
        heading = f"Cross-validation of the recipe: {found.crossed['protocol'].iloc[0]}"
        tables[heading] = _listed(found.crossed[found.crossed["metric"].isin(metrics)])
    figures = [plots.confusion(test), plots.roc_curves(test), plots.reliability_diagram(found.before, test)]
    if len(found.subgroups):
        figures.append(plots.subgroup_scores(found.subgroups))
    write_csv(facts, folder / "checklist.csv")
    write_csv(pd.concat([found.scores, found.trust, found.subgroups, found.crossed]), folder / "metrics.csv")
    write_text(folder / "methods.txt", f"{paragraph}\n\n{NOTICE}\n")
    answers = found.answers.join(
        pd.DataFrame(test.probabilities, columns=[f"p_{name}" for name in test.classes])
    )
    write_csv(answers.round(6), folder / PRIVATE / "predictions.csv")
    write_csv(found.dataset.excluded, folder / PRIVATE / "excluded.csv")
    page = render(
        "model.html",
        title=title,
        found=found,
        notice=NOTICE,
        methods=paragraph,
        tables=tables | {"Facts for CLAIM and TRIPOD+AI": facts},
        figures=[embedded(figure) for figure in figures],
    )
    write_text(folder / "index.html", page)


def _listed(scores: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (evaluation.metric_title(r.metric), evaluation.interval(r.value, r.low, r.high), r.n)
        for r in scores.itertuples()
    ]
    return pd.DataFrame(rows, columns=["Metric", "Value (95% interval)", "n"])
