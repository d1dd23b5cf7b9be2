"""Integer features of int16 windows: the values that the generated C computes, bit for bit.

A feature is a real number times 4,096. Skew and correlation are plain numbers; the others are log2 values.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edgesvm.dsp import layout
from edgesvm.dsp.arithmetic import ONE, Integers, log2
from edgesvm.dsp.signal import Signal
from edgesvm.dsp.spectrum import band_levels
from edgesvm.dsp.statistics import Centred, centre, envelope, relations, sensor_faults, statistics
from edgesvm.errors import DataError

_CHUNK_SAMPLES = 1 << 16  # of one channel; bounds the memory, and keeps the work in the cache
_TIERS = {"band": 1, "envelope_level": 2, "envelope_band": 2}


def feature_names(signal: Signal) -> list[str]:
    return [feature.name for feature in layout.features(signal)]


def feature_tiers(signal: Signal) -> NDArray[np.int64]:
    """The stage that each feature needs: 0 statistics and channel relations, 1 spectrum, 2 envelope."""
    return np.array([_TIERS.get(feature.kind, 0) for feature in layout.features(signal)], np.int64)


def fault_mask(signal: Signal, used: Sequence[int]) -> int:
    """The fault bits of the channels that the features in `used` read."""
    features = layout.features(signal)
    return sum(3 << 2 * channel for channel in {c for index in used for c in features[index].channels})


def extract(windows: NDArray[np.int16], signal: Signal) -> tuple[NDArray[np.int32], NDArray[np.uint32]]:
    """Features (n, d) and fault bits (n,) of windows shaped (n, window, channels).

    Bit 2c says that channel c is stuck, and bit 2c + 1 that it clips.
    """
    shape = (signal.window, len(signal.channels))
    if windows.dtype != np.int16 or windows.shape[1:] != shape:
        raise DataError(
            f"The windows are {windows.dtype} of shape {windows.shape}. "
            f"Give int16 counts of shape (n, {shape[0]}, {shape[1]})."
        )
    features = layout.features(signal)
    table = np.empty((len(windows), len(features)), np.int32)
    faults = np.empty(len(windows), np.uint32)
    step = _CHUNK_SAMPLES // signal.window
    for start in range(0, len(windows), step):
        rows = slice(start, start + step)
        channels = np.ascontiguousarray(windows[rows].T, np.int64)
        table[rows] = np.stack(_columns(channels, signal, features), axis=1)
        faults[rows] = sum(sensor_faults(samples) << 2 * c for c, samples in enumerate(channels))
    return table, faults


def _columns(channels: Integers, signal: Signal, features: list[layout.Feature]) -> list[Integers]:
    centred = [centre(samples) for samples in channels]
    columns = []
    for group in dict.fromkeys(feature.channels for feature in features):
        if len(group) == 1:
            own = [feature for feature in features if feature.channels == group]
            columns += _channel_columns(channels[group[0]], centred[group[0]], signal, own)
        else:
            related = relations(centred[group[0]], centred[group[1]])
            columns += [related[kind] for kind in layout.RELATIONS]
    return columns


def _channel_columns(
    samples: Integers, centred: Centred, signal: Signal, features: list[layout.Feature]
) -> list[Integers]:
    moments = statistics(centred)
    bands = band_levels(centred, [f.bins for f in features if f.kind == "band"])
    shift = layout.envelope_shift(signal)
    points, dropped = envelope(samples, shift)
    log_mean = log2(points.sum(axis=0)) - (len(points).bit_length() - 1) * ONE
    lines = band_levels(centre(points), [f.bins for f in features if f.kind == "envelope_band"])
    return [
        *(moments[kind] for kind in layout.STATISTICS),
        *(level - moments["rms"] for level in bands),
        log_mean + (dropped - shift) * ONE,
        *(level - log_mean for level in lines),
    ]
