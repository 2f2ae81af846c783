"""The `train` verb: labelled images to a model folder, with figures on held-out patients."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from retinabook import evaluation
from retinabook.data.dataset import Dataset
from retinabook.data.reading import read
from retinabook.data.store import in_colour, stored_images
from retinabook.errors import RetinabookError
from retinabook.export.packaging import export_network
from retinabook.files import exclusive
from retinabook.inference.familiarity import Familiarity
from retinabook.inference.predictor import Predictor
from retinabook.inference.saved_model import SETTINGS, SavedModel
from retinabook.recipe import Recipe
from retinabook.training.runs import Runs
from retinabook.training.trainer import Trainer
from retinabook.workbook.own.appraisal import Appraisal, appraise
from retinabook.workbook.own.choice import RECOMMENDED, honest_split, saturations, suited
from retinabook.workbook.own.development import PRIVATE, Development, grains_of
from retinabook.workbook.own.report import check_unused, write_report
from retinabook.workbook.own.reporting import training_facts
from retinabook.workbook.own.scoring import Scored
from retinabook.workbook.spreadsheets import write_csv

RESCORED_IMAGES = 64
WORK_MARKER = "unfinished-retinabook-training"


def train(
    data: Dataset | Path | str,
    out: Path | str,
    recipe: Recipe | Path | str = RECOMMENDED,
    *,
    ordered: Sequence[str] = (),
    folds: int | None = None,
    trainer: Trainer | None = None,
    **read_options: Any,
) -> Appraisal:
    """Train on some patients, set the safeguards on others, and report on the rest.

    `ordered` names graded classes, mildest first. `folds` adds a cross-validation. Work in progress stays
    beside `out` until the model is saved, so the same call resumes. `read_options` are those of `read`.
    """
    out = Path(out).expanduser().resolve()
    check_unused(out)
    if folds is not None and folds < 2:
        raise RetinabookError(f"Cross-validation needs at least 2 folds, but folds is {folds}.")
    with (
        _workplace(out) as work,
        tqdm(bar_format="{elapsed} {desc}", leave=False, disable=None if trainer is None else True) as line,
    ):
        dataset = data if isinstance(data, Dataset) else read(data, cache=work / "cache", **read_options)
        dataset, recipe = suited(dataset, recipe, ordered)
        worker = trainer or Trainer(work, report=line.set_description_str)
        try:
            worker.warm_up()
            split, repeated = honest_split(dataset), folds and dataset.split(folds=folds)
            runs = worker.train(split, [recipe], score=("train", "validation"))
            crossed = worker.train(repeated, [recipe], score=("test",)).predictions() if repeated else None
            line.set_description_str("exporting and testing")
            with tempfile.TemporaryDirectory(dir=work) as scratch:
                (folder := Path(scratch, "model")).mkdir()
                found = _package(runs, folder, crossed)
                if out.exists():
                    out.rmdir()
                folder.rename(out)
        finally:
            if trainer is None:
                worker.executor.shutdown()
    return replace(found, model=replace(found.model, folder=out))


@contextmanager
def _workplace(out: Path) -> Iterator[Path]:
    """A folder beside the model. It holds copies of the scans, so it is kept only where a run can resume from it."""
    work = out.with_name(f"{out.name}.unfinished")
    if work.exists() and not (work / WORK_MARKER).exists() and (work.is_file() or any(work.iterdir())):
        raise RetinabookError(
            f"{work} is in the way of this training's own files. Move it, or name another model."
        )
    work.mkdir(parents=True, exist_ok=True)
    (work / WORK_MARKER).touch()
    with exclusive(work):
        try:
            yield work
        finally:
            if (out / SETTINGS).exists() or not (work / "runs").exists():
                shutil.rmtree(work, ignore_errors=True)


def _package(runs: Runs, folder: Path, crossed: evaluation.Predictions | None) -> Appraisal:
    split, dataset = runs.split, runs.split.dataset
    train, validation = runs.predictions("train"), runs.predictions("validation")
    assert train.embeddings is not None and validation.embeddings is not None
    ((job, _),) = runs.jobs
    stored = stored_images(
        split.rows("validation").head(RESCORED_IMAGES),
        job.recipe.size,
        dataset.cache,
        job.recipe.preprocessing,
    )
    images = in_colour(stored)
    gap = runs.trainer.executor.submit(export_network, job.run, folder, images).result()
    familiarity = Familiarity.fit(
        train.embeddings, validation.embeddings, saturations(dataset, split.rows("train"))
    )
    safeguards = asdict(evaluation.fit_safeguards(validation)[job.run.id])
    facts = training_facts(split, job) | {"export_gap": gap, "export_images": len(images)}
    model = SavedModel(
        folder, job.classes, job.recipe.preprocessing, job.recipe.size, safeguards, familiarity, facts
    )
    model.save()
    met = dataset.manifest.set_index("image").loc[[*train.table["image"], *validation.table["image"]]]
    sketches = familiarity.sketch(np.concatenate([train.embeddings, validation.embeddings]))
    Development.of(met, sketches, grains_of(dataset, met)).save(folder)
    write_csv(split.table, folder / PRIVATE / "split.csv")
    predictor = Predictor(model)
    found = appraise(
        predictor, Scored.by(predictor, split.rows("test")), dataset, split.protocol, crossed=crossed
    )
    write_report(found, folder, "Model card")
    return found
