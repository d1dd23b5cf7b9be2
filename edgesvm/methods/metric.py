"""How the spheres measure distance: a weight for each feature, and the typical size of a class."""

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.ensemble import ExtraTreesClassifier

from edgesvm.decision import row_blocks

_TREES = 100
# Splits of a handful of rows are mostly luck, and would lend importance to noise.
_LEAF_ROWS = 5
# A feature that tells no known classes apart may still be where a new fault shows.
_LEAST_WEIGHT = 0.01
_SPREAD_ROWS = 300


def squared_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """(len(A), len(B))."""
    distances = A @ (-2 * B.T)
    distances += (A**2).sum(axis=1)[:, None]
    distances += (B**2).sum(axis=1)
    return np.maximum(distances, 0, out=distances)


def distance_to_nearest(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(len(points),) the squared distance from each point to the nearest of `rows`."""
    blocks = row_blocks(len(points), len(rows))
    return np.concatenate([squared_distances(points[block], rows).min(axis=1) for block in blocks])


def importance_weights(X: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """(features,) extra-trees importances over the largest; all 1 when there is nothing to tell apart."""
    forest = ExtraTreesClassifier(
        _TREES, min_samples_leaf=_LEAF_ROWS, class_weight="balanced", random_state=seed
    )
    with np.errstate(invalid="ignore"):
        importances = forest.fit(X, y).feature_importances_
    if not importances.max() > 0:  # NaN when no split gains anything
        return np.ones(X.shape[1])
    return np.maximum(importances / importances.max(), _LEAST_WEIGHT)


def class_spread(X: np.ndarray, y: np.ndarray) -> float:
    """The mean over classes of the median squared distance between distinct rows. X is in random order.

    If no class has two distinct rows it is that of all the rows, and failing that 1.
    """
    for parts in ([X[y == label] for label in np.unique(y)], [X]):
        distances = (pdist(part[:_SPREAD_ROWS], "sqeuclidean") for part in parts)
        if medians := [np.median(each[each > 0]) for each in distances if each.any()]:
            return float(np.mean(medians))
    return 1.0
