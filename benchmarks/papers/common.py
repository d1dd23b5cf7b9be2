"""Loading, timing and printing for the papers' experiments."""

import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler
from tabulate import tabulate

from benchmarks.datasets import SHARED

Table = tuple[np.ndarray, np.ndarray]
T = TypeVar("T")


def load(name: str, *labels: str) -> Table:
    """The complete rows of a paper's table, or of some of its classes. Categories become integers."""
    frame = pd.read_csv(SHARED / "papers" / f"{name}.csv", na_values="?", dtype={"label": str}).dropna()
    if labels:
        frame = frame[frame["label"].isin(labels)]
    y = frame.pop("label").to_numpy(str)
    for column in frame.select_dtypes(exclude="number"):
        frame[column] = pd.factorize(frame[column], sort=True)[0]
    X = frame.to_numpy(float)
    return X[:, np.ptp(X, axis=0) > 0], y


def standardised(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scaler = StandardScaler().fit(train)
    return scaler.transform(train), scaler.transform(test)


def timed(work: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    """The result, and the CPU seconds that it took."""
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def show(title: str, headers: Sequence[str], rows: Sequence[Sequence[Any]], digits: int = 1) -> None:
    print(f"\n{title}\n\n{tabulate(rows, headers, tablefmt='github', floatfmt=f'.{digits}f')}", flush=True)
