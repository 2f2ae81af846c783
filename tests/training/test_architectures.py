"""Every network of the four papers builds, trains, saves and reloads with equal predictions."""

import numpy as np
import pytest

from retinabook.data.store import in_colour
from retinabook.models.backend import keras
from retinabook.models.catalogue import BACKBONES
from retinabook.models.network import build_network, cost, first_trained, last_cut_before, state
from retinabook.models.weights import RANDOM
from retinabook.workbook.recipes import load_recipe, recipe_folder
from retinabook.workbook.sizes import NETWORKS

# Random weights need no download. Each backbone trains from its last convolution, which keeps the graphs small.
OWN_HEADS = [path.stem for path in recipe_folder().glob("fine-tuned-*.yaml")]
OWN_HEADS += ["scratch-neonet", "scratch-lenet", "scratch-standard-cnn", "scratch-custom-cnn"]
RECIPES = {load_recipe(name).backbone: load_recipe(name) for name in OWN_HEADS}
for name in sorted(set(BACKBONES) - set(RECIPES)):
    RECIPES[name] = load_recipe("efficientnet-scaling" if "efficientnet-b" in name else "pso-transfer")


@pytest.mark.parametrize("name", RECIPES)
def test_it_trains_saves_and_reloads(name, new_trainer, phantom_split):
    stage = {"train": 0.01, "epochs": 1, "learning_rate": 1e-3}
    small = {
        "size": max(BACKBONES[name].min_size, 32),
        "batch_size": 16,
        "steps_per_epoch": 2,
        "stages": [stage],
    }
    runs = new_trainer().train(phantom_split, [RECIPES[name].replace(backbone=name, weights="none", **small)])
    model = runs.model()
    stored = phantom_split.dataset.images(small["size"], phantom_split.rows("test"))
    images = in_colour(stored)[:2].astype(np.float32)
    assert np.asarray(model(images)) == pytest.approx(runs.predictions().logits[:2], rel=1e-3, abs=1e-5)
    assert state(model)["logits/bias"].any()
    assert sum(
        w.numpy().size
        for layer in model.layers
        if not layer.name.startswith(("head_", "logits"))
        for w in layer.weights
    ) / 1e6 == pytest.approx(NETWORKS[name].millions, abs=0.006)


def test_b0_has_the_papers_size_and_is_cut_between_stages_four_and_five(tmp_path):
    recipe = load_recipe("efficientnet-scaling")
    network = build_network(recipe, 4, RANDOM)
    assert cost(network).parameters == 4_840_871
    assert cost(network).flops / 2e9 == pytest.approx(0.39, abs=0.01)  # Tan and Le's figure for B0.
    assert last_cut_before(network, first_trained(network, recipe.stages[1])) == "block4c_add"
    inside_a_block = recipe.stages[1].model_copy(update={"train": "block6c_se_reduce"})
    assert last_cut_before(network, first_trained(network, inside_a_block)) == "block6b_add"
    network.save(tmp_path / "b0.keras")
    assert state(keras.saving.load_model(tmp_path / "b0.keras")).keys() == state(network).keys()


def test_neonet_has_the_stated_size():
    assert cost(build_network(load_recipe("scratch-neonet"), 4, RANDOM)).parameters == 8_259_012
