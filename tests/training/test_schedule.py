import numpy as np
import pytest

from retinabook.models.backend import keras
from retinabook.recipe import Stage
from retinabook.training.schedule import Schedule


@pytest.mark.parametrize("seed", range(12))
def test_it_stops_and_slows_where_keras_does(seed):
    rng = np.random.default_rng(seed)
    losses = 1 / np.arange(1, 31) ** 0.3 + rng.normal(0, 0.05, 30)
    stage = Stage(
        epochs=30, learning_rate=1, patience=int(rng.integers(2, 7)), plateau_patience=int(rng.integers(1, 4))
    )
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile(keras.optimizers.SGD(1.0), "mse")
    model.stop_training = False
    stopping = keras.callbacks.EarlyStopping(patience=stage.patience, mode="min")
    plateau = keras.callbacks.ReduceLROnPlateau(factor=0.5, patience=stage.plateau_patience, mode="min")
    callbacks = keras.callbacks.CallbackList([stopping, plateau], model=model)
    callbacks.on_train_begin()
    schedule = Schedule(1)
    while not schedule.finished(stage):
        assert not model.stop_training
        callbacks.on_epoch_end(schedule.epoch, {"val_loss": losses[schedule.epoch]})
        schedule.update(stage, losses[schedule.epoch])
        assert schedule.learning_rate == float(model.optimizer.learning_rate.numpy())
    assert model.stop_training or schedule.epoch == 30
    assert schedule.best_epoch == stopping.best_epoch + 1
