"""The recommended recipes on the real samples: the ablation on inner folds, then the outer folds.

    python benchmarks/recommended.py DATA [--out DIR] [--only ablation,oct,fundus,strangers]

Every training is a stored run, so an interrupted call resumes. It writes one CSV for each part.
"""

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from strangers import grey, strangers

import retinabook
from retinabook import evaluation
from retinabook.data.dataset import Dataset
from retinabook.data.decoding import decode
from retinabook.data.reading import open_set
from retinabook.data.splits import Split
from retinabook.evaluation import Predictions
from retinabook.inference.predictor import Predictor
from retinabook.recipe import Augmentation
from retinabook.training.runs import Runs
from retinabook.training.trainer import Trainer
from retinabook.workbook.recipes import load_recipe
from retinabook.workbook.spreadsheets import write_csv

FOLDS = 5
DAMAGE = ("noise", "blur", "contrast", "scale")
DISEASES = ("CNV", "DME", "DRUSEN")
OCT, FUNDUS = load_recipe("recommended-oct"), load_recipe("recommended-fundus")
ORDINAL = FUNDUS.replace(head={"solver": "ordinal"})
# The scaling paper's recipe, with fixed views and a shorter second stage so that two cores can train it.
PAPERS = load_recipe("efficientnet-scaling").replace(views=6, epochs=[15, 12], batch_norm_momentum=0.9)


@dataclass(frozen=True)
class Bench:
    data: Path
    trainer: Trainer

    def open(self, name: str) -> Dataset:
        return open_set(name, self.data, cache=self.trainer.folder / "cache")

    def outer(self, name: str) -> Split:
        return self.open(name).split(folds=FOLDS)

    def inner(self, name: str, folds: int) -> Split:
        """Folds within the first outer fold's development images."""
        outer = self.outer(name)
        development = outer.dataset.where(~outer.dataset.manifest["image"].isin(outer.rows("test")["image"]))
        return development.split(folds=folds, validation=0.05)

    def in_mexico(self, runs: Runs) -> Predictions:
        guards = evaluation.fit_safeguards(runs.predictions("validation"))
        return evaluation.binary(
            evaluation.calibrate(runs.external(self.open("mexico-dme")), guards), DISEASES
        )


def ablation(bench: Bench) -> Iterator[pd.DataFrame]:
    mirrored = Augmentation(flip=True)
    recipes = [
        OCT,
        OCT.replace(name="Plain resize", preprocessing="resize"),
        OCT.replace(name="Mirrored views only", augmentation=mirrored, views=2),
        OCT.replace(name="No fine-tuning", stages=[], head={"batch_norm": False}),
    ]
    runs = bench.trainer.train(bench.inner("kermany", 3), recipes)
    yield evaluation.score(runs.predictions(), ["accuracy"])
    yield evaluation.score(bench.in_mexico(runs), ["balanced_accuracy"])
    recipes = [
        ORDINAL,
        ORDINAL.replace(name="Plain resize", preprocessing="resize"),
        ORDINAL.replace(name="Last layer only", pooled=[]),
        FUNDUS.replace(name="Without the order"),
    ]
    graded = bench.trainer.train(bench.inner("csdi", FOLDS), recipes)
    yield evaluation.score(graded.predictions(), ["macro_f1", "quadratic_kappa"])


def oct_folds(bench: Bench) -> Iterator[pd.DataFrame]:
    runs = bench.trainer.train(bench.outer("kermany"), [OCT, PAPERS])
    test, mexico, harmed = runs.predictions(), bench.in_mexico(runs), runs.under_damage(DAMAGE)
    together = evaluation.combine(
        *(replace(each, protocol=f"{test.protocol}, all damage") for each in harmed.values())
    )
    for each in (test, together):
        yield evaluation.score(each, ["accuracy"])
        gain = evaluation.difference(each, OCT.name, PAPERS.name)
        yield gain.assign(
            dataset=each.dataset, protocol=each.protocol, model="Difference", value=gain["difference"]
        )
    yield from (evaluation.score(each, ["accuracy"]) for each in harmed.values())
    yield evaluation.score(mexico, ["balanced_accuracy", "recall:DME", "specificity:DME", "auc"])
    yield evaluation.errors_caught(mexico, 0.1)


def fundus_folds(bench: Bench) -> Iterator[pd.DataFrame]:
    runs = bench.trainer.train(bench.outer("csdi"), [ORDINAL])
    guards = evaluation.fit_safeguards(runs.predictions("validation"))
    yield evaluation.score(runs.predictions(), ["macro_f1", "quadratic_kappa"])
    yield evaluation.conformal(evaluation.calibrate(runs.predictions(), guards), guards).head(2)
    eyes = bench.open("odir5k").relabel("eye_label").split(folds=FOLDS)
    yield evaluation.score(bench.trainer.train(eyes, [FUNDUS]).predictions(), ["auc", "balanced_accuracy"])


def unlabelled(bench: Bench) -> Iterator[pd.DataFrame]:
    """The share of each kind of image that gets no label from each outer fold's exported model."""
    sets = {name: bench.open(name).manifest for name in ("mexico-dme", "odir5k", "csdi")}
    images = [("Mexico DME scan", decode(Path(path))) for path in sets["mexico-dme"]["path"]]
    for path in [*sets["odir5k"]["path"][20::40], *sets["csdi"]["path"][1::4]]:
        images += [
            ("fundus photograph", pixels := decode(Path(path))),
            ("grey fundus photograph", grey(pixels)),
        ]
    images += strangers(seed=1)
    outer, refused = bench.outer("kermany"), []
    for fold in range(FOLDS):
        roles = outer.table[outer.table["fold"] == fold].set_index("image")["role"]
        manifest = outer.dataset.manifest
        dataset = replace(outer.dataset, manifest=manifest.assign(partition=manifest["image"].map(roles)))
        with tempfile.TemporaryDirectory() as scratch:
            retinabook.train(dataset, Path(scratch, "model"), trainer=bench.trainer)
            predictor = Predictor(Path(scratch, "model"))
        refused.append(
            [not answer.label for answer in predictor.answers(predictor.prepare(x) for _, x in images)]
        )
    kinds = pd.Series([kind for kind, _ in images])
    wrong = kinds.where(kinds == "Mexico DME scan", "every wrong kind")
    for grouping in (kinds, wrong):
        shares = pd.DataFrame(np.transpose(refused)).groupby(grouping)
        means = shares.mean()
        figures = {
            "value": means.mean(axis=1),
            "low": means.min(axis=1),
            "high": means.max(axis=1),
            "n": shares.size(),
        }
        table = pd.DataFrame(figures).rename_axis("dataset").reset_index()
        yield table.assign(protocol="mean and range of the folds", model=OCT.name, metric="no label")


PARTS = {"ablation": ablation, "oct": oct_folds, "fundus": fundus_folds, "strangers": unlabelled}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("outputs/recommended"))
    parser.add_argument("--only", default=",".join(PARTS))
    options = parser.parse_args()
    bench = Bench(options.data, Trainer(options.out))
    for name in options.only.split(","):
        table = pd.concat(PARTS[name](bench))[
            ["dataset", "protocol", "model", "metric", "value", "low", "high", "n"]
        ]
        write_csv(table.drop_duplicates(), options.out / f"{name}.csv")
        print(table.drop_duplicates().round(4).to_string(index=False), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
