"""What a worker is asked to do. Keras is imported there, and never in the process that asks."""

import importlib
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock

from retinabook.errors import DivergedError, RetinabookError
from retinabook.files import writing
from retinabook.notices import Notice, collected, notice
from retinabook.recipe import Stage
from retinabook.training.executor import USE_LESS_MEMORY
from retinabook.training.job import Job

SCORED_AT_ONCE = 8192


def load_keras() -> None:
    importlib.import_module("retinabook.training.fit")


def train_and_score(job: Job, rows: pd.DataFrame) -> list[Notice]:
    """Finish the job's run if it is unfinished, then store its outputs for `rows`, which have no labels."""
    from retinabook.models.backend import keras

    keras.backend.clear_session(free_memory=False)
    keras.config.set_dtype_policy(job.precision)
    try:
        with collected() as heard, writing(job.run.folder):
            _train_and_score(job, rows)
    except Exception as error:
        if isinstance(error, MemoryError) or "ResourceExhausted" in type(error).__name__:
            raise RetinabookError(f"The training ran out of memory. {USE_LESS_MEMORY}") from None
        raise
    finally:
        keras.config.set_dtype_policy("float32")
    return heard


def _train_and_score(job: Job, rows: pd.DataFrame) -> None:
    from retinabook.models.network import load_state, state
    from retinabook.training.fit import fit
    from retinabook.training.learner import Learner

    job.run.folder.mkdir(parents=True, exist_ok=True)
    with FileLock(job.run.folder / ".lock"):
        if job.mirror:
            job.mirror.restore()
        began = time.monotonic()
        learner = Learner(job)
        if job.run.finished:
            load_state(learner.network, job.run.weights())
        else:
            if job.run.seal.exists():
                notice(f"The stored run of {job.recipe.name} was damaged, and is trained again.")
            history = fit(learner)
            facts = {
                "recipe": job.recipe.model_dump(mode="json"),
                "classes": job.classes,
                "weights": job.weights.label,
                "weights_checksum": job.weights.checksum,
                "precision": job.precision,
                "images": {"train": len(job.train), "validation": len(job.validation)},
                "seconds": max(time.monotonic() - began, history["seconds"].sum()),
            }
            job.run.finish(facts, history, state(learner.tail().model))
        if job.mirror:
            job.mirror.keep_finished()
    tail, outputs = learner.tail(), job.outputs
    absent = rows.iloc[outputs.missing(rows["hash"].tolist())]
    for start in range(0, len(absent), SCORED_AT_ONCE):
        part = absent.iloc[start : start + SCORED_AT_ONCE]
        scores = tail.score(learner.feed(part, tail.trunk))
        if not np.isfinite(scores).all():
            raise DivergedError("its answers stopped being numbers; lower its learning rate")
        outputs.add(zip(part["hash"], scores, strict=True))


def weigh(job: Job) -> dict[str, float]:
    """Parameters, those that the last stage trains, FLOPs, and the size of the saved model."""
    from retinabook.models.network import build_network, cost, set_trainable
    from retinabook.models.weights import resolve

    network = build_network(job.recipe, len(job.classes), resolve(job.recipe.backbone, "none"))
    last = job.recipe.stages[-1] if job.recipe.stages else Stage(epochs=1, learning_rate=1)
    set_trainable(network, last, pretrained=job.weights.source != "none")
    with tempfile.TemporaryDirectory() as folder:
        network.save(path := Path(folder, "model.keras"))
        return {**asdict(cost(network)), "megabytes": path.stat().st_size / 1e6}
