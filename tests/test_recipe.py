import pydantic
import pytest

from retinabook.workbook.recipes import load_recipe


def test_shorthands_reach_every_stage_and_hidden_layer():
    recipe = load_recipe("efficientnet-scaling")
    changed = recipe.replace(epochs=[3, 2], learning_rate=0.01, dropout=0.1, augmentation={"flip": False})
    assert [(stage.epochs, stage.learning_rate) for stage in changed.stages] == [(3, 0.01), (2, 0.01)]
    assert [layer.dropout for layer in changed.head.hidden] == [0.1, 0.1]
    assert (changed.augmentation.flip, changed.augmentation.rotation) == (False, 5)
    assert recipe.stages[0].epochs == 15


@pytest.mark.parametrize(
    "change",
    [
        {"bach_size": 8},
        {"batch_size": 1},
        {"views": 0},
        {"epochs": [1]},
        {"optimizer": "adam"},
        {"dropout": 1},
    ],
)
def test_a_wrong_change_is_refused(change):
    with pytest.raises(ValueError):
        load_recipe("efficientnet-scaling").replace(**change)


def test_a_recipe_is_frozen():
    with pytest.raises(pydantic.ValidationError):
        load_recipe("pso-transfer").seed = 1
