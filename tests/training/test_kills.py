"""Whole processes, killed for real: a search that is started again, and a cluster that loses a worker."""

import contextlib
import json
import subprocess
import sys
import threading
import time

import numpy as np
import psutil
import pytest

from retinabook.data.phantoms import write_phantoms
from retinabook.errors import RetinabookError
from retinabook.training.cluster import Cluster
from retinabook.training.trainer import Trainer
from retinabook.tuning import Budget, search

STUDY = """
import json, sys
from pathlib import Path
from concurrent.futures import ThreadPoolExecutor
from retinabook.data import inspection
from retinabook.data.reading import open_set
from retinabook.recipe import Recipe
from retinabook.training import fit
from retinabook.training.trainer import Trainer
from retinabook.tuning import Budget, search

fit.CHECKPOINT_SECONDS, inspection.FILES_PER_SHARD = 0, 4
data, out, recipe = Path(sys.argv[1]), Path(sys.argv[2]), Recipe.model_validate_json(sys.argv[3])
split = open_set("kermany", data, cache=out / "cache").split(validation=0.25, test=0.25)
trainer = Trainer(out, executor=ThreadPoolExecutor(1))
upper = {"train": "block_16", "epochs": 8, "learning_rate": 1e-3, "plateau_patience": 1}
tuned = trainer.train(split, [recipe.replace(stages=[*recipe.stages, upper], views="fresh")])
found = search(trainer.train, split, recipe, Budget(2, 1))
logits = [runs.predictions().logits.tolist() for runs in (tuned, found.runs)]
print(json.dumps([logits, tuned.history().drop(columns="seconds").to_csv(), found.trials.to_csv()]))
"""


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def says(folder, words):
    with contextlib.suppress(FileNotFoundError):
        return any(words in path.read_text() for path in folder.glob("runs/*/status.txt"))


def test_a_study_killed_at_random_moments_ends_as_an_unbroken_one(tmp_path, head_recipe):
    write_phantoms(tmp_path, "kermany", patients=32)
    out, random = tmp_path / "killed", np.random.default_rng(7)

    def command(folder):
        return [sys.executable, "-c", STUDY, tmp_path, folder, head_recipe.model_dump_json()]

    def count(pattern):
        return len(list(out.glob(pattern)))

    shards, epoch, trials = random.integers((1, 2, 2), (6, 5, 4))
    for moment in (
        lambda: count("cache/facts/*/*.keys.npy") >= shards,
        lambda: says(out, f"stage 2, epoch {epoch} "),
        lambda: count("runs/*/checksums.json") >= trials and count("runs/*/checkpoint.safetensors"),
    ):
        with subprocess.Popen(command(out), stdout=subprocess.PIPE) as process:
            until(lambda: moment() or process.poll() is not None)  # noqa: B023
            time.sleep(random.uniform(0, 0.02))
            process.kill()
            assert process.stdout.read() == b""
        assert process.returncode == -9
    resumed, whole = (json.loads(subprocess.check_output(command(f))) for f in (out, tmp_path / "whole"))
    assert resumed == whole


def test_memory_stays_flat_over_fifty_trials(tmp_path, phantom_split, head_recipe):
    trainer, memory = Trainer(tmp_path), []

    def train(*arguments, **options):
        runs = trainer.train(*arguments, **options)
        memory.append(sum(each.memory_info().rss for each in family if each.is_running()))
        return runs

    before = set(psutil.Process().children())
    trainer.train(phantom_split, [head_recipe], score=())
    family = [psutil.Process(), *set(psutil.Process().children()) - before]
    search(train, phantom_split, head_recipe.replace(epochs=1), Budget(5, 9), "Random search")
    assert all(each.is_running() for each in family)
    trainer.executor.shutdown()
    assert len(list(tmp_path.glob("runs/*/checksums.json"))) == 51
    assert max(memory[25:]) < max(memory[:25]) + 100e6


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(
    tmp_path, new_trainer, phantom_split, head_recipe
):
    from distributed import LocalCluster

    slow = head_recipe.replace(stages=[{"epochs": 40, "learning_rate": 1e-2}])
    recipes = [slow.replace(seed=seed) for seed in range(4)]
    expected = new_trainer().train(phantom_split, recipes).predictions().logits
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    with LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **options) as cluster:
        shared, killed = tmp_path / "shared", []

        def kill_a_worker():
            until(lambda: len(list(shared.glob("runs/*/status.txt"))) == 2)
            killed.append(psutil.Process(cluster.workers[0].pid))
            killed[0].kill()

        killer = threading.Thread(target=kill_a_worker, daemon=True)
        killer.start()
        with Cluster(cluster.scheduler_address, shared / "workers") as executor:
            runs = Trainer(shared, executor=executor).train(phantom_split, recipes)
            assert np.array_equal(runs.predictions().logits, expected)
    assert len(killed) == 1
    assert not killed[0].is_running()
    assert len(list((shared / "workers").iterdir())) >= 2


def test_a_missing_scheduler_is_explained(tmp_path):
    with pytest.raises(RetinabookError, match="No Dask scheduler"):
        Cluster(str(tmp_path / "absent.json"), tmp_path).submit(print)
