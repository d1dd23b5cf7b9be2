"""Which features to read."""

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeClassifier

_TREES = 40
_MOST_FEATURES_A_SPLIT = 48
_RIDGE = 1e-5


def selection_importances(X: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """(features,) importances above 0, the largest 1.

    Each split sees many features, so one that only echoes a better one gets little credit.
    """
    split_features = min(X.shape[1], _MOST_FEATURES_A_SPLIT)
    importances = tree_importances(X, y, seed, _TREES, max_features=split_features, min_samples_leaf=2)
    importances += 1e-4 / X.shape[1]
    return importances / importances.max()


def most_important(importances: np.ndarray, count: int | None) -> np.ndarray:
    """The places of the `count` largest, or of all, in ascending order."""
    return np.sort(np.argsort(-importances, kind="stable")[:count])


def least_replaceable(X: np.ndarray, projection: np.ndarray, count: int) -> np.ndarray:
    """The places, ascending, of `count` features from which `X @ projection` can best be rebuilt.

    Backward elimination: the feature goes whose loss moves the projected rows least, once the others have
    taken over all that they can predict of it. Trees would keep every one of a set of near copies.
    """
    covariance = np.cov(X, rowvar=False)
    inverse = np.linalg.inv(covariance + _RIDGE * (covariance.diagonal().mean() or 1) * np.eye(X.shape[1]))
    kept = np.arange(X.shape[1])
    while len(kept) > count:
        at = np.argmin((projection**2).sum(axis=1) / inverse.diagonal())
        shares, others = inverse[:, at] / inverse[at, at], np.arange(len(kept)) != at
        projection = (projection - np.outer(shares, projection[at]))[others]
        inverse, kept = (inverse - np.outer(shares, inverse[at]))[others][:, others], kept[others]
    return kept


def tree_importances(X: np.ndarray, y: np.ndarray, seed: int, trees: int, **settings: int) -> np.ndarray:
    """(features,) extra-trees importances, with classes counted alike; all 0 if no split gains.

    On a small table scikit-learn's forest spends most of its time cloning and checking, hence the loop.
    """
    rows, weights = np.asfortranarray(X, dtype=np.float32), 1 / np.bincount(y)[y]
    tree = ExtraTreeClassifier(random_state=np.random.RandomState(seed), **settings)
    with config_context(skip_parameter_validation=True), np.errstate(invalid="ignore"):
        each = [
            tree.fit(rows, y, weights, check_input=False).tree_.compute_feature_importances()
            for _ in range(trees)
        ]
    return np.maximum(np.nan_to_num(each), 0).mean(axis=0)
