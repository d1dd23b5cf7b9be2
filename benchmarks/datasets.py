"""The public tables that the benchmarks use. They are not part of the repository."""

from pathlib import Path

import numpy as np

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
TABLES = ("sensorless", "satimage", "pendigits")


def load_table(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """X_train, y_train, X_test, y_test; features are float64 and labels integers."""
    train, test = (
        np.loadtxt(SHARED / "tables" / f"{name}-{part}.csv", delimiter=",", skiprows=1)
        for part in ("train", "test")
    )
    return train[:, :-1], train[:, -1].astype(int), test[:, :-1], test[:, -1].astype(int)
