"""The rows that a conversion is fitted to and measured on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edgesvm.conversion.original import Original
from edgesvm.data.dataset import Dataset
from edgesvm.data.schema import FLOAT32_MAX, Schema, as_array, counted, listed
from edgesvm.data.tables import from_memory
from edgesvm.errors import DataError

_STRIDE = 0.2  # the deviation of a synthetic row's step, as a share of the way to another row


def rows_for(original: Original, X: Any, y: Any) -> Dataset:
    """Every column, in the original's order, and in float64, which is what the original computes in."""
    names, width = original.feature_names, len(original.front.low)
    if hasattr(X, "columns") and names is not None:
        if missing := [name for name in names if name not in X.columns]:
            raise DataError(
                f"X lacks {counted(len(missing), 'column')} that the model reads: {listed(missing)}."
            )
        X = X[names]
    elif hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns):
        names = list(X.columns)
    try:
        rows = as_array(X).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(f"X must hold only numbers, to be converted with: {error}.") from error
    if rows.ndim != 2 or rows.shape[1] != width or not len(rows):
        raise DataError(f"The model takes rows of {counted(width, 'feature')}, but X has shape {rows.shape}.")
    if y is not None and np.size(y) != len(rows):
        raise DataError(f"There are {len(rows):,} rows but {np.size(y):,} labels. Give one label a row.")
    return Dataset(rows, None if y is None else np.ravel(y), None, numeric_schema(rows, names))


def numeric_schema(X: np.ndarray, names: Sequence[str] | None) -> Schema:
    """An input for every column. The original takes no gaps, so none has a fill."""
    if len(bad := np.argwhere(~(np.abs(X) <= FLOAT32_MAX))):
        row, column = bad[0]
        name = repr(names[column]) if names else column + 1
        raise DataError(
            f"Row {row + 1:,} has a missing or infinite value in column {name}. "
            "Convert with complete rows, as the original needs."
        )
    return from_memory(X, feature_names=names).schema


def rows_near(X: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Synthetic rows, each a short step from one row toward or away from another, so correlations hold."""
    rng = np.random.default_rng(seed)
    homes, others = X[rng.integers(len(X), size=(2, count))]
    return homes + rng.normal(0, _STRIDE, (count, 1)) * (others - homes)
