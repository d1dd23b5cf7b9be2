"""The sampling rate: what a file says of it, and the one rate that a set of recordings shares."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from edgesvm.data.cells import to_numbers
from edgesvm.data.roles import time_unit
from edgesvm.data.schema import counted
from edgesvm.data.sheet import Sheet
from edgesvm.dsp.signal import UNKNOWN_RATE
from edgesvm.errors import DataError

JITTER = 0.02  # rates this close are one rate
_DAY = 86_400
_STATED = re.compile(
    r"\W*(?:(?:sampl(?:e|ing)[ _]?(?:rate|frequency)|fs|odr)"
    r"\s*(?:[\[(](?P<unit>k?hz)[\])])?|(?P<step>delta_x))"
    r"[\s,;:=]+(?P<value>\d+(?:[.,]\d+)?(?:e[+-]?\d+)?)[\s,;]*(?P<suffix>khz)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Rate:
    hertz: float
    unit_assumed: bool = False  # it comes from a time column that names no unit

    def allows(self, hertz: float) -> bool:
        factors = (1e-3, 1, 1e3, 1e6) if self.unit_assumed else (1,)
        return any(abs(self.hertz * factor - hertz) <= JITTER * hertz for factor in factors)


def rate_in_preamble(lines: Sequence[str]) -> Rate | None:
    """From a line above the data such as `;SampleRate, 64,Hz`, or LabVIEW's `Delta_X`."""
    for found in filter(None, map(_STATED.match, lines)):
        kilo = "k" in (found["unit"] or found["suffix"] or "").lower()
        if value := float(found["value"].replace(",", ".")) * (1000 if kilo else 1):
            return Rate(1 / value if found["step"] else value)
    return None


@dataclass(frozen=True)
class Clock:
    """A column of times, as the start of a recording shows it."""

    column: str
    of_day: bool  # text such as 10:14:33
    step: float  # from one sample to the next, in the column's unit
    longest: float  # a stamp that moves further than this shows a pause
    run: float  # the usual number of samples between two pauses
    rate: Rate | None

    def shows_pauses(self, window: int, stated: Rate | None) -> bool:
        """Not where a host stamped samples as they arrived, a packet at a time."""
        return self.run >= window and (stated is None or self.rate is None or self.rate.allows(stated.hertz))

    def times(self, sheet: Sheet) -> np.ndarray:
        column = sheet.columns[self.column]
        return _seconds_of_day(column) if self.of_day else to_numbers(column, sheet.decimal)[0]

    def lost(self, spans: np.ndarray) -> np.ndarray:
        """The samples that would have filled each span between stamps; negative where time went back."""
        spans = (spans + self.longest) % _DAY - self.longest if self.of_day else spans
        return np.where(np.abs(spans) > self.longest, np.rint(spans / self.step) - 1, 0)


def clock_of(sheet: Sheet, name: str) -> Clock | None:
    times, words = to_numbers(sheet.columns[name], sheet.decimal)
    unit = time_unit(name)
    if of_day := bool(len(words) > np.isfinite(times).sum()):
        times, unit = _seconds_of_day(sheet.columns[name]), 1.0
    # Coarse stamps repeat, so time is measured from one change to the next. Pauses are left out.
    rows = np.flatnonzero(np.isfinite(times))
    changes = rows[1:][np.diff(times[rows]) != 0]
    spans, samples = np.diff(times[changes]), np.diff(changes)
    if not (spans > 0).any():
        return None
    longest = 3 * float(np.median(spans[spans > 0]))
    steady = (spans > 0) & (spans <= longest)
    step = float(spans[steady].sum() / samples[steady].sum())
    unit = unit or next((1 / per for per in (1, 1e3, 1e6, 1e9) if 1e9 <= times[rows[0]] / per < 4e9), None)
    runs = np.diff(changes[1:][~steady])
    return Clock(
        name,
        of_day,
        step,
        longest,
        float(np.median(runs)) if len(runs) > 2 else np.inf,
        _rate_of_step(step, unit),
    )


def _rate_of_step(step: float, unit: float | None) -> Rate | None:
    if unit is not None:
        return Rate(1 / (step * unit))
    if step == 1:
        return None  # as likely a count of samples as of milliseconds
    return Rate(1 / step if step < 1 else 1000 / step, unit_assumed=True)


def _seconds_of_day(column: pa.Array) -> np.ndarray:
    """From the time of day in each cell; the date, whose order is ambiguous, is not needed."""
    found = pc.extract_regex(column.cast(pa.string()), r"(?P<h>\d\d?):(?P<m>\d\d):(?P<s>\d\d(?:[.,]\d+)?)")
    parts = [to_numbers(pc.replace_substring(part, ",", "."), ".")[0] for part in found.flatten()]
    return np.column_stack(parts) @ [3600, 60, 1]


def shared_rate(found: Mapping[str, Rate | None], given: float | None) -> tuple[float, list[str]]:
    """The rate for training, from each recording's own and --rate, and notes."""
    if given is not None:
        check_rates(found, given, "--rate says")
        return given, []
    known = {name: rate for name, rate in found.items() if rate is not None}
    if not known:
        return UNKNOWN_RATE, [
            "The recordings do not give their sampling rate, so times are in samples and frequencies in "
            "cycles per sample. The device must sample at the same rate; --rate records it in the header."
        ]
    name, middle = sorted(known.items(), key=lambda item: item[1].hertz)[len(known) // 2]
    hertz = _rounded(middle.hertz)
    check_rates({other: Rate(rate.hertz) for other, rate in known.items()}, hertz, f"{name} is at")
    if silent := [other for other in found if other not in known]:
        raise DataError(
            f"{name} is sampled at {hertz:g} Hz, but {silent[0]} does not give its rate. "
            f"If all share that rate, confirm it with --rate {hertz:g}."
        )
    if all(rate.unit_assumed for rate in known.values()):
        return hertz, [
            f"The time column names no unit. The rate is taken as {hertz:g} Hz; --rate corrects it."
        ]
    return hertz, []


def check_rates(found: Mapping[str, Rate | None], hertz: float, authority: str) -> None:
    wrong = [(name, rate) for name, rate in found.items() if rate is not None and not rate.allows(hertz)]
    if wrong:
        name, rate = wrong[0]
        others = f" (and {counted(len(wrong) - 1, 'other recording')} differ too)" if wrong[1:] else ""
        raise DataError(
            f"{name} is sampled at {_rounded(rate.hertz):g} Hz, but {authority} {hertz:g} Hz{others}. "
            "A model has one rate: resample, or leave out, the recordings that differ."
        )


def _rounded(hertz: float) -> float:
    """200.0067 is a logger's 200; 12800 and 44100 stay as they are."""
    shorter = (float(f"{hertz:.{digits}g}") for digits in range(1, 6))
    return next(value for value in shorter if abs(value - hertz) <= 1e-4 * hertz)
