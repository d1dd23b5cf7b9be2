"""Which columns of a training table are its label and its group, and which are not to be learned from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgesvm.data.cells import to_categories, to_numbers
from edgesvm.data.health import is_healthy
from edgesvm.data.learning import joined_text
from edgesvm.data.roles import is_annotation_name
from edgesvm.data.schema import Schema
from edgesvm.data.sheet import Sheet
from edgesvm.errors import DataError
from edgesvm.limits import MAX_CLASSES

ColumnKey = str | int  # a name, or a number from 1

ANNOTATION = "a label, not a measurement"
_MOST_FRACTIONAL_CLASSES = 20


def name_roles(
    sheet: Sheet,
    label: ColumnKey | None,
    group: ColumnKey | None,
    drop: Sequence[ColumnKey],
    *,
    needs_label: bool,
) -> Schema:
    """A schema without features: the roles that options or the columns' own names give."""
    group_name = None if group is None else sheet.require(group, "--group")
    dropped = [sheet.require(name, "--drop") for name in drop]
    label_name = sheet.named_label() if label is None else sheet.require(label, "--label")
    if label is None and (label_name in dropped or (label_name == group_name and not needs_label)):
        label_name = None
    if label_name is not None and label_name == group_name:
        raise DataError(
            f"{label_name!r} is the label, and the label cannot be the group. Give --group a column such as "
            "the machine or the run, or name another label with --label."
        )
    if label_name in dropped:
        raise DataError(f"{label_name!r} is the label, so it cannot also be given to --drop.")
    # A column called group is one, as in a manifest: learning from it would leak.
    if group is None and (own := sheet.find("group") or sheet.find("groups")) not in (label_name, *dropped):
        group_name = own
    return Schema((), label_name, group_name, left_out=tuple((name, "named by --drop") for name in dropped))


def free_columns(sheet: Sheet, outline: Schema) -> list[str]:
    """The columns that have no role yet."""
    taken = {outline.label, outline.group, *dict(outline.left_out)}
    return [name for name in sheet.columns if name not in taken]


def is_measurement(count: int, rows: int, *, fractional: bool) -> bool:
    """Whether `count` different values in so many rows are too many for labels."""
    most = _MOST_FRACTIONAL_CLASSES if fractional else MAX_CLASSES
    return count > most or (count > 4 and 2 * count > rows)


def last_column(sheets: Sequence[Sheet], outline: Schema) -> str:
    """The last column that holds anything, provided that it can be a label."""
    for name in reversed(free_columns(sheets[0], outline)):
        count, rows, measured = _variety(sheets, name)
        if measured:
            raise DataError(
                f"{sheets[0].source}: the last column, {name!r}, has {count:,} different values in {rows:,} "
                "rows, so it is not a label. Name the label column with --label, use --one-class if every "
                "row is healthy, or --window if the rows are raw samples."
            )
        if count:
            return name
    raise DataError(f"{sheets[0].source} has no column left to be the label. Name one with --label.")


def _variety(sheets: Sequence[Sheet], name: str) -> tuple[int, int, bool]:
    """A column's number of different values and of filled rows, and whether it is a measurement."""
    column = joined_text(sheets, name)
    found = to_categories(column)
    values, words = to_numbers(column, sheets[0].decimal)
    count, rows = len(found.names), int((found.codes >= 0).sum())
    fractional = len(words) == 0 and bool(np.any(values[np.isfinite(values)] % 1))
    return count, rows, is_measurement(count, rows, fractional=fractional)


def without_annotations(sheets: Sequence[Sheet], outline: Schema) -> Schema:
    """For a monitor: leaves out columns such as `anomaly`, which the device will not have.

    One that holds a single word, or a word for health, is the label if there is no other.
    """
    left_out = []
    for name in free_columns(sheets[0], outline):
        if is_annotation_name(name) and not _variety(sheets, name)[2]:
            column = joined_text(sheets, name)
            values = to_categories(column).names
            is_word = len(values) == 1 and len(to_numbers(column, sheets[0].decimal)[1])
            if outline.label is None and (is_word or any(map(is_healthy, values))):
                outline = replace(outline, label=name)
            else:
                left_out.append((name, ANNOTATION))
    return replace(outline, left_out=(*outline.left_out, *left_out))
