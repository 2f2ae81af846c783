"""The peer: each job as a careful user writes it in Keras and tf.data.

Only the untrained network comes from retinabook, so that both sides have the same graph and ImageNet weights.
"""

import csv
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from outcome import Files, Outcome

from retinabook.models.backend import keras
from retinabook.models.network import build_network, set_trainable
from retinabook.models.weights import resolve
from retinabook.recipe import Recipe, Stage

# isort: split
import tensorflow as tf

AUTOTUNE = tf.data.AUTOTUNE
PROBED_BATCHES = (8, 32)


def decoded(paths: list[str], size: int) -> tf.data.Dataset:
    """Scans are grey, so they keep one channel until they reach the network."""

    def load(path: tf.Tensor) -> tf.Tensor:
        image = tf.io.decode_image(tf.io.read_file(path), channels=1, expand_animations=False)
        return tf.image.resize(image, (size, size), method="area")

    return tf.data.Dataset.from_tensor_slices(paths).map(load, AUTOTUNE)


def in_order(images: tf.data.Dataset, batch: int) -> tf.data.Dataset:
    """Never with a last batch of one, for which oneDNN has no fast kernel on some CPUs."""
    while len(images) % batch == 1 and batch < len(images):
        batch += 1
    return images.batch(batch)


def for_network(batches: tf.data.Dataset) -> tf.data.Dataset:
    return batches.map(lambda x, *rest: (tf.image.grayscale_to_rgb(x), *rest), AUTOTUNE).prefetch(AUTOTUNE)


def cached(files: Files, size: int) -> dict[str, tf.data.Dataset]:
    """Each role's images with their targets, decoded once and held in memory."""
    sets = {}
    for role, paths in files.paths.items():
        targets = tf.data.Dataset.from_tensor_slices(
            np.eye(files.classes, dtype="float32")[files.labels[role]]
        )
        sets[role] = tf.data.Dataset.zip(decoded(paths, size), targets).cache()
        for _ in sets[role].batch(256):
            pass
    return sets


def augmented(images: tf.data.Dataset, recipe: Recipe) -> tf.data.Dataset:
    limits, layers = recipe.augmentation, keras.layers
    wanted = [
        (limits.flip, layers.RandomFlip("horizontal")),
        (limits.rotation, layers.RandomRotation(limits.rotation / 360)),
        (limits.translation, layers.RandomTranslation(limits.translation, limits.translation)),
        (limits.zoom, layers.RandomZoom(limits.zoom)),
        (limits.contrast, layers.RandomContrast(limits.contrast)),
    ]
    change = layers.Pipeline([layer for limit, layer in wanted if limit])
    lone = len(images) % recipe.batch_size == 1
    batches = images.shuffle(len(images), seed=recipe.seed).batch(recipe.batch_size, drop_remainder=lone)
    return for_network(batches.map(lambda x, y: (change(x, training=True), y), AUTOTUNE))


def network(recipe: Recipe, classes: int) -> keras.Model:
    model = build_network(recipe, classes, resolve(recipe.backbone, recipe.weights))
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization) and recipe.batch_norm_momentum is not None:
            layer.momentum = recipe.batch_norm_momentum
    return model


def compile_stage(model: keras.Model, recipe: Recipe, stage: Stage) -> None:
    set_trainable(model, stage, pretrained=True)
    model.compile(
        keras.optimizers.AdamW(stage.learning_rate, weight_decay=recipe.weight_decay)
        if recipe.optimizer == "adamw"
        else keras.optimizers.Adam(stage.learning_rate),
        keras.losses.CategoricalCrossentropy(from_logits=True, label_smoothing=recipe.label_smoothing),
        metrics=["accuracy"],
    )


