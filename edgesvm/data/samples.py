"""One recording of any format, as named columns of samples that come a block at a time."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edgesvm.data.cells import to_numbers
from edgesvm.data.formats import read_sheet, reading
from edgesvm.data.health import marks_of
from edgesvm.data.rates import Clock, Rate, clock_of, rate_in_preamble
from edgesvm.data.roles import (
    A_TIMESTAMP,
    bookkeeping,
    is_alarm_name,
    is_annotation_name,
    is_condition_name,
    is_time_name,
    words,
)
from edgesvm.data.sheet import Sheet, build_sheet, memory_sheet, name_key
from edgesvm.data.sources import SHEET_SUFFIXES
from edgesvm.data.text import Block, DelimitedText, open_text
from edgesvm.errors import DataError

A_LABEL = "a label"
BLOCK_VALUES = 1 << 18
WIDE = 32  # more columns than this are the samples of a window, not channels
_RATE_VARIABLES = ("fs", "sr", "samplerate", "samplingrate", "samplingfrequency", "rate")


class Rows(NamedTuple):
    """Consecutive rows of a recording, with whichever of these the file has."""

    samples: np.ndarray  # float64 (rows, columns)
    labels: np.ndarray | None = None  # text (rows, 2): the label, and a mark such as `anomaly`
    times: np.ndarray | None = None


@dataclass(frozen=True)
class Recording:
    name: str
    columns: list[str]  # those that hold samples
    read: Callable[[Sequence[str]], Iterator[Rows]]  # given names of columns
    named: bool = False  # by the file, rather than ch1, ch2, ...
    rate: Rate | None = None
    left_out: dict[str, str] = field(default_factory=dict)  # column: reason
    has_labels: bool = False
    encoding: str | None = None  # of a WAV file: "integer" or "floating-point"
    clock: Clock | None = None


def channel_names(count: int) -> list[str]:
    return [f"ch{number}" for number in range(1, count + 1)]


def open_recording(path: Path, window: int, channels: int) -> Recording:
    """`window`, and the number of `channels` or 0, tell which way round an array lies."""
    suffix = path.suffix.lower()
    with reading(path):
        if suffix == ".wav":
            return _open_wav(path)
        if suffix == ".npy":
            # Mapped afresh for each block, so that pages already read do not stay in memory.
            return array_recording(
                str(path), lambda: np.load(path, "r", allow_pickle=False), window, channels
            )
        if suffix == ".mat":
            recording = _open_mat(path, window, channels)
            return replace(recording, read=lambda names: _open_mat(path, window, channels).read(names))
        if suffix in SHEET_SUFFIXES:
            return sheet_recording(read_sheet(path), lambda: iter([read_sheet(path)]))
        return _open_text(path)


def _open_wav(path: Path) -> Recording:
    import soundfile

    info = soundfile.info(path)
    names = channel_names(info.channels)
    floating = info.subtype in ("FLOAT", "DOUBLE")
    scale = 1 if floating else 1 << 15  # integer samples of any width come out as 16-bit counts

    def read(wanted: Sequence[str]) -> Iterator[Rows]:
        with reading(path):
            for block in soundfile.blocks(path, BLOCK_VALUES // len(names), always_2d=True):
                yield Rows(block[:, [names.index(name) for name in wanted]] * scale)

    encoding = "floating-point" if floating else "integer"
    return Recording(str(path), names, read, rate=Rate(info.samplerate), encoding=encoding)


def array_recording(name: str, load: Callable[[], np.ndarray], window: int, channels: int) -> Recording:
    """From an array of samples, samples by channels or the reverse, or windows."""
    array = load()
    if array.dtype.kind not in "fiu" or not 1 <= array.ndim <= 3 or array.size == 0:
        raise DataError(
            f"{name} holds {array.dtype} of shape {array.shape}. Give real numbers, samples by channels."
        )
    shape = array.shape
    if len(shape) == 3 and (shape[1] % window or shape[2] > WIDE):
        raise DataError(f"{name} has shape {shape}. Windows must have the shape (count, {window}, channels).")
    across = len(shape) == 2 and shape[0] <= WIDE < shape[1] and shape[1] != window * max(channels, 1)
    width = 1 if len(shape) == 1 else shape[0] if across else shape[-1]
    names = channel_names(width)
    step = max(1, BLOCK_VALUES * shape[across] // array.size)

    def read(wanted: Sequence[str]) -> Iterator[Rows]:
        picked = [int(column.removeprefix("ch")) - 1 for column in wanted]
        for start in range(0, shape[across], step):
            block = (load().T if across else load())[start : start + step]
            block = np.asarray(block, float).reshape(-1, width)
            yield Rows(block[:, picked], times=block[:, 0])

    if len(shape) == 2 and 1 < width <= WIDE:
        head = memory_sheet(next(read(names[:1])).samples)
        if reason := bookkeeping("f1", head.numbers("f1"), named=False):
            clock = clock_of(head, "f1")
            rate = clock.rate if clock else None
            return Recording(name, names[1:], read, rate=rate, left_out={"ch1": reason}, clock=clock)
    return Recording(name, names, read)


def _open_mat(path: Path, window: int, channels: int) -> Recording:
    from scipy.io import loadmat

    with path.open("rb") as stream:
        variables = dict(_numeric_variables(loadmat(stream, simplify_cells=True)))
    scalars = {name_key(name): float(value) for name, value in variables.items() if value.ndim == 0}
    stated = next((Rate(scalars[name]) for name in _RATE_VARIABLES if scalars.get(name, 0) > 0), None)
    longest = max((max(value.shape) for value in variables.values() if value.ndim), default=0)
    signals = {name: value for name, value in variables.items() if longest in value.shape}
    matrices = [value for value in signals.values() if value.ndim > 1]
    if not signals or len(matrices) > 1:
        raise DataError(f"{path} has no one signal. Save a vector for each channel, or a single matrix.")
    if matrices:
        recording = array_recording(str(path), lambda: matrices[0], window, channels)
        return replace(recording, rate=stated or recording.rate)
    # The Case Western files put their own number in each name: X105_DE_time.
    names = [re.sub(r"^X\d+_", "", name) for name in signals]
    sheet = build_sheet(
        str(path), names if len(set(names)) == len(names) else list(signals), [*signals.values()]
    )
    return sheet_recording(sheet, lambda: iter([sheet]), stated)


def _numeric_variables(variables: dict[str, Any]) -> Iterator[tuple[str, np.ndarray]]:
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _numeric_variables(value)
        elif isinstance(value, np.ndarray | int | float) and np.asarray(value).dtype.kind in "fiu":
            yield name, np.asarray(value)


def _open_text(path: Path) -> Recording:
    with open_text(path, whole=False) as stream:
        text = DelimitedText(str(path), stream)
        columns, lines, _ = next(text.blocks())
    layout = text.layout
    head = build_sheet(str(path), layout.names, columns, lines=lines, decimal=layout.decimal)
    positions = dict(zip(head.columns, head.positions, strict=True))
    outline = replace(head, columns={}, lines=None)

    def as_sheet(block: Block) -> Sheet:
        return replace(
            outline, columns={name: block.columns[at] for name, at in positions.items()}, lines=block.lines
        )

    def sheets() -> Iterator[Sheet]:
        with reading(path), open_text(path, whole=False) as stream:
            yield from map(as_sheet, DelimitedText(str(path), stream).blocks())

    return sheet_recording(head, sheets, rate_in_preamble(text.preamble))


def memory_recording(name: str, samples: Any, window: int, channels: int) -> Recording:
    if hasattr(samples, "columns"):
        sheet = replace(memory_sheet(samples), source=name)
        return sheet_recording(sheet, lambda: iter([sheet]))
    array = np.asarray(samples)
    return array_recording(name, lambda: array, window, channels)


def sheet_recording(
    head: Sheet, sheets: Callable[[], Iterator[Sheet]], stated: Rate | None = None
) -> Recording:
    """`head` is the start of the recording, and `sheets` gives all of it."""
    roles = {name: _not_a_channel(head, name) for name in head.columns}
    shown = list(head.columns) if head.has_header else channel_names(len(head.columns))
    own_names = dict(zip(shown, head.columns, strict=True))
    label = head.named_label()
    mark = max(filter(is_condition_name, head.columns), key=is_alarm_name, default=None)
    times = [name for name, role in roles.items() if role and "timestamp" in role]
    if len(head.columns) - len(times) > WIDE:
        times = []  # they tell when each window was taken, not each sample
    clocks = [clock for name in times if (clock := clock_of(head, name))]
    clock = clocks[0] if clocks else None

    def read(wanted: Sequence[str]) -> Iterator[Rows]:
        for sheet in sheets():
            samples = np.stack([sheet.numbers(own_names[name]) for name in wanted], axis=1)
            yield Rows(samples, _row_labels(sheet, label, mark), clock.times(sheet) if clock else None)

    return Recording(
        head.source,
        [name for name in shown if roles[own_names[name]] is None],
        read,
        named=head.has_header,
        rate=stated or next((one.rate for one in clocks if one.rate), None),
        left_out={name: role for name in shown if (role := roles[own_names[name]])},
        has_labels=label is not None,
        clock=clock,
    )


def _row_labels(sheet: Sheet, *names: str | None) -> np.ndarray | None:
    if not any(names):
        return None
    absent = np.full(len(sheet), None)
    return np.column_stack([marks_of(name, sheet.columns[name]) if name else absent for name in names])


def _not_a_channel(head: Sheet, name: str) -> str | None:
    if is_annotation_name(name):
        return A_LABEL
    values, text = to_numbers(head.columns[name], head.decimal)
    if len(head.columns) > 1 and is_time_name(name) and words(name) != "t":
        return A_TIMESTAMP
    if len(text) > np.isfinite(values).sum():
        return A_TIMESTAMP if ":" in head.columns[name][text[0]].as_py() else "text"
    if np.isnan(values).all():
        return "empty"
    if len(head.columns) == 1 or (len(head.columns) > WIDE and name != next(iter(head.columns))):
        return None
    return bookkeeping(name, values, named=head.has_header)
