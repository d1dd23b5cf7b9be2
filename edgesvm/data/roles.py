"""Telling measurements from columns that only say when, or which, a row is."""

import re
from collections.abc import Sequence

import numpy as np

_TIME_UNIT = (
    r"(s|secs?|seconds?|ms|msec|millis|milliseconds?|[uµμ]s|usec|micros|microseconds?|ns|nanoseconds?)"
)
_TIME = re.compile(
    rf"((elapsed|rel|relative|sample|unix|epoch|utc|local|log|host|device) )?"
    rf"(t|ts|time|zeit|time ?stamp|date|date ?time|epoch|elapsed|uptime|ticks?|x value)"
    rf"( ?(in )?(?P<unit>{_TIME_UNIT})| utc)?|(?P<bare>seconds|secs?|ms|millis|milliseconds|micros)"
)
_INDEX = re.compile(
    r"|n|i|no|nr|id|idx|index|udi|uid|seq|sequence|counter|unnamed \d+|column 1"
    r"|(row|line|sample|record|frame|packet|serial)( ?(id|no|nr|num|number|index|count|counter))?"
)
_ALARM = re.compile(r"((is|has|machine) )?(anomaly|anomalous|fault|faulty|failure)( (flag|code|type))?")
_CONDITIONS = {"condition", "diagnosis", "health", "state", "status"}
_MACHINE = (
    r"(asset|batch|bearing|compressor|device|drive|engine|experiment|fan|gearbox|machine|motor|pump|rig|run"
    r"|sensor|session|trial|turbine|unit)"
)
_IDENTIFIER = re.compile(
    rf".+ (id|uid|serial)|{_MACHINE} ?(id|name|no|nr|number|tag)|(.+ )?serial( ?(no|nr|number))?"
    r"|asset|machine|recording|session|(source )?file( ?(name|path))?"
)
_RUN = re.compile(r"(source )?(batch|experiment|file|path|recording|run|session|trial)\b.*|file(name|path)")
_TAG = re.compile(rf"([a-z]{{1,3}}|{_MACHINE})[ _#-]*\d[\w-]*|({_MACHINE}[ _-]?)?[a-f]", re.IGNORECASE)

A_TIMESTAMP, AN_IDENTIFIER = "a timestamp", "an identifier"
_SECONDS = {"s": 1.0, "ms": 1e-3, "mil": 1e-3, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "mic": 1e-6, "n": 1e-9}


def words(name: str) -> str:
    """A column's name as lower-case words: "motorID" and "Motor_id" are both "motor id"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def is_time_name(name: str) -> bool:
    return bool(_TIME.fullmatch(words(name)))


def time_unit(name: str) -> float | None:
    """Seconds in the unit that a time column's name states."""
    found = _TIME.fullmatch(words(name))
    unit = (found["unit"] or found["bare"] or "") if found else ""
    return next((seconds for prefix, seconds in _SECONDS.items() if unit.startswith(prefix)), None)


def is_label_name(name: str) -> bool:
    return bool({"label", "labels", "class", "target"} & set(words(name).split()))


def is_alarm_name(name: str) -> bool:
    """Whether 0, in a column of this name, says that nothing was wrong."""
    return bool(_ALARM.fullmatch(words(name)))


def is_condition_name(name: str) -> bool:
    """Whether a column of this name says what state the machine was in."""
    return is_alarm_name(name) or words(name) in _CONDITIONS


def is_annotation_name(name: str) -> bool:
    """Whether a column of this name was added to the measurements, so that the device will not have it."""
    return is_label_name(name) or is_condition_name(name) or words(name) in ("changepoint", "group")


def is_run_name(name: str) -> bool:
    """Whether an identifier of this name tells recordings apart, rather than machines."""
    return bool(_RUN.fullmatch(words(name)))


def is_mode_name(name: str) -> bool:
    """Whether a column of this name holds operating modes as often as faults."""
    return words(name) in ("state", "status")


def identifies(name: str, texts: Sequence[str]) -> bool:
    """Whether a column of these texts says which machine or file a row is from: P1, but not `on`."""
    title = words(name)
    if title in ("id", "uid", "sn", "path") or _IDENTIFIER.fullmatch(title):
        return True
    return bool(re.fullmatch(_MACHINE, title)) and all(map(_TAG.fullmatch, texts))


def bookkeeping(name: str, values: np.ndarray, *, named: bool) -> str | None:
    """Why a column of numbers is not a measurement, or None if it is one.

    A name alone seldom decides: `T` may be a temperature, `time` a duration and `id` a d-axis current.
    """
    values = values[np.isfinite(values)]
    if len(values) < 3:
        return None
    title, steps = words(name), np.diff(values)
    rising = np.mean(steps > 0) >= 0.9  # not every step: files that were joined start again
    ordered = np.mean(steps >= 0) >= 0.98 and np.mean(steps > 0) >= 0.02
    epoch = any(1e9 * unit <= values.min() and values.max() < 4e9 * unit for unit in (1, 1e3, 1e6, 1e9))
    if is_time_name(name):
        if title == "t":  # a temperature can rise for long, but not in equal steps
            is_time = rising and _is_even(steps)
        else:
            is_time = rising or ordered or epoch or "stamp" in title or "date" in title
            is_time = is_time or _is_distinct(values) or _starts_again(values)
        if is_time:
            return A_TIMESTAMP
    if epoch and (rising or ordered or re.search(r"time|date|\bat$", title)):
        return A_TIMESTAMP
    whole = bool((values == np.rint(values)).all())
    if whole and _INDEX.fullmatch(title) and (rising or (len(title) != 1 and _is_distinct(values))):
        return "a row number"
    if whole and _IDENTIFIER.fullmatch(title) and not re.search(r"current|ref|mean|rms|max", title):
        return AN_IDENTIFIER
    if len(values) >= 20 and rising:
        if whole and np.mean(steps == 1) >= 0.9:
            return "a row number"
        if not named and name == "f1" and _is_even(steps):
            return "a timestamp or row number, rising in equal steps"
    return None


def _is_distinct(values: np.ndarray) -> bool:
    return len(np.unique(values)) >= 0.98 * len(values)


def _starts_again(values: np.ndarray) -> bool:
    """Whether the values are short runs that each rise in equal steps from the same start."""
    steps = np.diff(values)
    rises = steps > 0
    return rises.mean() >= 0.5 and bool((values[1:][~rises] == values[0]).all()) and _is_even(steps[rises])


def _is_even(steps: np.ndarray) -> bool:
    usual = np.median(steps)
    return bool(np.mean(np.abs(steps - usual) <= 0.6 * usual) >= 0.9)