def fit(
    recipe: Recipe, files: Files, sets: dict[str, tf.data.Dataset], began: float
) -> tuple[keras.Model, float, list[tuple[float, float]]]:
    """The model at its best epoch, its validation accuracy, and every epoch's time and validation accuracy."""
    model, epochs, callbacks = network(recipe, files.classes), [], keras.callbacks
    shown, checked = augmented(sets["train"], recipe), in_order(sets["validation"], recipe.batch_size)
    counts = np.bincount(files.labels["train"], minlength=files.classes)
    weights = dict(enumerate(counts.mean() / np.maximum(counts, 1))) if recipe.class_weights else None
    log = callbacks.LambdaCallback(
        on_epoch_end=lambda _, logs: epochs.append((time.time() - began, logs["val_accuracy"]))
    )
    for stage in recipe.stages:
        compile_stage(model, recipe, stage)
        best = callbacks.EarlyStopping(patience=stage.patience or stage.epochs, restore_best_weights=True)
        plateau = callbacks.ReduceLROnPlateau(
            factor=stage.plateau_factor, patience=stage.plateau_patience or stage.epochs
        )
        history = model.fit(
            shown,
            validation_data=for_network(checked),
            epochs=stage.epochs,
            class_weight=weights,
            callbacks=[log, best, plateau],
            shuffle=False,
            verbose=0,
        ).history
    return model, history["val_accuracy"][best.best_epoch], epochs


def tested(model: keras.Model, recipe: Recipe, files: Files, sets: dict[str, tf.data.Dataset]) -> np.ndarray:
    logits = model.predict(for_network(in_order(sets["test"], recipe.batch_size)), verbose=0)
    return logits.argmax(axis=1) == files.labels["test"]


def train(recipe: Recipe, files: Files, began: float) -> Outcome:
    sets = cached(files, recipe.size)
    model, validation_accuracy, epochs = fit(recipe, files, sets, began)
    right = tested(model, recipe, files, sets)
    return Outcome(time.time() - began, right, validation_accuracy, epochs=epochs)


def search(recipe: Recipe, files: Files, particles: int, iterations: int, most: int, began: float) -> Outcome:
    """pyswarm's first `most` trials, which have the same settings as ours. Later ones are not trained."""
    from retinabook.tuning.methods import Budget, settings_at, swarm

    sets, trials, found = cached(files, recipe.size), [], []

    def fitness(point: np.ndarray) -> float:
        if len(trials) == most:
            return 0.0
        start = time.time()
        model, accuracy, epochs = fit(recipe.replace(**settings_at(point)), files, sets, start)
        trials.append((time.time() - start, len(epochs)))
        found.append((accuracy, model))
        return accuracy

    swarm(fitness, Budget(particles, iterations), seed=0)
    accuracy, model = max(found, key=lambda trial: trial[0])
    right = tested(model, recipe, files, sets)
    return Outcome(time.time() - began, right, accuracy, trials=trials)


def probe_training(recipe: Recipe, files: Files, steps: int) -> float:
    """The seconds of one training step after warm-up, averaged over the stages by their epochs."""
    few = replace(files, paths={"train": files.paths["train"][: steps * recipe.batch_size]})
    batches = augmented(cached(few, recipe.size)["train"], recipe)
    model, seconds = network(recipe, files.classes), []
    for stage in recipe.stages:
        compile_stage(model, recipe, stage)
        model.fit(batches.take(1), shuffle=False, verbose=0)
        start = time.perf_counter()
        model.fit(batches, shuffle=False, verbose=0)
        seconds.append((time.perf_counter() - start) / len(batches))
    return float(np.average(seconds, weights=[stage.epochs for stage in recipe.stages]))


def logits_of(model: keras.Model, paths: list[str], batch: int) -> np.ndarray:
    return model.predict(for_network(in_order(decoded(paths, model.input_shape[1]), batch)), verbose=0)


def predict_folder(
    saved: Path, folder: Path, batch: int, out: Path, began: float
) -> tuple[float, np.ndarray]:
    """The seconds, and each file's class in the order of their names."""
    paths = sorted(map(str, folder.iterdir()))
    logits = logits_of(keras.saving.load_model(saved, compile=False), paths, batch)
    with out.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [path, *shares] for path, shares in zip(paths, tf.nn.softmax(logits).numpy(), strict=True)
        )
    return time.time() - began, logits.argmax(axis=1)


def probe_predicting(saved: Path, paths: list[str]) -> tuple[float, int]:
    """The seconds for these files at the faster batch size, and that size."""
    model, found = keras.saving.load_model(saved, compile=False), []
    for batch in PROBED_BATCHES:
        logits_of(model, paths[:batch], batch)
        start = time.perf_counter()
        logits_of(model, paths, batch)
        found.append((time.perf_counter() - start, batch))
    return min(found)
