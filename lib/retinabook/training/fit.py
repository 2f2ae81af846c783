"""The epoch loop that trains every recipe."""

import time
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from retinabook.errors import DivergedError
from retinabook.models.backend import keras
from retinabook.models.heads import LOGITS
from retinabook.models.network import load_state, set_trainable, state
from retinabook.training.checkpoint import Checkpoint
from retinabook.training.feed import Feed
from retinabook.training.learner import Learner
from retinabook.training.sampling import plan_epoch, sample_weights
from retinabook.training.schedule import Schedule
from retinabook.training.solvers import solve
from retinabook.training.steps import Steps

# Epochs quicker than this share a checkpoint, since writing one would cost more than repeating them.
CHECKPOINT_SECONDS = 2.0
# A solver gets fewer views of a large set, and then fewer images, which bounds its memory.
SOLVED_ROWS = 20_000


def measure(
    logits: np.ndarray, labels: np.ndarray, smoothing: float, weights: np.ndarray | float = 1
) -> dict[str, float]:
    """The loss as Keras computes it, accuracy, and precision and recall averaged over the classes present."""
    log_p = log_softmax(logits.astype(np.float64), axis=1)
    losses = -(1 - smoothing) * log_p[np.arange(len(labels)), labels] - smoothing * log_p.mean(axis=1)
    predicted = logits.argmax(axis=1)
    hits, called, actual = (
        np.bincount(values, minlength=logits.shape[1])
        for values in (labels[predicted == labels], predicted, labels)
    )
    return {
        "loss": float((losses * weights).mean()),
        "accuracy": float(hits.sum() / len(labels)),
        "precision": float((hits / np.maximum(called, 1))[actual > 0].mean()),
        "recall": float((hits / np.maximum(actual, 1))[actual > 0].mean()),
    }


def fit(learner: Learner) -> pd.DataFrame:
    """Train every stage, from the run's checkpoint if it has one. Each stage keeps its best epoch's weights."""
    progress = Checkpoint.load(learner.job.run.checkpoint)
    load_state(learner.network, progress.weights)
    for stage in range(progress.stage, len(learner.job.recipe.stages)):
        _fit_stage(learner, progress)
        progress = Checkpoint(stage + 1, history=progress.history)
    if learner.job.recipe.head.solver != "gradient":
        progress.history.append({"epoch": len(progress.history) + 1, **_solve_logits(learner)})
    return pd.DataFrame(progress.history)


