"""The command line. It only passes options to the verbs, so that --help starts at once."""

import sys
from pathlib import Path
from typing import Annotated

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


def main() -> None:
    try:
        app()
    except (RetinabookError, OSError) as error:
        sys.exit(f"Error: {error}")
