"""Which hyperparameter mattered: SHAP values on a surrogate fitted to the trials."""

from dataclasses import dataclass

import pandas as pd

from retinabook.tuning.methods import BOUNDS


@dataclass(frozen=True, eq=False)
class Importance:
    """`fit` is the surrogate's R² on trials left out of its trees. Near zero, the values describe noise."""

    values: pd.DataFrame
    fit: float


def importance(trials: pd.DataFrame) -> Importance:
    """Fitness is measured from each fold's mean, since folds differ in difficulty."""
    import shap
    from sklearn.ensemble import RandomForestRegressor

    trials = trials.drop_duplicates(["fold", *BOUNDS]).reset_index(drop=True)
    settings = trials[list(BOUNDS)].astype(float)
    fitness = trials["validation_accuracy"] - trials.groupby("fold")["validation_accuracy"].transform("mean")
    forest = RandomForestRegressor(200, min_samples_leaf=2, oob_score=True, random_state=0).fit(
        settings, fitness
    )
    values = shap.TreeExplainer(forest).shap_values(settings)
    table = settings.assign(trial=trials.index + 1).melt("trial", var_name="parameter", value_name="setting")
    return Importance(table.assign(shap=values.T.ravel()), forest.oob_score_)
