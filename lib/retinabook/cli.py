"""The command line. It only passes options to the verbs, so that --help starts at once."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import retinabook
from retinabook.errors import RetinabookError

app = typer.Typer(
    help="Reproduce four retinal imaging papers, and audit your own data. Research software, not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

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
    for kind, count in found.findings["kind"].value_counts(sort=False).items():
        print(f"{count:7,} {kind}")
    print(f"The report is {out / 'index.html'}")


def _reading(
    pattern: str | None, images: Path | None, columns: list[str] | None, subgroups: list[str] | None
) -> dict[str, Any]:
    if unclear := [text for text in columns or () if "=" not in text]:
        raise RetinabookError(
            f"--column {unclear[0]} needs a role and a heading, such as --column label=Diagnosis."
        )
    roles = dict(text.split("=", 1) for text in columns or ())
    return {"patient_pattern": pattern, "images": images, "columns": roles or None, "subgroups": subgroups}


def main() -> None:
    try:
        app()
    except (RetinabookError, OSError) as error:
        sys.exit(f"Error: {error}")
