"""One timed call of each feature through each of its interfaces. Each gives its input's size, and its seconds."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from bootstrap import simulate
from feature_inputs import SMOKE, Inputs
from processes import apart, clocked, command_seconds, python_seconds

from retinabook import evaluation
from retinabook.data.quality import quality_scores
from retinabook.data.reading import read
from retinabook.workbook.plan import datasets
from retinabook.workbook.profile import NOTEBOOKS

Timing = tuple[str, float]
Call = Callable[[Inputs], Timing]
PYTHON, COMMAND, NOTEBOOK = "Python", "command line", "notebook"
PREDICTIONS = 1000


def verb(interface: str, name: str, *paths: Path, **options: Path | bool) -> float:
    """The whole life of a process that calls one of retinabook's verbs."""
    if interface == COMMAND:
        words = [
            f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}")
            for key, value in options.items()
        ]
        return command_seconds(name, *paths, *words)
    named = {key: value if value is True else str(value) for key, value in options.items()}
    return python_seconds(
        "-c", f"import retinabook; retinabook.{name}(*{list(map(str, paths))!r}, **{named!r})"
    )


def images(inputs: Inputs, *drawn: Path) -> str:
    return f"{sum(map(inputs.count, drawn)):,} synthetic images"


def audit(interface: str, inputs: Inputs) -> Timing:
    return images(inputs, inputs.scans), verb(interface, "audit", inputs.scans, out=inputs.new())


def train(interface: str, inputs: Inputs) -> Timing:
    return images(inputs, inputs.scans), verb(interface, "train", inputs.scans, out=inputs.new_model())


def evaluate(interface: str, inputs: Inputs) -> Timing:
    options = {"out": inputs.new(), "other_patients": True, "unseen_only": True}
    return images(inputs, inputs.unseen), verb(interface, "evaluate", inputs.model, inputs.unseen, **options)


def predict(interface: str, inputs: Inputs, explained: bool = False) -> Timing:
    options = {"out": inputs.new("answers.csv")} | ({"explain": inputs.new()} if explained else {})
    return images(inputs, inputs.unseen), verb(interface, "predict", inputs.model, inputs.unseen, **options)


def _score_quality(folder: Path) -> None:
    photographs = read(folder)
    quality_scores(photographs, reference=photographs.manifest, size=288)


def _split(folder: Path) -> None:
    read(folder).split("patient", folds=5)


def quality(inputs: Inputs) -> Timing:
    return images(inputs, inputs.photographs), apart(clocked, _score_quality, inputs.photographs)[0]


def splits(inputs: Inputs) -> Timing:
    return images(inputs, inputs.scans), apart(clocked, _split, inputs.scans)[0]


def scores(inputs: Inputs) -> Timing:
    count = PREDICTIONS * inputs.times
    return f"{count:,} synthetic predictions", apart(clocked, evaluation.score, simulate(count))[0]


def notebook(name: str, inputs: Inputs) -> Timing:
    """The smoke profile, reading phantoms as it would real sets. As in a whole run, notebooks share their runs."""
    names = datasets(SMOKE, name)
    drawn = inputs.sets(names)
    changes = [
        "phantoms=null",
        f"scaling.leak_phantoms.patients={SMOKE.scaling.leak_phantoms.patients * inputs.times}",
        *(f"max_images.{each}=null" for each in SMOKE.max_images),
    ]
    places = ["--data", drawn[0].parent, "--out", inputs.folder / "notebooks"]
    settings = [f"--set={change}" for change in changes]
    return images(inputs, *drawn), command_seconds(
        "run", "--profile=smoke", "--only", name, *places, *settings
    )


def _both(call: Callable[[str, Inputs], Timing]) -> dict[str, Call]:
    return {interface: partial(call, interface) for interface in (PYTHON, COMMAND)}


FEATURES: dict[str, dict[str, Call]] = {
    "audit": _both(audit),
    "train": _both(train),
    "evaluate": _both(evaluate),
    "predict": _both(predict),
    "explain": _both(partial(predict, explained=True)),
    "quality": {PYTHON: quality},
    "splits": {PYTHON: splits},
    "evaluation": {PYTHON: scores},
    **{name: {NOTEBOOK: partial(notebook, name)} for name in NOTEBOOKS},
}
