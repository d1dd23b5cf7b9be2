"""A recording's chosen channels, cut into windows and scaled to the counts that the header takes."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from edgesvm.data.rates import Clock
from edgesvm.data.samples import A_LABEL, BLOCK_VALUES, WIDE, Recording, Rows, channel_names
from edgesvm.data.schema import counted, listed
from edgesvm.data.sheet import name_key
from edgesvm.errors import DataError

INT16 = np.iinfo(np.int16)
HEADROOM = 2  # later signals may be at least this many times the training peak
_PAUSE = 0.25  # of a window; a shorter delay is as likely in the stamps as in the samples


@dataclass(frozen=True)
class Windows:
    samples: np.ndarray  # float64 (n, window, channels), in the file's units
    starts: np.ndarray  # each window's first sample, counted from the recording's as if it never paused
    labels: np.ndarray | None  # (n, 2), as in Rows; "" where a window spans two


def own_channels(recording: Recording, window: int) -> list[str]:
    """The channels of a recording when the user names none."""
    width = len(recording.columns)
    if width == 0:
        raise DataError(f"{recording.name} has no column of samples, only {listed(recording.left_out)}.")
    if width > WIDE and width != window:
        raise DataError(
            f"{recording.name} has {width:,} values a line, so each line is taken as a window. "
            f"For one channel, give --window {width}, or --channels x with a shorter window. "
            "If channels alternate along the line, name them, as in --channels x,y,z."
        )
    return recording.columns if width <= WIDE else channel_names(1)


def given_channels(recording: Recording, wanted: Sequence[str]) -> list[str]:
    """The names that the model keeps for --channels, which may give columns by their number from 1."""
    names = []
    for name in map(str.strip, map(str, wanted)):
        if name.isdecimal() and name not in recording.columns:
            if recording.named:
                raise DataError(
                    f"{recording.name} names its columns. Give --channels some of "
                    f"{listed(recording.columns)}."
                )
            name = f"ch{name}"
        names.append(name)
    return names


def pick_columns(recording: Recording, channels: Sequence[str]) -> list[str]:
    """The recording's columns for these channels: by name, or by position where one side has no names."""
    if len(recording.columns) > WIDE:
        return recording.columns
    labels = [name for name, reason in recording.left_out.items() if reason == A_LABEL]
    by_key = {name_key(name): name for name in [*labels, *recording.columns]}  # asked for, it is a channel
    picked = {name: name if name in recording.columns else by_key.get(name_key(name)) for name in channels}
    missing = [name for name, column in picked.items() if column is None]
    if not missing:
        return [column for column in picked.values() if column]
    anonymous = not recording.named or all(re.fullmatch(r"ch\d+", name) for name in channels)
    if anonymous and len(channels) == len(recording.columns):
        return recording.columns
    reasons = "".join(
        f" {name!r} is {recording.left_out[name]}." for name in missing if name in recording.left_out
    )
    raise DataError(
        f"{recording.name} has no channel {listed(missing)}; it has {listed(recording.columns) or 'none'}."
        f"{reasons} Every recording needs the model's channels, which --channels chooses in training."
    )


