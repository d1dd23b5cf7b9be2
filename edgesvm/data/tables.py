"""Tables of features, from files or from Python, to a Dataset for training."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from edgesvm.data.cells import Categories, to_categories, to_column, to_labels
from edgesvm.data.dataset import Dataset
from edgesvm.data.formats import Paths, as_paths, read_sheet
from edgesvm.data.grouping import with_default_groups
from edgesvm.data.health import healthy_note, healthy_rows, is_healthy, marks_of
from edgesvm.data.learning import Column, build_features, joined_text, read_column, usable_rows
from edgesvm.data.outline import ANNOTATION, is_measurement, last_column, name_roles, without_annotations
from edgesvm.data.schema import Schema, listed
from edgesvm.data.sheet import Sheet, memory_sheet
from edgesvm.errors import DataError
from edgesvm.limits import MAX_CLASSES


def read_training_tables(
    paths: Paths,
    *,
    label: str | int | None = None,
    group: str | int | None = None,
    drop: Sequence[str | int] = (),
    unlabelled: bool = False,
) -> Dataset:
    """The rows of all the files, which must have the same columns. Columns go by name, or number from 1."""
    sheets = _aligned([read_sheet(path) for path in as_paths(paths)])
    outline, notes = name_roles(sheets[0], label, group, drop, needs_label=not unlabelled), []
    if outline.label is None and not unlabelled:
        outline = replace(outline, label=last_column(sheets, outline))
        notes.append(f"The label is the last column, {outline.label!r}; --label picks another.")
    groups = _column(sheets, outline.group)
    if unlabelled:
        return _learn_one_class(sheets, outline, None, groups, screen=True)
    return _learn(sheets, outline, _column(sheets, outline.label), groups, notes, screen=True)


def from_memory(
    X: Any,
    y: Any = None,
    groups: Any = None,
    feature_names: Sequence[str] | None = None,
    *,
    label: str | None = None,
    group: str | None = None,
    drop: Sequence[str] = (),
    one_class: bool = False,
) -> Dataset:
    """A frame is treated as a file would be. An array of numbers keeps every column."""
    sheet = memory_sheet(X, feature_names)
    if len(sheet) == 0:
        raise DataError("X is empty. Give at least one row and one column.")
    if (label is not None and y is not None) or (group is not None and groups is not None):
        raise DataError("Give either y or label, and either groups or group: the values, or their column.")
    is_frame, drop = hasattr(X, "iloc"), [drop] if isinstance(drop, str) else list(drop)
    if not is_frame and (label, group, drop) != (None, None, []):
        raise DataError("label, group and drop name columns of a frame. With an array, give y and groups.")

    def own_column(values: Any) -> str | None:
        name = getattr(values, "name", None)
        return name if is_frame and isinstance(name, str) else None

    outline = Schema(())
    if is_frame:
        outline = name_roles(sheet, label, group, drop, needs_label=y is None and not one_class)
    labels, codes = _column([sheet], outline.label), _column([sheet], outline.group)
    if y is not None:
        outline, labels = replace(outline, label=own_column(y)), one_per_row(y, "y", len(sheet))
    if groups is not None:
        outline, codes = replace(outline, group=own_column(groups)), one_per_row(groups, "groups", len(sheet))
    if one_class or labels is None:
        return _learn_one_class([sheet], outline, labels, codes, screen=is_frame)
    return _learn([sheet], outline, labels, codes, [], screen=is_frame)


def _column(sheets: Sequence[Sheet], name: str | None) -> pa.Array | None:
    return joined_text(sheets, name) if name is not None and name in sheets[0].columns else None


def _learn_one_class(
    sheets: Sequence[Sheet],
    outline: Schema,
    labels: pa.Array | None,
    groups: pa.Array | None,
    *,
    screen: bool,
) -> Dataset:
    """Every row is learned from, unless a column says plainly which are healthy."""
    outline = without_annotations(sheets, outline) if screen else outline
    labels = _column(sheets, outline.label) if labels is None else labels
    annotations = {name: joined_text(sheets, name) for name, why in outline.left_out if why == ANNOTATION}
    if labels is not None:
        annotations = {outline.label or "y": labels} | annotations
    wanted, notes, doubts = np.ones(sum(map(len, sheets)), bool), [], []
    for name, column in annotations.items():
        marks = marks_of(name, column)
        if (healthy := healthy_rows(marks)) is not None:
            wanted &= healthy
            notes.append(healthy_note(healthy, marks, "row", repr(name)))
        elif len(values := to_categories(column).names) > 1:
            doubts.append(
                f"Every row counts as normal, though {name!r} holds {listed(values)}. "
                "If some of those are faults, remove their rows."
            )
    if not wanted.any():
        raise DataError(f"No row is healthy by all of {listed(annotations)}. --drop the one that is wrong.")
    dataset = _learn(sheets, outline, None, groups, notes or doubts, screen=screen, wanted=wanted)
    if labels is None:
        return dataset
    y, labelled, _ = to_labels(labels)
    names = y[labelled & wanted]
    return dataset.as_one_class(names if not notes or all(map(is_healthy, np.unique(names))) else names[:0])


def one_per_row(values: Any, name: str, rows: int) -> pa.Array:
    shape = (len(values),) if isinstance(values, pa.Array) else np.shape(values)
    if shape not in ((rows,), (rows, 1)):
        raise DataError(f"{name} has shape {shape}, where {rows:,} values are needed: one for each input.")
    return to_column(values if len(shape) == 1 else np.asarray(values)[:, 0])


def _aligned(sheets: list[Sheet]) -> list[Sheet]:
    """The sheets, with the first one's column names."""
    first = max(sheets, key=lambda sheet: len(sheet.columns)) if sheets[0].sparse else sheets[0]
    aligned = []
    for sheet in sheets:
        if sheet.has_header != first.has_header and len(sheet.columns) == len(first.columns):
            sheet = sheet.renamed(list(first.columns))
        found = {name: sheet.find(name) for name in first.columns}
        odd = [name for name, own in found.items() if own is None and not sheet.sparse]
        if odd := odd + sorted(set(sheet.columns) - set(found.values())):
            raise DataError(
                f"{first.source} and {sheet.source} differ in their columns: only one has {listed(odd)}. "
                "Train on files that have the same columns."
            )
        zeros = pa.array(np.zeros(len(sheet)))
        aligned.append(
            replace(sheet, columns={name: sheet.columns.get(own or "", zeros) for name, own in found.items()})
        )
    return aligned


