"""Full disks, damaged files, failed runs and changed inputs."""

import os
import resource
import shutil
import signal
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from retinabook.data.cache import ArrayCache
from retinabook.data.damage import damaged
from retinabook.data.reading import read
from retinabook.errors import DiskFullError, DivergedError, RetinabookError
from retinabook.models import weights as weight_files
from retinabook.notices import collected
from retinabook.training import fit, mirror, trainer, trunk
from retinabook.training.checkpoint import Checkpoint, epochs_in


@pytest.fixture
def split(phantom_split, tmp_path):
    """The shared split with a cache of its own, to damage."""
    return replace(phantom_split, dataset=replace(phantom_split.dataset, cache=tmp_path / "cache"))


@contextmanager
def no_file_over(size):
    """The system refuses the writes, as it does on a full disk."""
    handler, limits = signal.signal(signal.SIGXFSZ, signal.SIG_IGN), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@contextmanager
def stopped_after(epochs, monkeypatch):
    train_epoch, done = fit._train_epoch, []

    def counted(*arguments):
        if len(done) == epochs:
            raise InterruptedError
        done.append(arguments[-1].epoch)
        return train_epoch(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(fit, "CHECKPOINT_SECONDS", 0)
        patch.setattr(mirror, "SECONDS_APART", 0)
        patch.setattr(fit, "_train_epoch", counted)
        yield done


def halve(path):
    content = path.read_bytes()
    path.unlink()  # This process may have it mapped.
    path.write_bytes(content[: len(content) // 2])


def forget():
    trunk._store.cache_clear()
    trunk._runner.cache_clear()


def logits(trainer, split, recipe):
    return trainer.train(split, [recipe]).predictions().logits


def test_a_full_disk_stops_the_sweep_and_damages_nothing(new_trainer, phantom_split, head_recipe):
    first, other = logits(new_trainer(), phantom_split, head_recipe), head_recipe.replace(name="2", seed=2)
    with no_file_over(20_000), pytest.raises(DiskFullError, match=r"disk is full.*make clean"):
        new_trainer().train(phantom_split, [head_recipe, other])
    again = new_trainer()
    assert np.array_equal(logits(again, phantom_split, head_recipe), first)
    assert again.executor.submitted == []
    assert np.array_equal(logits(again, phantom_split, other), logits(new_trainer("2"), phantom_split, other))


def test_a_cache_that_cannot_be_written_leaves_no_part(tmp_path):
    with no_file_over(1000), pytest.raises(DiskFullError):
        ArrayCache(tmp_path).get(["a"], lambda absent: [np.zeros(5000)])
    assert not list(tmp_path.iterdir())


def test_a_cache_is_sized_before_it_is_computed(tmp_path):
    computed = []

    def compute(absent):
        for position in absent:
            computed.append(position)
            yield np.broadcast_to(np.uint8(0), (shutil.disk_usage(tmp_path).free // 100,))

    with pytest.raises(DiskFullError, match=r"needs [\d,]+ MB"):
        ArrayCache(tmp_path / "new").get(list(map(str, range(200))), compute)
    assert computed == [0]


def test_every_cached_file_can_be_cut_short(new_trainer, split, head_recipe):
    runs = new_trainer().train(split, [head_recipe])
    expected = runs.predictions().logits, runs.under_damage(["blur"])["blur"].logits, runs.costs()
    files = [path for path in split.dataset.cache.rglob("[!.]*.*") if ".keys" not in path.name]
    assert {path.suffix for path in files} == {".npy", ".xml", ".bin", ".tif", ".json"}
    for path in files:
        halve(path)
    forget()
    with collected() as heard:
        runs = new_trainer().train(split, [head_recipe])
        assert np.array_equal(runs.predictions().logits, expected[0])
        assert np.array_equal(runs.under_damage(["blur"])["blur"].logits, expected[1])
        assert runs.costs().equals(expected[2])
    assert heard
    assert all("damaged" in each.text and not each.failure for each in heard)


@pytest.mark.parametrize("seed", range(5))
def test_a_shard_cut_anywhere_is_computed_again(tmp_path, seed):
    random = np.random.default_rng(seed)
    arrays, keys = random.random((6, 3, 2)), list("abcdef")
    ArrayCache(tmp_path).get(keys, lambda absent: arrays[absent])
    path = sorted(tmp_path.iterdir())[seed % 2]
    os.truncate(path, random.integers(path.stat().st_size) if seed else 0)
    with collected() as heard:
        assert np.array_equal(ArrayCache(tmp_path).get(keys, lambda at: arrays[at]).take(range(6)), arrays)
    assert len(heard) == 1


def test_a_cut_checkpoint_starts_the_run_again(
    new_trainer, phantom_split, head_recipe, monkeypatch, tmp_path
):
    with stopped_after(2, monkeypatch), pytest.raises(InterruptedError):
        new_trainer().train(phantom_split, [head_recipe])
    halve(next(tmp_path.glob("out/runs/*/checkpoint.safetensors")))
    with collected() as heard:
        found = logits(new_trainer(), phantom_split, head_recipe)
    assert "checkpoint" in heard[0].text
    assert np.array_equal(found, logits(new_trainer("whole"), phantom_split, head_recipe))


def test_a_run_without_memory_is_reported_while_the_others_finish(
    new_trainer, phantom_split, head_recipe, monkeypatch
):
    whole = fit.fit
    monkeypatch.setattr(
        fit, "fit", lambda learner: np.zeros(2**56) if learner.job.recipe.seed == 1 else whole(learner)
    )
    large = head_recipe.replace(name="large", seed=1)
    with collected() as heard:
        runs = new_trainer().train(phantom_split, [large.replace(seed=2), large, head_recipe])
    assert runs.models == ["head"]  # No mean over only some of a model's seeds.
    assert "ran out of memory" in runs.not_run["large"]
    assert [each.failure for each in heard] == [True]
    with pytest.raises(RetinabookError, match="ran out of memory"):
        new_trainer().train(phantom_split, [large])


@pytest.mark.parametrize("seeds", [(1, 2), (2, 1)])
def test_a_divergence_in_one_seed_hides_no_crash_in_another(
    new_trainer, phantom_split, head_recipe, monkeypatch, seeds
):
    whole, faults = fit.fit, {1: DivergedError("no numbers"), 2: KeyError("crash")}

    def faulty(learner):
        if learner.job.recipe.seed in faults:
            raise faults[learner.job.recipe.seed]
        return whole(learner)

    monkeypatch.setattr(fit, "fit", faulty)
    bad = [head_recipe.replace(name="bad", seed=seed) for seed in seeds]
    with collected() as heard:
        assert "crash" in new_trainer().train(phantom_split, [*bad, head_recipe]).not_run["bad"]
    assert [each.failure for each in heard] == [True]


def test_a_worker_that_shares_no_folder_is_explained(new_trainer, phantom_split, head_recipe, monkeypatch):
    monkeypatch.setattr(trainer, "SHARING_SECONDS", 0)
    monkeypatch.setattr(trainer.tasks, "train_and_score", lambda job, rows: [])
    with pytest.raises(RetinabookError, match="must share that folder"):
        new_trainer().train(phantom_split, [head_recipe])


def test_a_changed_image_is_never_answered_from_the_cache(phantom_scans, tmp_path):
    first, second = map(Path, phantom_scans.manifest.drop_duplicates("hash").path[:2])
    for label in "AB":
        (tmp_path / "scans" / label).mkdir(parents=True)
    shutil.copy(second, tmp_path / "scans" / "B" / "2.jpeg")
    scan = Path(shutil.copy(first, tmp_path / "scans" / "A" / "1.jpeg"))
    before, times = read(tmp_path / "scans", cache=tmp_path / "cache"), scan.stat()
    old = before.images(64)[0]
    shutil.copy(second, scan)
    os.utime(scan, ns=(times.st_atime_ns, times.st_mtime_ns))
    for stale in (lambda: before.images(32), lambda: damaged(before, ["blur"])):
        with pytest.raises(RetinabookError, match="has changed"):
            stale()
    assert not np.array_equal(read(tmp_path / "scans", cache=tmp_path / "cache").images(64)[0], old)


def test_a_changed_weight_file_is_never_answered_from_the_cache(new_trainer, split, head_recipe, tmp_path):
    from safetensors.numpy import load_file, save

    original, path = weight_files.resolve("mobilenet-v2", "hub").path, tmp_path / "mine.safetensors"
    arrays, recipe = load_file(original), head_recipe.replace(weights=str(path))
    path.write_bytes(save(arrays))
    first, times, stale = logits(new_trainer(), split, recipe), path.stat(), new_trainer().weights(recipe)
    path.write_bytes(save(arrays | {"conv_stem.weight": -arrays["conv_stem.weight"]}))
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert not np.allclose(logits(new_trainer(), split, recipe), first)
    with pytest.raises(RetinabookError, match="changed while"):
        trunk.Trunk("mobilenet-v2", stale, 64, trunk.AVERAGED, tmp_path).build()


@pytest.mark.parametrize(("error", "asked"), [(weight_files.NotServedError, False), (RetinabookError, True)])
def test_only_the_hubs_refusal_is_remembered(new_trainer, head_recipe, monkeypatch, error, asked):
    calls = []

    def resolve(*key, ask_hub):
        calls.append(ask_hub)
        raise error("no")

    monkeypatch.setattr(trainer, "resolve", resolve)
    assert [new_trainer(optional=["mobilenet-v2"]).weights(head_recipe) for _ in range(2)] == [None, None]
    assert calls == [True, asked]


def test_a_new_machine_resumes_from_the_mirror(
    new_trainer, phantom_split, head_recipe, monkeypatch, tmp_path
):
    recipe = head_recipe.replace(stages=[{"epochs": 5, "learning_rate": 1e-2}])
    expected, drive = logits(new_trainer("whole"), phantom_split, recipe), tmp_path / "drive"
    with stopped_after(3, monkeypatch), pytest.raises(InterruptedError):
        new_trainer("first", mirror=drive).train(phantom_split, [recipe])
    older, newest = sorted(drive.glob("runs/*/checkpoint*"), key=epochs_in)
    assert [len(Checkpoint.load(path).history) for path in (older, newest)] == [2, 3]
    halve(newest)
    with stopped_after(99, monkeypatch) as trained:
        assert np.array_equal(logits(new_trainer("second", mirror=drive), phantom_split, recipe), expected)
        assert trained == [2, 3, 4]
        assert np.array_equal(logits(new_trainer("third", mirror=drive), phantom_split, recipe), expected)
        assert trained == [2, 3, 4]
    assert not list(drive.glob("runs/*/checkpoint*"))


def test_a_run_is_mirrored_even_if_nobody_waits_for_it(new_trainer, phantom_split, head_recipe, tmp_path):
    ((job, _),), _ = new_trainer(mirror=tmp_path / "drive").jobs(phantom_split, [head_recipe], [0])
    trainer.tasks.train_and_score(job, job.validation)
    assert job.mirror.copy.finished


def test_an_unusable_mirror_loses_no_run(new_trainer, phantom_split, head_recipe, tmp_path):
    (tmp_path / "drive").touch()
    with collected() as heard:
        assert new_trainer(mirror=tmp_path / "drive").train(phantom_split, [head_recipe]).models == ["head"]
    assert "mirror can't be used" in heard[-1].text