def cut_windows(recording: Recording, window: int, channels: Sequence[str]) -> Iterator[Windows]:
    """Windows that do not overlap, in blocks of bounded size. What is left at a pause or the end is lost."""
    blocks = recording.read(pick_columns(recording, channels))
    cut = _along_lines if len(recording.columns) > WIDE else _down_columns
    step = max(1, BLOCK_VALUES // (window * len(channels)))
    for block in cut(recording, blocks, window, len(channels)):
        for start in range(0, len(block.starts), step):
            part = slice(start, start + step)
            yield Windows(
                block.samples[part], block.starts[part], None if block.labels is None else block.labels[part]
            )


def _cut_at_pauses(blocks: Iterator[Rows], clock: Clock | None, window: int) -> Iterator[tuple[Rows, float]]:
    """Rows without a pause among them, and the samples that a pause before them lost."""
    last = np.nan
    for block in blocks:
        lost = np.zeros(len(block.samples))
        if clock and block.times is not None and len(stamped := np.flatnonzero(np.isfinite(block.times))):
            lost[stamped] = clock.lost(np.diff(block.times[stamped], prepend=last))
            lost[np.abs(lost) < _PAUSE * window] = 0
            last = block.times[stamped[-1]]
        for start, stop in pairwise(sorted({0, *np.flatnonzero(lost), len(lost)})):
            labels = None if block.labels is None else block.labels[start:stop]
            yield Rows(block.samples[start:stop], labels), lost[start]


def _down_columns(
    recording: Recording, blocks: Iterator[Rows], window: int, channels: int
) -> Iterator[Windows]:
    rest, rest_labels, done = np.empty((0, channels)), np.empty((0, 2), object), 0.0
    clock = (
        recording.clock if recording.clock and recording.clock.shows_pauses(window, recording.rate) else None
    )
    for (samples, row_labels, _), lost in _cut_at_pauses(blocks, clock, window):
        if lost:
            rest, rest_labels, done = rest[:0], rest_labels[:0], done + len(rest) + max(lost, 0)
        samples = np.concatenate([rest, samples])
        whole = len(samples) - len(samples) % window
        rest, labels = samples[whole:], None
        if row_labels is not None:
            row_labels = np.concatenate([rest_labels, row_labels])
            rest_labels, spans = row_labels[whole:], row_labels[:whole].reshape(-1, window, 2)
            labels = np.where((spans == spans[:, :1]).all(axis=1), spans[:, 0], "")
        yield Windows(
            samples[:whole].reshape(-1, window, channels), done + np.arange(0, whole, window), labels
        )
        done += whole


def _along_lines(
    recording: Recording, blocks: Iterator[Rows], window: int, channels: int
) -> Iterator[Windows]:
    """Lines were captured apart, so no window runs from one into the next."""
    length, spare = divmod(len(recording.columns), channels)
    if spare or length < window:
        raise DataError(
            f"{recording.name} has {len(recording.columns):,} values a line, which do not make a window of "
            f"{window} samples for {counted(channels, 'channel')}. Check --window and --channels."
        )
    offsets, done = np.arange(0, length - window + 1, window), 0
    for lines, labels, _ in blocks:
        samples = lines[:, : len(offsets) * window * channels].reshape(-1, window, channels)
        starts = (np.arange(done, done + len(lines))[:, None] * length + offsets).ravel()
        yield Windows(samples, starts, None if labels is None else labels.repeat(len(offsets), axis=0))
        done += len(lines)


@dataclass(frozen=True)
class Extent:
    """What a first pass over the training recordings shows, for each channel."""

    peak: np.ndarray
    swing: np.ndarray  # the widest range within one recording
    counts: bool  # every sample is an integer that fits int16

    def scale(self) -> float:
        """Counts per unit: 1 for counts, else the largest power of two that leaves the headroom."""
        if self.counts:
            return 1.0
        return 2.0 ** math.floor(math.log2(INT16.max / HEADROOM) - math.log2(self.peak.max()))


def measure(recordings: Sequence[Recording], window: int, channels: Sequence[str]) -> Extent:
    peak, swing, counts = np.zeros(len(channels)), np.zeros(len(channels)), True
    for recording in recordings:
        low, high = np.full(len(channels), np.inf), np.full(len(channels), -np.inf)
        for block in cut_windows(recording, window, channels):
            samples = block.samples[np.isfinite(block.samples).all(axis=(1, 2))]
            if len(samples):
                low = np.minimum(low, samples.min(axis=0).min(axis=0))
                high = np.maximum(high, samples.max(axis=0).max(axis=0))
                counts = counts and bool((samples == np.rint(samples).clip(INT16.min, INT16.max)).all())
        peak, swing = np.maximum(peak, np.maximum(-low, high)), np.maximum(swing, high - low)
    return Extent(peak, swing, counts)


def to_counts(samples: np.ndarray, counts_per_unit: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """int16 windows; which have a missing sample; and which had samples beyond int16, now saturated."""
    gap = ~np.isfinite(samples).all(axis=(1, 2))
    with np.errstate(over="ignore"):
        scaled = np.rint(samples * counts_per_unit)
    scaled[gap] = 0
    limited = scaled.clip(INT16.min, INT16.max)
    return limited.astype(np.int16, order="C"), gap, (limited != scaled).any(axis=(1, 2))