def check_classes(y: np.ndarray) -> None:
    if (count := len(np.unique(y))) > MAX_CLASSES:
        raise DataError(
            f"The label has {count:,} different values; the limit is {MAX_CLASSES} classes. "
            "If it is a measurement, name the right column with --label, or use --one-class."
        )
    if y.dtype.kind == "f" and (y != np.rint(y)).any() and is_measurement(count, len(y), fractional=True):
        raise DataError(
            f"The label has {count:,} different values in {len(y):,} rows, with fractions, so it is a "
            "measurement. edgesvm classifies: give each row a class."
        )


def _learn(
    sheets: Sequence[Sheet],
    outline: Schema,
    labels: pa.Array | None,
    groups: pa.Array | None,
    notes: list[str],
    *,
    screen: bool,
    wanted: np.ndarray | bool = True,
) -> Dataset:
    """`outline` names the label, the group and the columns that the user left out; `wanted` masks rows."""
    first = sheets[0]
    y, labelled, label_notes = (
        (None, np.ones(sum(map(len, sheets)), bool), []) if labels is None else to_labels(labels)
    )
    if y is not None:
        check_classes(y[labelled])
    if not labelled.any():
        raise DataError(
            f"{first.source}: {outline.label or 'y'!r} holds no labels. Fill it in, name another column with "
            "--label, or use --one-class if every row is healthy."
        )
    left_out, columns = dict(outline.left_out), []
    for name in first.columns:
        if name not in (outline.label, outline.group) and name not in left_out:
            column = read_column(sheets, name, y, screen=screen)
            if isinstance(column, str):
                left_out[name] = column
            else:
                columns.append(column)
    rows, gappy, row_notes = usable_rows(columns, labelled, wanted)
    column_notes = _column_notes(columns, left_out, gappy)
    if not columns or not rows.any():
        raise DataError(
            f"{first.source} has no {'row' if columns else 'column'} to learn from. "
            + " ".join([*column_notes, *row_notes, "A table needs columns of measurements beside its label."])
        )
    X, features = build_features(columns, rows, gappy)
    schema = replace(
        outline,
        features=features,
        columns=tuple(first.columns),
        left_out=tuple(left_out.items()),
        has_header=first.has_header,
    )
    codes, grouping = None, ""
    if groups is not None:
        codes = np.unique(to_categories(groups, frozenset()).codes[rows], return_inverse=True)[1]
        grouping = f"the values of {outline.group!r}" if outline.group else "the given groups"
    every_note = [
        *(note for sheet in sheets for note in sheet.notes),
        *notes,
        *label_notes,
        *column_notes,
        *row_notes,
    ]
    dataset = Dataset(X, None if y is None else y[rows], codes, schema, tuple(every_note), grouping=grouping)
    return dataset if codes is not None else with_default_groups(dataset, sheets, rows)


def _column_notes(columns: Sequence[Column], left_out: dict[str, str], gappy: set[str]) -> list[str]:
    by_reason = defaultdict(list)
    for name, reason in left_out.items():
        by_reason[reason].append(name)
    notes = [f"Left out {listed(names, 20)}: {reason}." for reason, names in by_reason.items()]
    if text := [column.name for column in columns if isinstance(column.values, Categories)]:
        notes.append(f"Text in {listed(text)} became inputs of 1 or 0, one for each category.")
    if gaps := [column.name for column in columns if column.name in gappy]:
        notes.append(
            f"Gaps in {listed(gaps)} take the column's median or usual category, in Python and in the header."
        )
    if blurred := [column.name for column in columns if column.blurred]:
        notes.append(
            f"The header takes float32, which loses most of the variation in {listed(blurred)}. "
            "Subtract the constant part first."
        )
    return notes
