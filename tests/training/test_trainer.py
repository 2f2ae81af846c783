import shutil
from dataclasses import replace

import numpy as np
import pytest

from retinabook.data.store import in_colour
from retinabook.errors import RetinabookError
from retinabook.models.backend import keras
from retinabook.models.network import build_network, state
from retinabook.models.weights import resolve
from retinabook.training import feed, fit, learner
from retinabook.training.checkpoint import Checkpoint


@pytest.fixture(scope="module")
def two_stages(head_recipe):
    second = {"train": "block_16", "epochs": 3, "learning_rate": 1e-3, "plateau_patience": 1}
    return head_recipe.replace(stages=[*head_recipe.stages, second], optimizer="adamw", weight_decay=1e-4)


def only_run(runs):
    ((job, _),) = runs.jobs
    return job.run


def pixels(split, size):
    return in_colour(split.dataset.images(size, split.rows("test"))).astype(np.float32)


def same_weights(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)


def test_a_finished_run_is_reused_under_any_name(new_trainer, phantom_split, head_recipe):
    first = new_trainer().train(phantom_split, [head_recipe]).predictions()
    again = new_trainer()
    second = again.train(phantom_split, [head_recipe.replace(name="other")]).predictions()
    assert again.executor.submitted == []
    assert np.array_equal(first.logits, second.logits)
    assert second.models == ["other"]


def test_a_run_is_named_by_what_decides_it(new_trainer, phantom_split, head_recipe):
    def name(split=phantom_split, recipe=head_recipe, **options):
        return new_trainer(**options).jobs(split, [recipe], [0])[0][0][0].run.id

    def with_manifest(**columns):
        data = phantom_split.dataset
        return replace(phantom_split, dataset=replace(data, manifest=data.manifest.assign(**columns)))

    manifest = phantom_split.dataset.manifest
    one = manifest.image == phantom_split.rows("train").query("label != 'DME'").image.iloc[0]
    tested = manifest.image.isin(phantom_split.rows("test").image)
    assert (
        name()
        == name(with_manifest(path="elsewhere"))
        == name(with_manifest(hash=manifest.hash.mask(tested, "x")))
    )
    others = [
        name(with_manifest(label=manifest.label.mask(one, "DME"))),
        name(with_manifest(hash=manifest.hash.mask(one, "x"))),
        name(
            replace(phantom_split, dataset=phantom_split.dataset.select(phantom_split.dataset.classes[::-1]))
        ),
        name(recipe=head_recipe.replace(seed=1)),
        name(recipe=head_recipe.replace(weights="none")),
        name(recipe=head_recipe.replace(views=3)),
        name(precision="mixed_float16"),
    ]
    assert len({name(), *others}) == len(others) + 1


def test_a_head_only_run_never_builds_the_backbone(new_trainer, phantom_split, head_recipe, monkeypatch):
    monkeypatch.setattr(learner, "build_network", None)
    run = only_run(new_trainer().train(phantom_split, [head_recipe]))
    assert {name.split("/")[0] for name in run.weights()} == {"head_dense1", "head_bn1", "logits"}


def test_fine_tuning_moves_only_its_own_layers_and_matches_the_whole_network(
    new_trainer, phantom_split, two_stages
):
    runs = new_trainer().train(phantom_split, [two_stages])
    model = runs.model()
    before, after = state(build_network(two_stages, 4, resolve("mobilenet-v2", "hub"))), state(model)
    moved = {name.split("/")[0] for name in before if not np.array_equal(before[name], after[name])}
    convolutions = {"block_16_expand", "block_16_depthwise", "block_16_project", "Conv_1"}
    assert moved == convolutions | {"head_dense1", "head_bn1", "logits"}
    assert model.predict_on_batch(pixels(phantom_split, 64)) == pytest.approx(
        runs.predictions().logits, abs=0.03
    )
    history = runs.history()
    assert history[history.kept].val_loss.tolist() == history.groupby("stage").val_loss.min().tolist()
    validation = runs.predictions("validation")
    assert (validation.predicted == validation.truth).mean() == pytest.approx(
        runs.validation().validation_accuracy[0]
    )


