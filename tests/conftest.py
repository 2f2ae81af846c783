import os
from concurrent.futures import Executor, Future
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def samples():
    """The folder of real scans. A wrong path fails; only an unset variable skips."""
    folder = os.environ.get("RETINABOOK_SAMPLES")
    if not folder:
        pytest.skip("RETINABOOK_SAMPLES is unset")
    assert Path(folder).is_dir(), f"RETINABOOK_SAMPLES names {folder}, which is not a folder"
    return Path(folder).resolve()


class Inline(Executor):
    """Runs each task at once in this process, so that tests share one import of Keras."""

    def __init__(self):
        self.submitted = []

    def submit(self, function, /, *args, **kwargs):
        self.submitted.append(function.__name__)
        future = Future()
        try:
            future.set_result(function(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


@pytest.fixture
def new_trainer(tmp_path):
    from retinabook.training.trainer import Trainer

    return lambda name="out", **options: Trainer(tmp_path / name, executor=Inline(), **options)


@pytest.fixture(scope="session")
def phantom_scans(tmp_path_factory):
    from retinabook.data.phantoms import write_phantoms
    from retinabook.data.reading import open_set

    folder = tmp_path_factory.mktemp("phantoms")
    write_phantoms(folder, "kermany", patients=32)
    return open_set("kermany", folder, cache=folder / "cache")


@pytest.fixture(scope="session")
def phantom_split(phantom_scans):
    return phantom_scans.split(validation=0.25, test=0.25)


@pytest.fixture(scope="session")
def head_recipe():
    """The quickest recipe that uses every kind of state: views, dropout, BatchNorm and a schedule."""
    from retinabook.recipe import Recipe

    return Recipe(
        name="head",
        backbone="mobilenet-v2",
        size=64,
        head={"hidden": [{"units": 16, "batch_norm": True, "dropout": 0.3}]},
        stages=[{"epochs": 4, "learning_rate": 1e-2, "patience": 3, "plateau_patience": 1}],
        batch_size=8,
        augmentation={"flip": True, "rotation": 10},
        views=2,
    )
