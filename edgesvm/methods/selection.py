"""Which features to read."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

_TREES = 40
_MOST_FEATURES_A_SPLIT = 48


def selection_importances(X: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """(features,) importances above 0, the largest 1.

    Each split sees many features, so one that only echoes a better one gets little credit.
    """
    split_features = min(X.shape[1], _MOST_FEATURES_A_SPLIT)
    importances = tree_importances(
        X, y, seed, n_estimators=_TREES, max_features=split_features, min_samples_leaf=2
    )
    importances += 1e-4 / X.shape[1]
    return importances / importances.max()


def most_important(importances: np.ndarray, count: int | None) -> np.ndarray:
    """The places of the `count` largest, or of all, in ascending order."""
    return np.sort(np.argsort(-importances, kind="stable")[:count])


def tree_importances(X: np.ndarray, y: np.ndarray, seed: int, **settings: int) -> np.ndarray:
    """(features,) extra-trees importances, with classes counted alike; all 0 if no split gains."""
    forest = ExtraTreesClassifier(class_weight="balanced", random_state=seed, **settings).fit(X, y)
    with np.errstate(invalid="ignore"):
        return np.maximum(np.nan_to_num(forest.feature_importances_), 0)
