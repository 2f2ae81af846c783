from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from retinabook import tuning
from retinabook.tuning.methods import HIGH, LOW


def points_tried(method, seed, budget=tuning.Budget()):  # noqa: B008
    points = []

    def fitness(point):
        points.append(point.copy())
        return -round(float(np.abs((point - LOW) / (HIGH - LOW) - 0.3).sum()), 1)

    tuning.METHODS[method](fitness, budget, seed)
    return np.array(points)


@pytest.mark.parametrize("method", tuning.METHODS)
def test_each_method_spends_the_same_budget_inside_the_bounds_and_replays(method):
    points = points_tried(method, 0)
    assert points.shape == (30, 3)
    assert ((points >= LOW) & (points <= HIGH)).all()
    assert np.array_equal(points, points_tried(method, 0))
    assert not np.array_equal(points, points_tried(method, 1))


def test_the_swarm_closes_in_on_an_optimum():
    distance = np.abs((points_tried("PSO", 0, tuning.Budget(10, 10)) - LOW) / (HIGH - LOW) - 0.3).sum(axis=1)
    assert distance[-10:].mean() < distance[:10].mean() / 3


def test_an_interrupted_swarm_resumes(new_trainer, phantom_split, head_recipe):
    first, budget = new_trainer(), tuning.Budget(2, 1)

    def train_two(*args, **options):
        if len(first.executor.submitted) == 2:
            raise KeyboardInterrupt
        return first.train(*args, **options)

    with pytest.raises(KeyboardInterrupt):
        tuning.search(train_two, phantom_split, head_recipe, budget)
    second = new_trainer()
    found = tuning.search(second.train, phantom_split, head_recipe, budget)
    assert len(found.trials) == 4
    assert (
        len(second.executor.submitted) == len(found.trials.drop_duplicates(["learning_rate", "dropout"])) - 2
    )
    assert found.runs.validation().validation_accuracy[0] == found.trials.validation_accuracy.max()


def test_test_labels_choose_nothing(new_trainer, phantom_split, head_recipe):
    """Stopping, a grid and a swarm, each from an empty store, give the same weights under other test labels."""
    data = phantom_split.dataset
    tested = data.manifest.image.isin(phantom_split.rows("test").image)
    shifted = data.manifest.label.map(dict(zip(data.classes, np.roll(data.classes, 1), strict=True)))
    wrong = replace(data, manifest=data.manifest.assign(label=data.manifest.label.mask(tested, shifted)))
    outcomes = []
    for folder, split in (("right", phantom_split), ("wrong", replace(phantom_split, dataset=wrong))):
        train = new_trainer(folder).train
        runs = tuning.grid_search(train, split, [head_recipe], [(1e-2, 8), (1e-4, 8)]).chosen
        runs += tuning.search(train, split, head_recipe, tuning.Budget(2, 1)).runs
        weights = [(job.run.folder / "weights.safetensors").read_bytes() for job, _ in runs.jobs]
        outcomes.append((weights, runs.predictions()))
    (weights, right), (same_weights, relabelled) = outcomes
    assert weights == same_weights
    assert np.array_equal(right.logits, relabelled.logits)
    assert (right.truth != relabelled.truth).all()


def test_the_surrogate_finds_the_setting_that_matters():
    rng = np.random.default_rng(0)
    trials = pd.DataFrame(rng.uniform(LOW, HIGH, (60, 3)), columns=["learning_rate", "batch_size", "dropout"])
    found = tuning.importance(trials.assign(fold=0, validation_accuracy=1 - trials.dropout))
    assert found.values.shap.abs().groupby(found.values.parameter).mean().idxmax() == "dropout"
    assert found.fit > 0.9
