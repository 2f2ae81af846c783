"""A folder of files to a table of predictions: `retinabook predict` beside tf.data and Keras's `predict`."""

import itertools
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from limits import stage_flops
from processes import ONEDNN, apart, clocked, command_seconds, faster
from row import Row
from training_times import b0_recipe
from workload import Workload

import retinabook
from retinabook.inference.inputs import read_items
from retinabook.inference.predictor import Predictor
from retinabook.inference.saved_model import KERAS, SavedModel
from retinabook.training.trainer import Trainer

PROBED, PROFILED, AGREEMENT = 96, 512, 0.99


def saved_b0(work: Workload) -> tuple[Path, int]:
    """A model folder and its FLOPs. Only the head is trained, since weights do not change the arithmetic."""
    recipe, model = b0_recipe(work), work.empty_folder() / "model"
    recipe, trainer = recipe.replace(stages=recipe.stages[:1], views=1), Trainer(work.empty_folder())
    with trainer.executor as worker:
        retinabook.train(work.split.dataset, model, recipe, trainer=trainer)
        return model, worker.submit(stage_flops, recipe, work.files.classes).result()[0][0]


def each_alone(model: Path, paths: list[Path]) -> dict[str, float]:
    """The seconds for one file in each of the two main steps."""
    predictor = Predictor(model)
    decoding, items = clocked(list, read_items(paths, predictor))
    network, _ = clocked(list, predictor.answers(item.image for item in items))
    return {"decoding": decoding / len(paths), "network and safeguards": network / len(paths)}


def folder_of_files(work: Workload) -> Iterator[Row]:
    count, scans, folder = 100 if work.small else 5000, work.split.dataset.manifest, work.empty_folder()
    sources = itertools.islice(itertools.cycle(map(Path, scans["path"])), count)
    paths = [Path(shutil.copyfile(path, folder / f"{at:06}{path.suffix}")) for at, path in enumerate(sources)]
    (model, flops), out = saved_b0(work), work.empty_folder()
    saved = SavedModel.load(model)

    our_seconds = command_seconds("predict", model, folder, "--out", out / "ours.csv")
    parts = {"start-up, with one file": command_seconds("predict", model, paths[0], "--out", out / "one.csv")}
    alone = apart(each_alone, model, paths[:PROFILED])
    parts |= {f"{name} alone, scaled": seconds * count for name, seconds in alone.items()}

    probe = ("plain_keras:probe_predicting", model / KERAS, list(map(str, paths[:PROBED])))
    probes = {name: apart(*probe, onednn=name) for name in ONEDNN}
    setting, described = faster({name: seconds for name, (seconds, _) in probes.items()})
    call = ("plain_keras:predict_folder", model / KERAS, folder, probes[setting][1], out / "peer.csv")
    peer_seconds, classes = apart(*call, time.time(), onednn=setting)

    labels = pd.read_csv(out / "ours.csv").sort_values("image")["label"]
    agreement = (labels == np.array(saved.classes)[classes])[labels.notna()].mean()
    yield Row(
        task="A folder of files to predictions, EfficientNet-B0",
        size=f"{count:,} files, copies of {min(len(scans), count)} {work.kind}; {saved.size} px",
        peer="tf.data and Keras predict",
        peer_seconds=peer_seconds,
        our_seconds=our_seconds,
        goal=3,
        quality_met=bool(agreement >= AGREEMENT),
        agreement=f"The same label for {agreement:.2%} of the {labels.notna().sum():,} files that we label",
        peer_onednn=f"{described} for {PROBED} files",
        parts=parts,
        note=f"The peer has batches of {probes[setting][1]}. Each side starts from its saved model, and decodes "
        "every file",
        peer_flops=flops * count,
        our_flops=flops * count,
    )
