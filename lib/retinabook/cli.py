"""The command line. It only passes options to the verbs, so that --help starts at once."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import retinabook
from retinabook.errors import RetinabookError

app = typer.Typer(
    help="Reproduce four retinal imaging papers, and audit and model your own images. "
    "Research software, not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Data = Annotated[Path, Argument(help="Class folders, an archive, or a table of images and labels.")]
Model = Annotated[Path, Argument(help="A folder that retinabook train wrote.")]
PatientPattern = Annotated[
    str | None, Option(help="A regular expression whose group is the patient in a file's name.")
]
Images = Annotated[
    Path | None, Option(help="The folder or archive with a table's images, if they are not beside it.")
]
Columns = Annotated[
    list[str] | None, Option(metavar="ROLE=HEADING", help="Name a table's column, as in label=DME.")
]
Subgroups = Annotated[
    list[str] | None, Option(metavar="HEADING", help="A further column to report results by.")
]
HoldOut = Annotated[str | None, Option(metavar="site=NAME", help="Test on one site or device.")]


@app.command()
def run(
    profile: Annotated[str, Option(help="demo, local, colab-t4, paper, smoke, or a YAML file.")] = "demo",
    data: Annotated[Path | None, Option(help="The folder that holds the real data sets.")] = None,
    out: Annotated[Path | None, Option(help="The output folder; outputs/PROFILE by default.")] = None,
    only: Annotated[str, Option(help="Notebooks by number, such as 02,05.")] = "",
    changes: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one setting.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the runs, and estimate time, memory and disk.")
    ] = False,
) -> None:
    """Execute the notebooks and write index.html. Finished runs are reused."""
    retinabook.run(profile, data, out, only, changes or (), dry_run)


@app.command()
def init(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Write editable copies of the notebooks and params."""
    print(
        f"Copied notebooks/ and params/ to {retinabook.init(folder)}. retinabook run uses them when started there."
    )


@app.command()
def fetch(
    name: Annotated[
        str, Argument(help="kermany, kermany-v2, oct-c8, octdl, octmnist, odir5k, csdi or mexico-dme.")
    ],
    data: Annotated[Path, Option(help="The folder that holds the real data sets.")] = Path("data"),
    mirror: Annotated[str | None, Option(help="The address of a folder with the same files.")] = None,
) -> None:
    """Download a public data set, once."""
    retinabook.fetch(name, data, mirror=mirror)


@app.command()
def audit(
    data: Annotated[list[Path], Argument(help="Folders, archives, tables, or listings of names.")],
    out: Annotated[Path, Option(help="The folder for findings.csv, manifest.csv and index.html.")],
    shareable: Annotated[bool, Option("--shareable", help="Write pseudonyms, and no scans.")] = False,
    hold_out: HoldOut = None,
    suspects: Annotated[
        bool, Option(help="Look for label errors and outliers, with a pretrained network.")
    ] = True,
    patient_pattern: PatientPattern = None,
    images: Images = None,
    column: Columns = None,
    subgroup: Subgroups = None,
) -> None:
    """Find copies, leaks, shortcuts and likely label errors, and write a cleaned manifest with a safe split."""
    reading = _reading(patient_pattern, images, column, subgroup)
    found = retinabook.audit(
        *data, out=out, shareable=shareable, hold_out=hold_out, suspects=suspects, **reading
    )
    print(f"{len(found.dataset):,} images, {len(found.findings):,} findings")
    for kind, count in found.findings["kind"].value_counts(sort=False).items():
        print(f"{count:7,} {kind}")
    print(f"The report is {out / 'index.html'}")


@app.command()
def train(
    data: Data,
    out: Annotated[Path, Option(metavar="MODEL", help="A new folder for the model and its card.")],
    recipe: Annotated[str, Option(help="A name in params/recipes, or a YAML file.")] = "recommended",
    ordered: Annotated[str, Option(metavar="A,B,C", help="Graded classes, mildest first.")] = "",
    folds: Annotated[int | None, Option(help="Also cross-validate, in this many folds by patient.")] = None,
    patient_pattern: PatientPattern = None,
    images: Images = None,
    column: Columns = None,
    subgroup: Subgroups = None,
) -> None:
    """Train a model on your own images, and test it on held-out patients."""
    order = [name.strip() for name in ordered.split(",") if name.strip()]
    reading = _reading(patient_pattern, images, column, subgroup)
    print(retinabook.train(data, out, recipe, ordered=order, folds=folds, **reading))
    print(f"The model card is {out / 'index.html'}")


@app.command()
def evaluate(
    model: Model,
    data: Data,
    out: Annotated[Path, Option(help="A new folder for the report.")],
    count_as: Annotated[
        list[str] | None,
        Option(metavar="CLASS=LABEL", help="Count a class of the model as a label of the data."),
    ] = None,
    unseen_only: Annotated[
        bool, Option("--unseen-only", help="Leave out what the model was developed on.")
    ] = False,
    other_patients: Annotated[
        bool, Option("--other-patients", help="Equal ids in these data are other people.")
    ] = False,
    prevalence: Annotated[
        float | None, Option(help="Add predictive values at this prevalence, such as 0.05.")
    ] = None,
    positive: Annotated[str | None, Option(help="The class that the prevalence is of.")] = None,
    patient_pattern: PatientPattern = None,
    images: Images = None,
    column: Columns = None,
    subgroup: Subgroups = None,
) -> None:
    """Score a frozen model on a new labelled set."""
    options = {
        "unseen_only": unseen_only,
        "other_patients": other_patients,
        "prevalence": prevalence,
        "positive": positive,
    }
    reading = _reading(patient_pattern, images, column, subgroup)
    print(
        retinabook.evaluate(
            model, data, out, count_as=_pairs("--count-as", count_as, "CNV=DME"), **options, **reading
        )
    )
    print(f"The report is {out / 'index.html'}")


@app.command()
def predict(
    model: Model,
    images: Annotated[list[Path], Argument(help="Image files and folders.")],
    out: Annotated[Path, Option(metavar="FILE.csv", help="The table of answers.")],
    explain: Annotated[
        Path | None, Option(metavar="DIR", help="Write a heat map for each image here.")
    ] = None,
) -> None:
    """Label images, and say which of them a person should look at."""
    table = retinabook.predict(model, *images, out=out, explain=explain)
    referred, unlabelled = table["refer"].sum(), (table["label"] == "").sum()
    counts = f"{len(table):,} images, {referred:,} referred, {unlabelled:,} without a label"
    print(f"{counts}: {out}\n{table['notice'].iloc[0]}")


def _pairs(option: str, texts: list[str] | None, example: str) -> dict[str, str]:
    if unclear := [text for text in texts or () if "=" not in text]:
        raise RetinabookError(f"{option} {unclear[0]} needs two names, as in {option} {example}.")
    return {key.strip(): value.strip() for key, _, value in (text.partition("=") for text in texts or ())}


def _reading(
    pattern: str | None, images: Path | None, columns: list[str] | None, subgroups: list[str] | None
) -> dict[str, Any]:
    roles = _pairs("--column", columns, "label=Diagnosis")
    return {"patient_pattern": pattern, "images": images, "columns": roles or None, "subgroups": subgroups}


def main() -> None:
    try:
        app()
    except (RetinabookError, OSError) as error:
        sys.exit(f"Error: {error}")
