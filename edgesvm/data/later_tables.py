"""Tables for a model that exists: to predict, score or update from."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from edgesvm.data.cells import to_categories, to_labels, to_numbers
from edgesvm.data.dataset import Dataset, label_indices
from edgesvm.data.encoding import encode_sheet, match_columns
from edgesvm.data.formats import Paths, as_paths, read_sheet
from edgesvm.data.health import QUIET, healthy_name, healthy_rows, marks_of
from edgesvm.data.outline import is_measurement
from edgesvm.data.roles import (
    is_alarm_name,
    is_condition_name,
    is_label_name,
)
from edgesvm.data.schema import Schema, counted
from edgesvm.data.sheet import Sheet


def read_tables(
    paths: Paths, schema: Schema, classes: Any = (), *, label: str | int | None = None
) -> Dataset:
    """Every row of the files. `labelled` marks the rows with a label when some have none.

    The model's `classes` help to find a label column of any name.
    """
    known = [*schema.columns, *(feature.column for feature in schema.features)]
    return from_sheets((read_sheet(path, known) for path in as_paths(paths)), schema, classes, label)


def from_sheets(
    sheets: Iterable[Sheet], schema: Schema, classes: Any, label: str | int | None = None
) -> Dataset:
    parts, labels, groups, notes = [], [], [], []
    for sheet in sheets:
        sheet = match_columns(sheet, schema)
        X, unseen = encode_sheet(sheet, schema)
        parts.append(X)
        notes += [*sheet.notes, *unseen]
        label_name = _named_label(sheet, schema) if label is None else sheet.require(label, "--label")
        if label_name is None and (label_name := _recognised_label(sheet, schema, classes)):
            notes.append(f"{sheet.source}: the label is {label_name!r}; --label picks another.")
        group_name = sheet.find(schema.group or "")
        labels.append(_labels(sheet, label_name, classes) if label_name else pa.nulls(len(sheet)))
        groups.append(sheet.columns[group_name] if group_name else pa.nulls(len(sheet)))
    y, labelled, label_notes = to_labels(_as_text(labels))
    codes = to_categories(_as_text(groups), frozenset({""})).codes
    if labelled.any() and not labelled.all():
        notes.append(f"{counted((~labelled).sum(), 'row')} without a label can be predicted but not scored.")
    return Dataset(
        parts[0] if len(parts) == 1 else np.concatenate(parts),
        y if labelled.any() else None,
        np.unique(codes, return_inverse=True)[1] if codes.max() >= 0 else None,
        schema,
        (*notes, *label_notes),
        grouping=f"the values of {group_name!r}" if group_name else "",
        labelled=labelled if labelled.any() and not labelled.all() else None,
    )


def _as_text(parts: list[pa.Array]) -> pa.Array:
    return pa.concat_arrays([part.cast(pa.string()) for part in parts])


def _labels(sheet: Sheet, name: str, classes: Any) -> pa.Array:
    if is_alarm_name(name) and (normal := healthy_name(classes)):
        return pa.array(marks_of(name, sheet.columns[name], normal), pa.string())
    return sheet.columns[name]


def _named_label(sheet: Sheet, schema: Schema) -> str | None:
    if schema.label is not None and (name := sheet.find(schema.label)):
        return name
    name = sheet.named_label()
    return None if name in {sheet.find(column) for column in schema.columns} else name


def _recognised_label(sheet: Sheet, schema: Schema, classes: Any) -> str | None:
    """Of the columns that the model does not read, the one that is most like its label."""
    if not len(classes):
        return None
    taken = {sheet.find(name or "") for name in [schema.group, *(one.column for one in schema.features)]}
    spare = [name for name in sheet.columns if name not in taken]
    seen = {sheet.find(name) for name in schema.columns}
    counts = {name: count for name in spare if (count := _classes_held(sheet, name, classes, name in seen))}
    if counts:
        return max(counts, key=lambda name: (counts[name], is_alarm_name(name), is_condition_name(name)))
    if len(classes) == 1:
        marks = {name: marks_of(name, sheet.columns[name]) for name in filter(is_condition_name, spare)}
        return next((name for name in marks if healthy_rows(marks[name]) is not None), None)
    # Every row may be of a new fault. A column that training saw, and did not take as the label, is not it.
    alarms = (name for name in spare if is_alarm_name(name) and name not in seen)
    return next((name for name in alarms if _names_only_faults(sheet.columns[name])), None)


def _names_only_faults(column: pa.Array) -> bool:
    return not any(name.casefold() in QUIET for name in to_categories(column, frozenset()).names)


def _classes_held(sheet: Sheet, name: str, classes: Any, seen: bool) -> int:
    """How many of the classes a column holds. Numbers match by chance, so need a new and fitting name."""
    column = _labels(sheet, name, classes)
    if is_measurement(len(column.unique()), max(len(column), 2 * len(classes) + 20), fractional=False):
        return 0
    if not len(to_numbers(column, sheet.decimal)[1]) and (
        seen or not (is_label_name(name) or is_condition_name(name))
    ):
        return 0
    return int(np.sum(label_indices(to_categories(column, frozenset()).names, classes) >= 0))
