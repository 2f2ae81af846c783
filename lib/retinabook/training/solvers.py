"""Last layers that are solved in one go. Each gives a Dense layer's kernel and bias."""

import numpy as np

from retinabook.recipe import Head

Dense = tuple[np.ndarray, np.ndarray]
RIDGE_PENALTIES = np.logspace(0, 5, 21)


def solve(head: Head, views: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_classes: int) -> Dense:
    """`views` is (views, images, features). Features are standardised, and that is folded into the weights."""
    mean, spread = views.mean(axis=(0, 1)), views.std(axis=(0, 1))
    spread += 0.01 * np.median(spread) + 1e-6  # A channel that is dead here must not explode on other scans.
    standard = (views - mean) / spread
    if head.solver == "ordinal":
        kernel, bias = _ordinal(standard.mean(axis=0), labels, weights, n_classes)
    else:
        rows, repeats = standard.reshape(-1, views.shape[2]), len(views)
        kernel, bias = _logistic(
            rows, np.tile(labels, repeats), np.tile(weights, repeats) / repeats, head.penalty, n_classes
        )
    kernel = kernel / spread[:, None]
    return kernel.astype(np.float32), (bias - mean @ kernel).astype(np.float32)


def _logistic(
    features: np.ndarray, labels: np.ndarray, weights: np.ndarray, penalty: float, n_classes: int
) -> Dense:
    from sklearn.linear_model import LogisticRegression

    fitted = LogisticRegression(C=1 / penalty, max_iter=1000).fit(features, labels, sample_weight=weights)
    slopes, intercepts = fitted.coef_.T, fitted.intercept_
    if len(fitted.classes_) == 2:
        slopes, intercepts = slopes * [-0.5, 0.5], intercepts * np.array([-0.5, 0.5])
    # A class with no training image is never answered.
    kernel, bias = np.zeros((features.shape[1], n_classes)), np.full(n_classes, -1e4)
    kernel[:, fitted.classes_], bias[fitted.classes_] = slopes, intercepts
    return kernel, bias


def _ordinal(features: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_classes: int) -> Dense:
    """Ridge regression on the grade gives one severity; its leave-one-out values then place the grades along it."""
    from sklearn.linear_model import RidgeCV

    ridge = RidgeCV(RIDGE_PENALTIES, scoring="neg_mean_squared_error", store_cv_results=True).fit(
        features, labels
    )
    severity = ridge.cv_results_[:, np.abs(RIDGE_PENALTIES - ridge.alpha_).argmin()]
    slopes, bias = _logistic(severity[:, None], labels, weights, 0.01, n_classes)
    return ridge.coef_[:, None] * slopes, bias + ridge.intercept_ * slopes[0]
