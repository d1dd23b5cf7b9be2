"""Settling the rate, channels and scale of a model from its training recordings and the user's options."""

from collections.abc import Sequence
from dataclasses import replace

from edgesvm.data.rates import shared_rate
from edgesvm.data.samples import Recording
from edgesvm.data.schema import listed
from edgesvm.data.windows import INT16, given_channels, measure, own_channels
from edgesvm.dsp.signal import UNKNOWN_RATE, Bearing, Signal
from edgesvm.errors import DataError

FAINT_COUNTS = 16


def choose_signal(
    recordings: Sequence[Recording],
    window: int,
    rate: float | None,
    channels: Sequence[str] | None,
    counts_per_unit: float | None,
    bearing: Bearing | None,
) -> tuple[Signal, list[str]]:
    """The Signal that all the recordings share, and notes on what was chosen."""
    _refuse_mixed_encodings(recordings)
    if rate is not None:
        Signal(window, rate, ("x",), 1.0)  # refuses an impossible rate before files are blamed for it
    hertz, notes = shared_rate({recording.name: recording.rate for recording in recordings}, rate)
    if bearing is not None and hertz == UNKNOWN_RATE:
        raise DataError(
            "Bearing fault lines need the sampling rate, which the recordings do not give. Use --rate."
        )
    if channels:
        names = given_channels(recordings[0], channels)
    else:
        names = _common_channels(recordings, window)
        notes += [f"Left out {name!r}: {reason}." for name, reason in recordings[0].left_out.items()]
    signal = Signal(window, hertz, tuple(names), 1.0 if counts_per_unit is None else counts_per_unit, bearing)
    if channels and counts_per_unit is not None:
        return signal, notes

    extent = measure(recordings, window, names)
    moving = extent.swing > 0
    if not channels and moving.any() and not moving.all():  # such as a class number in a column with no name
        still = [name for name, moves in zip(names, moving, strict=True) if not moves]
        notes.append(f"Left out {listed(still)}: constant within every recording.")
        names = [name for name in names if name not in still]
        extent = measure(recordings, window, names)
    scale = extent.scale() if counts_per_unit is None else counts_per_unit
    if counts_per_unit is None and not extent.counts:
        notes.append(
            f"Samples are scaled by {scale:.10g} counts per unit, so 16 bits span ±{INT16.max / scale:.3g} "
            f"for a training peak of {extent.peak.max():.3g}. The device must use the same scale; "
            "--counts-per-unit sets your sensor's."
        )
    faint = [
        name for name, swing in zip(names, extent.swing, strict=True) if 0 < swing * scale < FAINT_COUNTS
    ]
    if faint and not extent.counts:
        notes.append(
            f"At this scale {listed(faint)} moves by under {FAINT_COUNTS} counts. Save it in a smaller unit."
        )
    return replace(signal, channels=tuple(names), counts_per_unit=scale), notes


def _common_channels(recordings: Sequence[Recording], window: int) -> list[str]:
    first = own_channels(recordings[0], window)
    for recording in recordings:
        if len(own := own_channels(recording, window)) != len(first):
            raise DataError(
                f"{recordings[0].name} has the channels {listed(first)}, but {recording.name} has "
                f"{listed(own)}. Choose some that all the recordings have with --channels."
            )
    return first


def _refuse_mixed_encodings(recordings: Sequence[Recording]) -> None:
    examples = {recording.encoding: recording.name for recording in recordings if recording.encoding}
    if len(examples) > 1:
        both = " and ".join(f"{name} holds {encoding} samples" for encoding, name in examples.items())
        raise DataError(f"{both}, so their scales cannot be compared. Save all the WAV files one way.")
