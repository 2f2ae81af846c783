"""A rough forecast of a profile's time, memory and disk, from operation counts. It reads no data."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from retinabook.recipe import Recipe, Stage
from retinabook.training.device import may_have_gpu
from retinabook.workbook.plan import LEAK_PHANTOMS, Planned, plan
from retinabook.workbook.profile import Profile
from retinabook.workbook.progress import duration
from retinabook.workbook.sizes import IMAGES, NETWORKS


@dataclass(frozen=True)
class Machine:
    """Sustained GFLOP/s in the trunk and in training, and seconds for each step and to trace a million weights."""

    name: str
    trunk: float
    training: float
    step: float
    tracing: float


CPU = Machine("two CPU cores", trunk=200, training=170, step=0.002, tracing=1.0)
GPU = Machine("a T4, at assumed rates", trunk=2000, training=1500, step=0.01, tracing=2.0)
# The share of a backbone's arithmetic that lies above the layers which the recipes train from.
SHARES = {"head": 0, "all": 1, "block7": 0.1, "conv5_block3_": 0.04}
OTHER_LAYER_SHARE = 0.3
MAP_BYTES = 50_000


def estimate(profile: Profile, notebook: str) -> pd.DataFrame:
    """A row for each group of like runs. Early stopping and shared caches make the real figures smaller."""
    machine = GPU if may_have_gpu() else CPU
    rows = []
    cached: set[tuple[object, ...]] = set()
    for planned in plan(profile, notebook):
        if planned.runs:
            images = round(planned.share * sum(_images(profile, name) for name in planned.data))
            rows.append({"notebook": notebook, **_forecast(planned, images, machine, cached)})
    columns = ["notebook", "model", "data", "split", "images", "runs", "seconds", "memory_gb", "disk_gb"]
    return pd.DataFrame(rows, columns=columns)


def describe(profile: Profile, notebooks: Sequence[str]) -> str:
    parts = [part for name in notebooks if len(part := estimate(profile, name))]
    if not parts:
        return "These notebooks have no runs of their own."
    sums = {"images": "max", "runs": "sum", "seconds": "sum", "memory_gb": "max", "disk_gb": "sum"}
    table = (
        pd.concat(parts).groupby(["notebook", "data", "split", "model"], sort=False).agg(sums).reset_index()
    )
    shown = table.assign(notebook=table["notebook"].str[:2], seconds=table["seconds"].map(duration)).round(1)
    shown = shown.rename(columns={"seconds": "time", "memory_gb": "memory GB", "disk_gb": "disk GB"})
    return (
        f"{shown.to_string(index=False)}\n\nProfile {profile.name}: at most {table['runs'].sum():,} runs. "
        f"Training takes about {duration(table['seconds'].sum())} on {(GPU if may_have_gpu() else CPU).name}, "
        f"{table['memory_gb'].max():.0f} GB of memory and {table['disk_gb'].sum():.1f} GB of disk.\n"
        "These are rough figures for whole data sets up to the profile's caps, and they ignore early stopping."
    )


def _images(profile: Profile, name: str) -> float:
    phantoms = profile.scaling.leak_phantoms if name == LEAK_PHANTOMS else (profile.phantoms or {}).get(name)
    if phantoms:
        return phantoms.patients * phantoms.scans_per_patient
    known = IMAGES.get(name, IMAGES["csdi"])
    return min(known, profile.max_images.get(name) or known)


def _trained_share(stage: Stage) -> float:
    if isinstance(stage.train, float):
        return stage.train
    return SHARES.get(stage.train, OTHER_LAYER_SHARE)


def _forecast(
    planned: Planned, images: int, machine: Machine, cached: set[tuple[object, ...]]
) -> dict[str, object]:
    recipe: Recipe = planned.recipe
    split, network, area = planned.split, NETWORKS[recipe.backbone], (recipe.size / 224) ** 2
    gflops, views = network.gflops * area, recipe.views if recipe.augments else 1
    train = images * (1 - split.validation - (split.test if split.folds == 1 else 1 / split.folds))
    shown = recipe.steps_per_epoch * recipe.batch_size if recipe.steps_per_epoch else train
    seconds, disk = 0.0, 0.0
    stages = recipe.stages or [Stage(epochs=1, learning_rate=1)]
    for stage in stages:
        share = _trained_share(stage)
        epoch = (3 * shown + split.validation * images) * share * gflops / machine.training
        epoch += shown / recipe.batch_size * machine.step
        trunk = (1 - share) * gflops / machine.trunk
        epoch += shown * trunk if views == "fresh" else 0
        seconds += planned.runs * (
            stage.epochs * epoch + 0.5 + bool(share) * network.millions * machine.tracing
        )
        if (
            share < 1
            and (key := (planned.data, recipe.backbone, recipe.size, recipe.input_scale, share)) not in cached
        ):
            cached.add(key)
            stored = images * (1 if isinstance(views, str) else views)
            seconds += stored * trunk + network.millions * machine.tracing / 2
            disk += stored * (MAP_BYTES * area if share else 8000) + 4e6 * network.millions
    if (planned.data, recipe.size) not in cached:
        cached.add((planned.data, recipe.size))
        disk += images * recipe.size**2 * (3 if planned.data[0] in ("odir5k", "csdi") else 1)
    share = _trained_share(stages[-1])
    head = (
        network.flat * area * recipe.head.hidden[0].units / 1e6 if recipe.head.pooling == "flatten" else 0.5
    )
    millions = head + network.millions * share**0.3
    return {
        "model": recipe.name,
        "data": " + ".join(planned.data),
        "split": f"by {split.by}" if split.by != "supplied" else split.by,
        "images": images,
        "runs": planned.runs,
        "seconds": seconds,
        "memory_gb": 1.5 + 0.03 * millions + share * recipe.batch_size * network.activations * area * 8e-3,
        "disk_gb": (disk + planned.runs * 4e6 * millions) / 1e9,
    }
