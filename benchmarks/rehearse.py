"""Every model of a profile, trained for two steps on phantoms, so that a crash comes now and not on day three.

    python benchmarks/rehearse.py [--profile paper] [--stand-ins]

Each keeps its own head, stages and batch size, at its smallest image size. With --stand-ins no weights are
downloaded: each backbone is loaded from a file of random weights, in the layout of Keras's own.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from retinabook.data.phantoms import write_phantoms
from retinabook.data.reading import open_set
from retinabook.models.catalogue import BACKBONES
from retinabook.recipe import Recipe
from retinabook.training.trainer import Trainer
from retinabook.workbook.plan import plan
from retinabook.workbook.profile import NOTEBOOKS, load_profile
from retinabook.workbook.recipes import with_weight_file


def stand_in(backbone: str, path: Path) -> None:
    from retinabook.models.backend import keras

    size = BACKBONES[backbone].min_size
    build = getattr(keras.applications, BACKBONES[backbone].application)
    build(weights=None, include_top=False, input_shape=(size, size, 3)).save_weights(path)


def distinct(profile_name: str) -> list[Recipe]:
    """One recipe for each graph. Seeds, learning rates and batch sizes add none."""
    profile, found = load_profile(profile_name), {}
    for planned in (planned for notebook in NOTEBOOKS for planned in plan(profile, notebook)):
        recipe = with_weight_file(planned.recipe, profile)
        graph = (
            recipe.backbone,
            recipe.weights,
            recipe.head,
            recipe.input_scale,
            *(s.train for s in recipe.stages),
        )
        found.setdefault((planned.source, graph), recipe)
    return list(found.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profile", default="paper")
    parser.add_argument("--stand-ins", action="store_true")
    parser.add_argument("--start", type=int, default=1, help="the number of the model to begin with")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_phantoms(folder, "kermany", patients=16)
        split = open_set("kermany", folder, cache=folder / "cache").split(validation=0.25, test=0.25)
        trainer, recipes = Trainer(folder), distinct(options.profile)
        for number, recipe in enumerate(recipes[options.start - 1 :], start=options.start):
            began = time.monotonic()
            tiny = recipe.replace(
                size=max(BACKBONES[recipe.backbone].min_size, 48), epochs=1, steps_per_epoch=2
            )
            if options.stand_ins and recipe.weights != "none":
                if not (path := folder / f"{recipe.backbone}.weights.h5").exists():
                    trainer.executor.submit(stand_in, recipe.backbone, path).result()
                tiny = tiny.replace(weights=str(path))
            logits = trainer.train(split, [tiny]).predictions().logits
            if not np.isfinite(logits).all():
                raise SystemExit(f"{recipe.name} gave answers that are not numbers.")
            print(
                f"{number:2} of {len(recipes)}: {recipe.name} in {time.monotonic() - began:.0f} s", flush=True
            )
        trainer.executor.shutdown()


if __name__ == "__main__":
    main()
