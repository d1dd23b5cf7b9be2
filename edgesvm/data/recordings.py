"""Recordings to a Dataset of integer signal features, a row for each window."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from edgesvm.data.cells import to_labels
from edgesvm.data.dataset import NORMAL, Dataset
from edgesvm.data.formats import Paths, as_paths
from edgesvm.data.grouping import group_codes, with_stretches
from edgesvm.data.health import ANOMALOUS, healthy_name, healthy_note, healthy_rows
from edgesvm.data.rates import Rate, check_rates, shared_rate
from edgesvm.data.samples import Recording, memory_recording, open_recording
from edgesvm.data.schema import Feature, Schema, counted, listed
from edgesvm.data.signal_choice import choose_signal
from edgesvm.data.sources import Source, find_sources, is_recordings
from edgesvm.data.tables import check_classes, one_per_row
from edgesvm.data.windows import cut_windows, to_counts
from edgesvm.dsp.features import extract, feature_names
from edgesvm.dsp.signal import UNKNOWN_RATE, Bearing, Signal
from edgesvm.errors import DataError

__all__ = ["from_signals", "is_recordings", "read_recordings", "read_training_recordings", "read_windows"]


def read_training_recordings(
    paths: Paths,
    *,
    window: int,
    rate: float | None = None,
    channels: Sequence[str] | None = None,
    counts_per_unit: float | None = None,
    bearing: Bearing | None = None,
    unlabelled: bool = False,
) -> Dataset:
    """Folders with a subfolder for each class, manifests, or files. `unlabelled` is for healthy-only data."""
    _check_window(window)
    sources, notes = find_sources(paths)
    _refuse_repeats(sources)
    recordings = [open_recording(source.path, window, len(channels or ())) for source in sources]
    labels = (
        _labels_by_folder(paths, sources, recordings) if unlabelled else _training_labels(sources, recordings)
    )
    signal, signal_notes = choose_signal(recordings, window, rate, channels, counts_per_unit, bearing)
    groups = [source.group for source in sources]
    return _for_training(recordings, labels, groups, signal, notes + signal_notes, one_class=unlabelled)


def from_signals(
    arrays: Sequence[Any],
    labels: Any,
    groups: Any = None,
    *,
    window: int,
    rate: float | None = None,
    channels: Sequence[str] | None = None,
    counts_per_unit: float | None = None,
    bearing: Bearing | None = None,
    one_class: bool = False,
) -> Dataset:
    """A recording in each array or frame, (samples,) or (samples, channels), with a label and group each."""
    _check_window(window)
    if len(arrays) == 0 or np.ndim(arrays[0]) == 0:
        raise DataError("Give a list of recordings, each an array of samples, even if there is only one.")
    recordings = [
        memory_recording(f"recording {n}", one, window, len(channels or ())) for n, one in enumerate(arrays)
    ]
    signal, notes = choose_signal(recordings, window, rate, channels, counts_per_unit, bearing)
    given = None if labels is None else one_per_row(labels, "labels", len(arrays)).to_pylist()
    keys = [None] * len(arrays) if groups is None else one_per_row(groups, "groups", len(arrays)).to_pylist()
    return _for_training(recordings, given, keys, signal, notes, one_class=one_class)


def read_recordings(
    paths: Paths, signal: Signal, classes: Any = (), *, rate: float | None = None, class_folders: bool = False
) -> Dataset:
    """Every window, for prediction. One that lacks a sample has NaN features, and so is unknown.

    With `class_folders`, a folder that is given labels those of its recordings that have no label.
    Where the model's `classes` are a monitor's, a column such as `anomaly` labels windows too.
    """
    sources, recordings, notes = _open_for_model(paths, signal, rate)
    labels, groups = [source.label for source in sources], [source.group for source in sources]
    if class_folders:
        own, labels = labels, _labels_by_folder(paths, sources, recordings)
        if named := sorted({new for old, new in zip(own, labels, strict=True) if new and not old}):
            notes.append(f"Recordings without a label take the name of their folder: {listed(named)}.")
    dataset = _extract(recordings, labels, groups, signal, notes, healthy_name(classes))
    if gaps := np.isnan(dataset.X[:, 0]).sum():
        return _noted(
            dataset, f"A sample is missing in {counted(gaps, 'window')}; the verdict there is unknown."
        )
    return dataset


def read_windows(paths: Paths, signal: Signal, limit: int, *, rate: float | None = None) -> np.ndarray:
    """int16 (n, window, channels): at most `limit` windows, spread evenly over the recordings."""
    recordings = _open_for_model(paths, signal, rate)[1]
    kept: list[np.ndarray] = []
    stride = 1
    for number, window in enumerate(_complete_windows(recordings, signal)):
        if number % stride == 0:
            kept.append(window.copy())
        if len(kept) > 4 * limit:  # thinning as they come needs neither a count beforehand nor room for all
            kept, stride = kept[::2], 2 * stride
    if not kept:
        raise _no_windows(recordings, signal)
    return np.stack(kept)[np.linspace(0, len(kept) - 1, min(limit, len(kept))).round().astype(int)]


def _complete_windows(recordings: Sequence[Recording], signal: Signal) -> Iterator[np.ndarray]:
    for recording in recordings:
        for block in cut_windows(recording, signal.window, signal.channels):
            counts, gap, _ = to_counts(block.samples, signal.counts_per_unit)
            yield from counts[~gap]


def _check_window(window: int) -> None:
    """Signal holds the rule; asking it first refuses a wrong window before any file is read."""
    Signal(window, UNKNOWN_RATE, ("x",), 1.0)


def _refuse_repeats(sources: Sequence[Source]) -> None:
    seen = set()
    for source in sources:
        if (path := source.path.resolve()) in seen:
            raise DataError(f"{source.path} is given twice, so it could be scored on itself. List it once.")
        seen.add(path)


def _training_labels(sources: Sequence[Source], recordings: Sequence[Recording]) -> list[str | None]:
    """The layout's label, else None for a file with a label column, else the name of the file's folder."""
    bare = [
        s for s, recording in zip(sources, recordings, strict=True) if not (s.label or recording.has_labels)
    ]
    folders = {source.path: source.path.absolute().parent.name for source in bare}
    if bare and (len(bare) < len(sources) or len(set(folders.values())) < 2):
        raise DataError(
            f"{bare[0].path} has no label. Put the recordings in a subfolder for each class, or list them "
            "in a manifest with the columns file and label. If all are healthy, use --one-class."
        )
    return [folders.get(source.path, source.label) for source in sources]


def _labels_by_folder(
    paths: Paths, sources: Sequence[Source], recordings: Sequence[Recording]
) -> list[str | None]:
    """The layout's label, else None for a file with a label column, else the given folder's name."""
    names = {path: path.resolve().name for path in as_paths(paths) if path.is_dir()}
    return [
        source.label or (None if recording.has_labels else names.get(source.path.parent))
        for source, recording in zip(sources, recordings, strict=True)
    ]


def _open_for_model(
    paths: Paths, signal: Signal, rate: float | None
) -> tuple[list[Source], list[Recording], list[str]]:
    sources, notes = find_sources(paths)
    recordings = [open_recording(source.path, signal.window, len(signal.channels)) for source in sources]
    rates = {recording.name: recording.rate for recording in recordings}
    if signal.rate == UNKNOWN_RATE:
        shared_rate({name: found for name, found in rates.items() if found}, rate)
        return sources, recordings, [*notes, "The model was trained without a rate, so times are in samples."]
    if rate is not None:
        check_rates({"By --rate, the data": Rate(rate)}, signal.rate, "the model was trained at")
    check_rates(rates, signal.rate, "the model was trained at")
    if rate is None and (silent := sum(found is None for found in rates.values())):
        notes.append(
            f"No rate is given in {counted(silent, 'recording')}; the model's {signal.rate:g} Hz is assumed."
        )
    return sources, recordings, notes


def _extract(
    recordings: Sequence[Recording],
    labels: Sequence[Any] | None,
    groups: Sequence[Any],
    signal: Signal,
    notes: list[str],
    normal: str | None,
) -> Dataset:
    """Features of every window. Where a recording's label is None, its own label column speaks.

    `normal` is a monitor's class. For one, a window that is marked otherwise than healthy is anomalous.
    """
    features, faults, starts, sizes = [], [], [], [0] * len(recordings)
    window_labels, marks = [], []
    saturated = 0
    for number, recording in enumerate(recordings):
        label = None if labels is None else labels[number]
        for block in cut_windows(recording, signal.window, signal.channels):
            counts, gap, beyond = to_counts(block.samples, signal.counts_per_unit)
            values, bits = extract(counts, signal)
            features.append(np.where(gap[:, None], np.float32(np.nan), values.astype(np.float32)))
            faults.append(bits * ~gap)
            starts.append(block.starts)
            own = np.full((len(counts), 2), None) if block.labels is None else block.labels
            window_labels += (
                list(own[:, 0]) if labels is not None and label is None else [label] * len(counts)
            )
            marks += list(own[:, 1])
            sizes[number] += len(counts)
            saturated += int(beyond.sum())
    if not features:
        raise _no_windows(recordings, signal)
    if short := [recording.name for recording, size in zip(recordings, sizes, strict=True) if size == 0]:
        notes.append(
            f"{counted(len(short), 'recording')} shorter than a window gave nothing: {listed(short, 3)}."
        )
    if saturated:
        notes.append(
            f"At {signal.counts_per_unit:g} counts per unit, {counted(saturated, 'window')} went beyond "
            "16 bits and saturated. Check the recordings' units against --counts-per-unit."
        )
    if normal is not None:
        window_labels = _with_anomalies(window_labels, marks, normal)
    y, labelled, label_notes = to_labels(pa.array(window_labels))
    codes, grouping = group_codes(groups)
    return Dataset(
        np.concatenate(features),
        y if labelled.any() else None,
        codes.repeat(sizes),
        Schema(tuple(Feature(name, name, whole=True) for name in feature_names(signal)), "label"),
        (*notes, *label_notes),
        {
            "file": np.repeat([one.name for one in recordings], sizes),
            "time": np.concatenate(starts) / signal.rate,
        },
        signal,
        np.concatenate(faults),
        grouping,
        labelled if labelled.any() and not labelled.all() else None,
    )


def _with_anomalies(labels: list[Any], marks: list[str | None], normal: str) -> list[Any]:
    marked = [at for at, mark in enumerate(marks) if mark is not None]
    # Unlike a row's, a window's empty mark is evidence: its samples differ.
    healthy = healthy_rows(np.array([marks[at] or ANOMALOUS for at in marked], str))
    if healthy is None:
        return labels
    labels = [normal if label is None else str(label) for label in labels]
    for at in np.array(marked)[~healthy]:
        labels[at] = ANOMALOUS
    return labels


def _as_monitor(dataset: Dataset) -> Dataset:
    """Every window is learned from, unless the labels say plainly which are healthy."""
    if dataset.y is None:
        return dataset
    if (healthy := healthy_rows(dataset.y)) is None:
        healthy = dataset.y.astype(str) != ANOMALOUS
    if healthy.any() and not healthy.all():
        dataset = _noted(dataset, healthy_note(healthy, dataset.y, "window", "its label")).take(healthy)
    assert dataset.y is not None
    names = np.unique(dataset.y if dataset.labelled is None else dataset.y[dataset.labelled])
    if len(names) > 1:
        note = f"Every recording counts as normal, though they are labelled {listed(names)}."
        dataset = _noted(dataset, note)
    return dataset.as_one_class(names)


def _for_training(
    recordings: Sequence[Recording],
    labels: Sequence[Any] | None,
    groups: Sequence[Any],
    signal: Signal,
    notes: list[str],
    *,
    one_class: bool = False,
) -> Dataset:
    dataset = _extract(recordings, labels, groups, signal, notes, NORMAL if one_class else None)
    dataset = _as_monitor(dataset) if one_class else dataset
    if not one_class and labels is not None and dataset.y is None:
        raise DataError("No window has a single label. Give each recording one, or use a shorter --window.")
    if dataset.labelled is not None:
        note = f"Dropped {counted((~dataset.labelled).sum(), 'window')} with no label, or with two."
        dataset = replace(_noted(dataset, note).take(dataset.labelled), labelled=None)
    if (gap := np.isnan(dataset.X[:, 0])).all():
        raise DataError("Every window has a missing sample. Use --channels to leave out a channel with gaps.")
    if gap.any():
        dataset = _noted(dataset, f"Dropped {counted(gap.sum(), 'window')} with a missing sample.").take(~gap)
    if dataset.y is not None:
        check_classes(dataset.y)
    return with_stretches(dataset)


def _noted(dataset: Dataset, note: str) -> Dataset:
    return replace(dataset, notes=(*dataset.notes, note))


def _no_windows(recordings: Sequence[Recording], signal: Signal) -> DataError:
    names = listed((recording.name for recording in recordings), 3)
    return DataError(
        f"No whole window of {signal.window} samples, without a pause, is in {names}. Give longer recordings."
    )
