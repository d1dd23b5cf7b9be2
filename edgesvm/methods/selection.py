"""Which features to read."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

_TREES = 40
_MOST_FEATURES_A_SPLIT = 48


def selection_importances(X: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """(features,) importances above 0, the largest 1.

    Each split sees many features, so one that only echoes a better one gets little credit.
    """
    forest = ExtraTreesClassifier(
        _TREES,
        max_features=min(X.shape[1], _MOST_FEATURES_A_SPLIT),
        min_samples_leaf=2,
        class_weight="balanced",
        random_state=seed,
    )
    importances = forest.fit(X, y).feature_importances_ + 1e-4 / X.shape[1]
    return importances / importances.max()