@pytest.mark.parametrize("stop_after", [2, 5])
def test_an_interrupted_run_ends_as_an_unbroken_one(
    new_trainer, phantom_split, two_stages, monkeypatch, stop_after
):
    recipe = two_stages.replace(views="fresh")
    whole = only_run(new_trainer("whole").train(phantom_split, [recipe], score=()))
    save, epochs = Checkpoint.save, []

    def save_and_stop(checkpoint, path):
        save(checkpoint, path)
        epochs.append(len(checkpoint.history))
        if epochs == list(range(1, stop_after + 1)):
            raise InterruptedError

    monkeypatch.setattr(fit, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(Checkpoint, "save", save_and_stop)
    with pytest.raises(InterruptedError):
        new_trainer().train(phantom_split, [recipe], score=())
    resumed = only_run(new_trainer().train(phantom_split, [recipe], score=()))
    assert epochs == whole.history().epoch.tolist()
    assert same_weights(resumed.weights(), whole.weights())
    assert not resumed.checkpoint.exists()


def test_caching_changes_no_view(new_trainer, phantom_split, head_recipe, monkeypatch):
    recipe = head_recipe.replace(views=5)
    monkeypatch.setattr(feed, "DISK_SHARE", 0)
    live = only_run(new_trainer("live").train(phantom_split, [recipe]))
    monkeypatch.undo()
    assert same_weights(live.weights(), only_run(new_trainer().train(phantom_split, [recipe])).weights())


@pytest.mark.parametrize("damaged", ["weights.safetensors", "checksums.json", "run.json"])
def test_a_damaged_run_is_trained_again(new_trainer, phantom_split, head_recipe, damaged):
    run = only_run(new_trainer().train(phantom_split, [head_recipe]))
    weights = run.weights()
    (run.folder / damaged).write_bytes((run.folder / damaged).read_bytes()[:50])
    assert not run.finished
    assert same_weights(only_run(new_trainer().train(phantom_split, [head_recipe])).weights(), weights)


def test_predictions_come_back_after_the_cache_is_removed(
    new_trainer, phantom_split, head_recipe, monkeypatch
):
    first = new_trainer().train(phantom_split, [head_recipe]).predictions()
    shutil.rmtree(phantom_split.dataset.cache / "predictions")
    monkeypatch.setattr(fit, "fit", None)
    assert np.array_equal(
        new_trainer().train(phantom_split, [head_recipe]).predictions().logits, first.logits
    )


def test_one_diverging_model_is_reported_while_the_others_finish(new_trainer, phantom_split, head_recipe):
    wild = head_recipe.replace(name="wild", learning_rate=1e37)
    runs = new_trainer().train(phantom_split, [wild, head_recipe])
    assert runs.models == ["head"]
    assert "learning rate" in runs.not_run["wild"]
    assert runs.overview().weights.iloc[-1].startswith("not run")


def test_two_recipes_cannot_share_a_name(new_trainer, phantom_split, head_recipe):
    with pytest.raises(RetinabookError, match="both named 'head'"):
        new_trainer().train(phantom_split, [head_recipe, head_recipe.replace(batch_size=4)])


def test_mixed_precision_trains_in_float16_and_answers_in_float32(new_trainer, phantom_split, head_recipe):
    full = new_trainer().train(phantom_split, [head_recipe])
    mixed = new_trainer(precision="mixed_float16").train(phantom_split, [head_recipe])
    assert only_run(mixed).facts["precision"] == "mixed_float16"
    assert keras.config.dtype_policy().name == "float32"
    assert not np.array_equal(mixed.predictions().logits, full.predictions().logits)
    assert mixed.history().loss.iloc[-1] < mixed.history().loss.iloc[0] / 2


def test_an_external_test_leaves_out_what_the_model_has_met(new_trainer, phantom_split, head_recipe):
    runs = new_trainer().train(phantom_split, [head_recipe])
    external = runs.external(replace(phantom_split.dataset, name="again"))
    assert sorted(external.table.image) == sorted(phantom_split.rows("test").image)


def test_measure_agrees_with_keras():
    rng = np.random.default_rng(0)
    logits, labels, weights = rng.normal(size=(50, 4)), rng.integers(4, size=50), rng.random(50)
    expected = keras.losses.CategoricalCrossentropy(True, 0.1)(np.eye(4)[labels], logits, weights)
    assert fit.measure(logits, labels, 0.1, weights)["loss"] == pytest.approx(float(expected), rel=1e-5)
