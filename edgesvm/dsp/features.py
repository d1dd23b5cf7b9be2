"""Integer features of int16 windows."""

import numpy as np
from numpy.typing import NDArray

from edgesvm.dsp.signal import Signal


def feature_names(signal: Signal) -> list[str]:
    return [f"{channel}_{name}" for channel in signal.channels for name in ("peak", "step")]


def extract(windows: NDArray[np.int16], signal: Signal) -> tuple[NDArray[np.int32], NDArray[np.uint32]]:
    """Features (n, d) and fault bits (n,) of windows shaped (n, window, channels)."""
    wide = windows.astype(np.int32)
    span = np.ptp(wide, axis=1)
    step = np.abs(np.diff(wide, axis=1)).sum(axis=1) // signal.window
    table = np.stack([span, step], axis=2).reshape(len(windows), 2 * len(signal.channels))
    faults = ((span == 0) << 2 * np.arange(len(signal.channels))).sum(axis=1)
    return table.astype(np.int32), faults.astype(np.uint32)