def _solve_logits(learner: Learner) -> dict[str, Any]:
    """Fit the last layer to the embeddings of the training views. The history counts that as one more stage."""
    job, tail, began = learner.job, learner.tail(), time.monotonic()
    job.run.status.write_text("solving the last layer")
    recipe, width = job.recipe, len(job.classes)
    # Rows are in order of their hashes, so the first are a fair sample. Weighted classes each get an equal part.
    by_class = recipe.class_weights and len(job.train) > SOLVED_ROWS
    rows = job.train.groupby("label").head(SOLVED_ROWS // width) if by_class else job.train.head(SOLVED_ROWS)
    labels = job.labels(rows)
    views = min(recipe.views if isinstance(recipe.views, int) else 2, max(SOLVED_ROWS // len(labels), 1))
    feed = Feed(rows, recipe.replace(views=views), tail.trunk, job.cache, training=True)
    embeddings = np.stack([tail.score(feed, view)[:, width:] for view in range(int(feed.views))])
    if not np.isfinite(embeddings).all():
        raise DivergedError("its features stopped being numbers; lower its learning rate")
    kernel, bias = solve(recipe.head, embeddings, labels, sample_weights(labels, recipe), width)
    learner.network.get_layer(LOGITS).set_weights([kernel, bias])
    row = measure(embeddings[0] @ kernel + bias, labels, 0) | _validate(
        learner, learner.feed(job.validation, tail.trunk), -1
    )
    return {
        "stage": len(recipe.stages),
        "learning_rate": 0,
        **row,
        "seconds": time.monotonic() - began,
        "kept": True,
    }


def _validate(learner: Learner, feed: Feed, stage: int) -> dict[str, float]:
    job = learner.job
    logits = learner.tail(stage).score(feed)[:, : len(job.classes)]
    if not np.isfinite(logits).all():
        raise DivergedError("its loss stopped being a number; lower its learning rate")
    checked = measure(logits, job.labels(job.validation), job.recipe.label_smoothing)
    return {f"val_{name}": value for name, value in checked.items()}


def _fit_stage(learner: Learner, progress: Checkpoint) -> None:
    job, recipe, number = learner.job, learner.job.recipe, progress.stage
    stage, tail = recipe.stages[number], learner.tail(number)
    set_trainable(learner.network, stage, learner.pretrained)
    decay = {"weight_decay": recipe.weight_decay} if recipe.optimizer == "adamw" else {}
    steps = Steps(
        tail.model,
        keras.optimizers.get({"class_name": recipe.optimizer, "config": decay}),
        keras.losses.CategoricalCrossentropy(from_logits=True, label_smoothing=recipe.label_smoothing),
        recipe.batch_size,
    )
    optimizer = tail.model.optimizer
    for position, value in progress.optimizer.items():
        optimizer.variables[int(position)].assign(value)
    schedule = progress.schedule = progress.schedule or Schedule(stage.learning_rate)
    train, validation = (
        learner.feed(job.train, tail.trunk, training=True),
        learner.feed(job.validation, tail.trunk),
    )
    saved = time.monotonic()
    while not schedule.finished(stage):
        began = time.monotonic()
        job.run.status.write_text(f"stage {number + 1}, epoch {schedule.epoch + 1} of {stage.epochs}")
        row = {"stage": number, "epoch": len(progress.history) + 1, "learning_rate": schedule.learning_rate}
        row |= _train_epoch(learner, train, steps, number, schedule)
        row |= _validate(learner, validation, number)
        progress.history.append(row | {"seconds": time.monotonic() - began, "kept": False})
        if schedule.update(stage, row["val_loss"] if recipe.monitor == "loss" else -row["val_accuracy"]):
            progress.best = state(tail.model)
        if time.monotonic() - saved >= CHECKPOINT_SECONDS:
            progress.weights = state(tail.model)
            progress.optimizer = {str(i): np.asarray(v.numpy()) for i, v in enumerate(optimizer.variables)}
            progress.save(job.run.checkpoint)
            if job.mirror:
                job.mirror.keep_checkpoint()
            saved = time.monotonic()
    load_state(tail.model, progress.best)
    progress.history[schedule.best_epoch - schedule.epoch - 1]["kept"] = True


def _train_epoch(
    learner: Learner, feed: Feed, steps: Steps, stage: int, schedule: Schedule
) -> dict[str, float]:
    job, epoch = learner.job, schedule.epoch
    labels = job.labels(job.train)
    targets, weights = np.eye(len(job.classes), dtype=np.float32)[labels], sample_weights(labels, job.recipe)
    plan = plan_epoch(labels, job.recipe, len(job.classes), stage, epoch)
    seeds = np.random.default_rng([job.recipe.seed, stage, epoch, 1])
    for layer in steps.model.layers:
        if hasattr(layer, "seed_generator"):
            layer.seed_generator.state.assign([int(seeds.integers(2**30)), 0])
    rates = schedule.rates(job.recipe.stages[stage], len(plan.indices))
    logits: list[np.ndarray] = []
    for at in range(0, len(rates), steps.at_once):
        group = slice(at, at + steps.at_once)
        indices = plan.indices[group]
        inputs = feed.batch(indices.ravel(), plan.laps[group].ravel(), np.concatenate(plan.draws[group]))
        inputs = inputs.reshape(*indices.shape, *inputs.shape[1:])
        logits.extend(steps(inputs, targets[indices], weights[indices], rates[group]))
    shown = plan.indices.ravel()
    return measure(np.concatenate(logits), labels[shown], job.recipe.label_smoothing, weights[shown])
