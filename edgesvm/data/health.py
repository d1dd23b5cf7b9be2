"""Which rows the labels, or a column such as `anomaly`, plainly call healthy."""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from edgesvm.data.cells import NO_LABEL, to_categories
from edgesvm.data.dataset import NORMAL, distinct_labels
from edgesvm.data.roles import is_alarm_name, is_mode_name, words
from edgesvm.data.schema import counted, listed

ANOMALOUS = "anomalous"
_HEALTHY = re.compile(r"\b(healthy|normal|nominal|ok|okay|good|no (fault|failure)|(fault|anomaly) free)\b")
_FAULTY = re.compile(
    r"\b(no[nkt]?\b|un\b|abnormal|alarm|anomal|bad|broken|damag|defect|error|fail|fault|trip|w(ear|orn))"
)
QUIET, _RAISED = ("0", "false", "no", "none", "-"), ("1", "true", "yes")


def is_healthy(label: object) -> bool:
    """`healthy` and `healthy_half_load` are; `not OK` and `normal wear` are not."""
    rest, found = _HEALTHY.subn("", words(str(label)))
    return bool(found) and not _FAULTY.search(rest)


def healthy_name(classes: Any) -> str | None:
    """The class of a monitor, if it is one that stands for health."""
    return str(classes[0]) if len(classes) == 1 and is_healthy(classes[0]) else None


def marks_of(name: str, column: pa.Array, normal: str = NORMAL) -> np.ndarray:
    """A column as text, "" in a gap.

    Under a name such as `anomaly`, 0 and 1 are put into words. Under `state`, all but plain faults is normal.
    """
    found = to_categories(column, NO_LABEL)
    marks = [*found.names, ""]
    if is_alarm_name(name):
        meanings = dict.fromkeys(QUIET, normal) | dict.fromkeys(_RAISED, ANOMALOUS)
        if np.mean(found.codes < 0) > 0.5 and not any(map(is_healthy, marks)):  # only faults were noted
            meanings[""] = normal
        marks = [meanings.get(mark.casefold(), mark) for mark in marks]
    elif is_mode_name(name):
        marks = [mark if is_healthy(mark) or _FAULTY.search(words(mark)) else normal for mark in marks]
    return np.array(marks, object)[found.codes]


def healthy_rows(marks: np.ndarray) -> np.ndarray | None:
    """The rows marked healthy, provided that some are, and that others are marked as something else."""
    names, codes = distinct_labels(marks)
    healthy = np.array([is_healthy(name) for name in names], bool)
    return healthy[codes] if healthy.any() and any(map(str, names[~healthy])) else None


def healthy_note(healthy: np.ndarray, marks: np.ndarray, noun: str, source: str) -> str:
    others = listed(filter(str, distinct_labels(marks[~healthy])[0]))
    return (
        f"The monitor learns only from what is healthy by {source}: "
        f"left out {counted((~healthy).sum(), noun)} marked {others}."
    )
