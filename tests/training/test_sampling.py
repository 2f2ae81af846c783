import numpy as np
import pytest
from sklearn.utils.class_weight import compute_sample_weight

from retinabook.training.sampling import plan_epoch, sample_weights


@pytest.mark.parametrize("seed", range(10))
def test_an_epoch_shows_every_image_in_full_batches(head_recipe, seed):
    rng = np.random.default_rng(seed)
    labels, batch = rng.integers(3, size=rng.integers(3, 90)), int(rng.integers(2, 40))
    plan = plan_epoch(labels, head_recipe.replace(batch_size=batch, seed=seed), 3, 0, 0)
    assert plan.indices.shape == (-(-len(labels) // batch), batch)
    assert set(plan.indices.ravel()) == set(range(len(labels)))


def test_order_depends_on_seed_stage_and_epoch_alone(head_recipe):
    labels = np.arange(64) % 2
    orders = [
        plan_epoch(labels, head_recipe.replace(seed=seed), 2, stage, epoch).indices.tobytes()
        for seed, stage, epoch in [(1, 0, 0), (1, 0, 0), (2, 0, 0), (1, 1, 0), (1, 0, 1)]
    ]
    assert orders[0] == orders[1]
    assert len(set(orders)) == 4


def test_oversampling(head_recipe):
    labels = np.repeat([0, 1], [1600, 100])

    def shown(**changes):
        return np.bincount(
            labels[plan_epoch(labels, head_recipe.replace(**changes), 2, 0, 0).indices.ravel()]
        )

    assert shown(balance=1).tolist() == [1600, 1600]
    assert shown(balance=0.5).tolist() == shown(repeat_last_class=4).tolist() == [1600, 400]


def test_repeats_within_an_epoch_cycle_the_views(head_recipe):
    plan = plan_epoch(np.arange(8) % 2, head_recipe.replace(steps_per_epoch=3), 2, 0, 5)
    assert plan.laps[plan.indices == 0].tolist() == [5, 6, 7]


def test_class_weights_match_scikit_learn_and_the_scaling_paper(head_recipe):
    labels = np.repeat(range(4), [26218, 8118, 6206, 35973])
    weights = sample_weights(labels, head_recipe.replace(class_weights=True))
    assert weights == pytest.approx(compute_sample_weight("balanced", labels), rel=1e-6)
    assert [weights[labels == k][0] for k in range(4)] == pytest.approx([0.73, 2.36, 3.08, 0.53], abs=0.005)
