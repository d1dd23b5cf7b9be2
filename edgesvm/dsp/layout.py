"""Which features a signal has, and in what order. Saved models index this list, so it must never change."""

import math
from dataclasses import dataclass
from itertools import pairwise

from edgesvm.dsp.signal import SLIP, Signal

STATISTICS = ("rms", "peak", "crest", "skew", "kurtosis")
RELATIONS = ("ratio", "correlation")
_HALF_OCTAVES = (0, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384)
_EVEN_BANDS = 32
_NARROWEST = 4  # bins; the main lobe of the Hann window


@dataclass(frozen=True)
class Feature:
    """`kind` is a statistic, a relation, "band", "envelope_level" or "envelope_band".

    A band holds the bins in range(*bins). Bin k spans k to k + 1 times rate / window.
    """

    name: str
    kind: str
    channels: tuple[int, ...]
    bins: tuple[int, int] = (0, 0)


def features(signal: Signal) -> list[Feature]:
    found = []
    for index, channel in enumerate(signal.channels):
        found += [Feature(f"{channel}_{kind}", kind, (index,)) for kind in STATISTICS]
        found += [Feature(f"{channel}_band_{label}", "band", (index,), b) for label, b in _bands(signal)]
        found += [Feature(f"{channel}_envelope_level", "envelope_level", (index,))]
        found += [
            Feature(f"{channel}_envelope_{label}", "envelope_band", (index,), bins)
            for label, bins in _envelope_bands(signal)
        ]
    # Each channel meets the next two, which covers any three axes or phases that stand together.
    for a, first in enumerate(signal.channels):
        for b, second in enumerate(signal.channels[a + 1 : a + 3], a + 1):
            found += [Feature(f"{kind}_{first}_{second}", kind, (a, b)) for kind in RELATIONS]
    return found


def envelope_shift(signal: Signal) -> int:
    """log2 of the samples that are summed into one point of the envelope."""
    if signal.window < 256:
        return 0
    if signal.bearing and signal.bearing.fault_lines()["inner"] * (1 + SLIP) > signal.rate / 16:
        return 0  # its second harmonic would not fit under a quarter of the rate
    return 2


def _labelled(signal: Signal, edges: list[int]) -> list[tuple[str, tuple[int, int]]]:
    step = signal.rate / signal.window
    digits = next((places for places in range(12) if step * 10**places >= 5), 12)
    return [(f"{a * step:.{digits}f}-{b * step:.{digits}f}Hz", (a, b)) for a, b in pairwise(edges)]


def _bands(signal: Signal) -> list[tuple[str, tuple[int, int]]]:
    """Half octaves at the low end, where the shaft's orders lie, and equal widths above."""
    bins = signal.window // 2
    width = max(bins // _EVEN_BANDS, _NARROWEST)
    low = [edge for edge in _HALF_OCTAVES if edge < 2 * width]
    return _labelled(signal, [*low, *range(2 * width, bins + 1, width)])


def _envelope_bands(signal: Signal) -> list[tuple[str, tuple[int, int]]]:
    bins = signal.window // 2 >> envelope_shift(signal)
    if signal.bearing is None:
        return _labelled(signal, [edge for edge in _HALF_OCTAVES if edge < bins])
    lines = signal.bearing.fault_lines()
    # A flaw on a rolling element strikes both races in one turn.
    strikes = {"outer": lines["outer"], "inner": lines["inner"], "element": 2 * lines["spin"]}
    rates = {"cage": lines["cage"], "shaft": signal.bearing.shaft_rpm / 60, **strikes}
    rates |= {f"{name}_2x": 2 * rate for name, rate in strikes.items()}
    bands = []
    for name, rate in rates.items():
        centre = rate * signal.window / signal.rate
        if 1 <= centre < bins:
            first, end = math.floor(centre * (1 - SLIP) - 0.5), math.ceil(centre * (1 + SLIP) + 0.5)
            bands.append((name, (first, min(end, bins))))
    return bands
