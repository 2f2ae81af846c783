"""Book: what a notebook asks for its settings, data and runs, and where it shows what it found."""

import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from retinabook import evaluation
from retinabook.data.dataset import Dataset
from retinabook.data.splits import Split
from retinabook.errors import RetinabookError, suggest
from retinabook.evaluation.predictions import Predictions
from retinabook.files import exclusive
from retinabook.notices import Notice, listen
from retinabook.recipe import Recipe
from retinabook.training.runs import Runs
from retinabook.workbook import display, recipes
from retinabook.workbook.outputs import Page
from retinabook.workbook.papers import Measured, load_paper
from retinabook.workbook.plan import STUDY_RECIPES, plan
from retinabook.workbook.profile import NOTEBOOKS, Phantoms, Splitting
from retinabook.workbook.setup import Setup
from retinabook.workbook.sources import divide

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Book:
    """One notebook's session. Runs and caches live in the output folder, where other notebooks find them."""

    variants = staticmethod(recipes.variants)

    def __init__(self, notebook: str, setup: Setup) -> None:
        self.profile, self.sources, self.cache = setup.profile, setup.sources, setup.sources.cache
        self.study = NOTEBOOKS[notebook]
        self.settings: Any = getattr(self.profile, self.study)
        self.page = Page(setup.out, notebook)
        self.trainer = setup.trainer(display.Status())
        self._datasets: dict[str, Dataset] = {}

    @classmethod
    def open(
        cls,
        notebook: str,
        profile: str = "demo",
        data: str | os.PathLike[str] | None = None,
        out: str | os.PathLike[str] | None = None,
        changes: Sequence[str] = (),
    ) -> Self:
        """Check the settings, data and weights that this notebook needs, and start its outputs afresh."""
        if notebook not in NOTEBOOKS:
            raise RetinabookError(f"There is no notebook named '{notebook}'. {suggest(notebook, NOTEBOOKS)}")
        setup = Setup.load(profile, data, out, changes)
        book = cls(notebook, setup)
        listen(lambda heard: display.warning(heard.text))
        setup.check([notebook], book.trainer)
        with nullcontext() if display.headless() else exclusive(setup.out):  # The runner holds the folder.
            book.page.clear(setup.fingerprint)
        listen(book._hear)
        if any(planned.runs for planned in plan(book.profile, notebook)):
            book.trainer.warm_up()
        display.note(f"Profile {book.profile.name}: {book.profile.description}.")
        return book

    def dataset(self, name: str) -> Dataset:
        if name not in self._datasets:
            self._datasets[name] = self._listed(self.sources.open(name))
        return self._datasets[name]

    def phantoms(self, name: str, size: Phantoms) -> Dataset:
        """Synthetic scans, whatever the profile's own data are."""
        return self._listed(self.sources.phantoms(name, size))

    def split(self, data: Dataset | str, how: Splitting | None = None) -> Split:
        """A data set divided as a profile's `split` says, or a study's own data and split by its name."""
        if isinstance(data, str):
            study = getattr(self.profile, data)
            return divide(self.dataset(study.dataset), study.split)
        return divide(data, how or Splitting())

    def recipe(self, name: str) -> Recipe:
        return recipes.scaled_recipe(name, self.profile)

    def study_recipe(self, study: str) -> Recipe:
        return self.recipe(STUDY_RECIPES[study])

    def train(self, split: Split, wanted: Iterable[Recipe], **options: Any) -> Runs:
        """Finished runs are loaded, interrupted ones resumed, and the rest trained."""
        return self.trainer.train(
            split, [recipes.with_weight_file(r, self.profile) for r in wanted], **options
        )

    def score(self, predictions: Predictions, task: str = "") -> pd.DataFrame:
        """Every metric with its interval, also written to results.csv."""
        scores = evaluation.score(predictions, resamples=self.profile.resamples)
        self.record(scores, f"{self.study}: {task}" if task else None)
        return scores

    def record(self, table: pd.DataFrame, study: str | None = None) -> None:
        self.page.add_results(table.assign(study=study or self.study))

    def summary(
        self, runs: Runs, scores: pd.DataFrame, metrics: Sequence[str], name: str, headline: bool = False
    ) -> None:
        """Show a row of metrics for each model, and the reason for each that was not run."""
        table = evaluation.summary(scores, metrics).astype(object)
        absent = [
            {"Model": model, evaluation.metric_title(metrics[0]): f"not run: {why}"}
            for model, why in runs.not_run.items()
        ]
        caption = "; ".join(dict.fromkeys(scores["dataset"] + ", " + scores["protocol"]))
        table = pd.DataFrame([*table.to_dict("records"), *absent], dtype=object).where(pd.notna, "")
        self.show(table, name, f"Test scores with 95% intervals: {caption}", headline)

    def show(
        self, item: "Figure | pd.DataFrame", name: str, caption: str = "", headline: bool = False
    ) -> None:
        """Display a figure or table and save it. A headline also appears in index.html."""
        if not isinstance(item, pd.DataFrame):
            display.picture(self.page.add_figure(item, name, headline), item.get_suptitle())
            return
        table = item.reset_index() if any(item.index.names) else item
        html = display.table(table, caption)
        self.page.add_table(table, name, caption, html, headline)

    def new_folder(self, name: str) -> Path:
        """An unused path under the output folder's models/, so that no earlier model is replaced."""
        paths = (self.page.folder / "models" / f"{name}-{number}" for number in itertools.count(1))
        return next(path for path in paths if not path.exists())

    def say(self, text: str) -> None:
        """A sentence computed from the results."""
        display.note(text)
        self.page.add_sentence(text)

    def published(self, study: str | None = None, task: str | None = None) -> pd.DataFrame:
        return load_paper(study or self.study).figures(task)

    def measured(self, runs: Runs, predictions: Predictions | None = None) -> Measured:
        """The runs' test predictions, or these, with the scale and leak of their training."""
        jobs = [job for job, _ in runs.jobs]
        weights = sorted({str(job.weights.source) for job in jobs} - {"none"}) or ["no pretrained"]
        sizes = sorted({job.recipe.size for job in jobs})
        views = {job.recipe.views for job in jobs if job.recipe.augments}
        words = [f"{' and '.join(weights)} weights", f"{' and '.join(map(str, sizes))} px"]
        words += [f"{' and '.join(sorted(map(str, views)))} views"] * bool(views)
        predictions = predictions or runs.predictions("test")
        own = predictions.protocol == runs.split.protocol
        images = len(runs.split.dataset) if own else predictions.table["image"].nunique()
        return Measured(
            predictions, images, ", ".join(words), runs.split.leak()["either"] * own, runs.not_run
        )

    def against_published(
        self, columns: Mapping[str, Runs | Measured | None], metrics: Sequence[str], task: str | None = None
    ) -> None:
        """Show the paper's figures beside each column's, with the data and scale of each."""
        measured = {title: self.measured(c) if isinstance(c, Runs) else c for title, c in columns.items()}
        paper = load_paper(self.study)
        table = paper.beside(measured, metrics, task, self.profile.resamples)
        name = "_".join(["published_against_measured", *(task or "").lower().split()])
        caption = f"Published against measured{f', {task}' if task else ''}, with 95% intervals"
        self.show(table, name, caption, headline=True)

    def verdicts(self, evidence: Runs | Mapping[str, Runs | Measured]) -> None:
        """Show the verdict on each of the paper's claims, from runs on the stricter split."""
        paper = load_paper(self.study)
        tasks = {next(iter(paper.tasks)): evidence} if isinstance(evidence, Runs) else evidence
        measured = {task: self.measured(e) if isinstance(e, Runs) else e for task, e in tasks.items()}
        used = {planned.source for planned in plan(self.profile, self.page.notebook)}
        reduced = any(recipes.is_reduced(name, self.profile) for name in used)
        reduced |= recipes.searches_less(self.study, self.profile)
        data = "; ".join(dict.fromkeys(each.predictions.caption for each in measured.values()))
        table = paper.verdicts(measured, reduced, self.profile.resamples)
        self.show(table, "verdicts", f"The paper's claims, judged on {data}", headline=True)

    def _listed(self, data: Dataset) -> Dataset:
        patients = data.manifest["patient"].nunique() if data.has_patients else None
        if data.title not in [item["caption"] for item in self.page.items("data")]:
            facts = {"images": len(data), "patients": patients, "classes": data.classes}
            self.page.add_data(data.title, synthetic=data.synthetic, **facts)
        return data

    def _hear(self, heard: Notice) -> None:
        if heard.text not in [item["caption"] for item in self.page.items("notice")]:
            display.warning(heard.text)
            self.page.add_notice(*heard)
