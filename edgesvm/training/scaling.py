"""Scaling that outliers cannot distort, and the range beyond which a reading is wild."""

import numpy as np

from edgesvm.errors import DataError
from edgesvm.machine import Inputs

_BULK_QUANTILE = 0.1
_FENCE_WIDTHS = 3
_SPARSE_DEVIATION = 0.4  # of the usual departure
_HEADROOM = 1.5
_LEAST_REACH_IN_DEVIATIONS = 6


def fit_scaler(X: np.ndarray, y: np.ndarray) -> Inputs:
    """Standardises by the rows that are not outliers, clips the rest, and ignores constant columns.

    A column's bulk spans the middle of every class, so a rare fault that lies far out is not an outlier.
    """
    columns = np.flatnonzero(X.max(axis=0) > X.min(axis=0))
    if not len(columns):
        raise DataError(
            "Every feature has the same value in every training row, so there is nothing to learn."
        )
    values = X[:, columns].astype(np.float64)
    classes = [values[y == label] for label in np.unique(y)]
    low = np.min([np.quantile(rows, _BULK_QUANTILE, axis=0, method="higher") for rows in classes], axis=0)
    high = np.max([np.quantile(rows, 1 - _BULK_QUANTILE, axis=0, method="lower") for rows in classes], axis=0)
    excess = np.maximum(values - high, low - values)
    width = high - low
    for sparse in np.flatnonzero(width == 0):
        width[sparse] = np.quantile(excess[excess[:, sparse] > 0, sparse], 0.75, method="lower")
    inliers = excess <= _FENCE_WIDTHS * width

    mean, deviation = values.mean(axis=0, where=inliers), values.std(axis=0, where=inliers)
    # A column that mostly holds one value has a tiny deviation, by which its rare others would be blown up.
    departures = np.abs(values - np.median(values, axis=0))
    for sparse in np.flatnonzero(np.median(departures, axis=0) == 0):
        usual = np.median(departures[:, sparse][inliers[:, sparse] & (departures[:, sparse] > 0)])
        deviation[sparse] = max(deviation[sparse], _SPARSE_DEVIATION * usual)
    furthest = np.abs(values - mean).max(axis=0, where=inliers, initial=0)
    reach = np.maximum(
        furthest * np.where(inliers.all(axis=0), _HEADROOM, 1), _LEAST_REACH_IN_DEVIATIONS * deviation
    )
    return Inputs(X.shape[1], columns, mean, 1 / deviation, reach)


def usual_extent(deviations: np.ndarray, reach: np.ndarray, rate: float) -> np.ndarray:
    """How far from its centre each input is known to go: its reach, or more if training showed a heavy tail.

    The most extreme rows do not count, so that a glitch in the training data cannot excuse a wild reading.
    """
    sizes = np.sort(np.abs(deviations), axis=0)
    spared = max(1, int(len(sizes) * rate / (4 * len(reach))))
    return np.maximum(reach, _HEADROOM * sizes[max(len(sizes) - 1 - spared, 0)])
