"""Deciding, from the training table, what each column is and which rows can be used."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from edgesvm.data.cells import TIMESTAMP, Categories, share_matching, to_categories, to_numbers
from edgesvm.data.encoding import write_indicators
from edgesvm.data.roles import (
    A_TIMESTAMP,
    AN_IDENTIFIER,
    bookkeeping,
    identifies,
    is_label_name,
    is_time_name,
)
from edgesvm.data.schema import Feature, as_float32, counted, listed
from edgesvm.data.sheet import Sheet, check_size
from edgesvm.errors import DataError
from edgesvm.limits import MAX_FEATURES

MAX_CATEGORIES = 255
_GROUPED_NUMBER = r"[-+(]?[\d.,' ]*\d[.,]\d[\d.,]*[-)]?"
_NUMBER_WITH_UNIT = r"[-+($€£]?\d[\d.,]* ?[^\d]{0,6}"


@dataclass(frozen=True)
class Column:
    """A column to learn from."""

    name: str
    values: np.ndarray | Categories  # float32, or text
    whole: bool = True
    blurred: bool = False  # float32 cannot tell most of its values apart

    @property
    def gaps(self) -> np.ndarray:
        return self.values.codes < 0 if isinstance(self.values, Categories) else np.isnan(self.values)


def read_column(sheets: Sequence[Sheet], name: str, y: np.ndarray | None, *, screen: bool) -> Column | str:
    """One column of all the files, or the reason to leave it out. Without `screen`, any numbers are kept."""
    parsed = [to_numbers(sheet.columns[name], sheet.decimal) for sheet in sheets]
    values = np.concatenate([numbers for numbers, _ in parsed])
    numbers, words = int((~np.isnan(values)).sum()), sum(len(rows) for _, rows in parsed)
    if words:
        text = joined_text(sheets, name)
        if share_matching(text[:1000], TIMESTAMP) > 0.5 or (is_time_name(name) and not numbers):
            return A_TIMESTAMP
        found = to_categories(text)
        if words > numbers and identifies(name, found.names):
            return AN_IDENTIFIER
        if numbers >= words or _numbers_in_disguise(text, found, numbers):
            sheet, rows = next((s, rows) for s, (_, rows) in zip(sheets, parsed, strict=True) if len(rows))
            raise sheet.not_a_number(name, rows[0], "Correct or empty the cell, or --drop the column.")
        return _reason_against_text(name, found, y) or Column(name, found)
    if screen:
        if not numbers:
            return "empty"
        if reason := bookkeeping(name, values, named=sheets[0].has_header):
            return reason
        if _repeats_label(name, values, y):
            return "a copy of the label"
    single = as_float32(values)
    finite = values[np.isfinite(single)]
    whole = bool(((finite == np.rint(finite)) & (finite >= -(2**31)) & (finite < 2**31)).all())
    return Column(name, single, whole, _is_blurred(finite))


def joined_text(sheets: Sequence[Sheet], name: str) -> pa.Array:
    """A column of all the files, as text unless they agree on its type."""
    parts = [sheet.columns[name] for sheet in sheets]
    if len({part.type for part in parts}) > 1:
        parts = [part.cast(pa.string()) for part in parts]
    return pa.concat_arrays(parts)


def _numbers_in_disguise(text: pa.Array, found: Categories, numbers: int) -> bool:
    """`1,234`, `(2.5)` and `12.1 V` are no categories, though a few ratings such as `5 hp` can be."""
    if share_matching(text[:1000], rf"{_GROUPED_NUMBER}|[-+]?\d+") > 0.5:
        return True
    return len(found.names) > 12 and share_matching(text[:1000], _NUMBER_WITH_UNIT) > 0.9


def _reason_against_text(name: str, found: Categories, y: np.ndarray | None) -> str | None:
    count, filled = len(found.names), int((found.codes >= 0).sum())
    if count < 2:
        return "the same text throughout"
    if count > MAX_CATEGORIES or (count > 4 and 2 * count > filled):
        return "free text or an identifier"
    return "a copy of the label" if _repeats_label(name, found.codes, y) else None


def _repeats_label(name: str, values: np.ndarray, y: np.ndarray | None) -> bool:
    """A column such as `class_id`, each of whose values goes with one label."""
    if y is None or not is_label_name(name):
        return False
    pairs = set(zip(np.nan_to_num(values).tolist(), y.tolist(), strict=True))
    return len(pairs) == len({value for value, _ in pairs}) <= max(len(set(y.tolist())), len(y) // 4)


def _is_blurred(values: np.ndarray) -> bool:
    sample = values[:: max(1, len(values) // 1000)]
    if len(sample) == 0 or np.ptp(sample) == 0:
        return False
    return bool(np.abs(sample - sample.astype(np.float32)).mean() > 0.05 * sample.std())


def usable_rows(
    columns: Sequence[Column], labelled: np.ndarray, wanted: np.ndarray | bool
) -> tuple[np.ndarray, set[str], list[str]]:
    """Which of the wanted rows to train on, the columns in which gaps are normal, and notes."""
    unlabelled, labelled = ~labelled & wanted, labelled & wanted
    rare_gap, infinite = np.zeros_like(labelled), np.zeros_like(labelled)
    gappy, culprits, total = set(), defaultdict(list), int(labelled.sum())
    for column in columns:
        gaps = column.gaps & labelled
        if (count := int(gaps.sum())) >= max(2, total / 100):
            gappy.add(column.name)
        elif count:
            rare_gap |= gaps
            culprits["gap"].append(column.name)
        if isinstance(column.values, np.ndarray) and (beyond := np.isinf(column.values) & labelled).any():
            infinite |= beyond
            culprits["infinite"].append(column.name)
    infinite &= ~rare_gap
    dropped = {
        "without a label": unlabelled,
        f"with a gap in {listed(culprits['gap'])}, where gaps are rare": rare_gap,
        f"with a value that is infinite, or beyond float32, in {listed(culprits['infinite'])}": infinite,
    }
    notes = [f"Dropped {counted(rows.sum(), 'row')} {why}." for why, rows in dropped.items() if rows.any()]
    return labelled & ~rare_gap & ~infinite, gappy, notes


def build_features(
    columns: Sequence[Column], rows: np.ndarray, gappy: set[str]
) -> tuple[np.ndarray, tuple[Feature, ...]]:
    """X for the chosen rows, and the feature behind each of its columns."""
    described = [list(_describe(column, rows, column.name in gappy)) for column in columns]
    width = sum(map(len, described))
    if width > MAX_FEATURES:
        raise DataError(f"The table makes {width:,} features; the limit is {MAX_FEATURES:,}. Use --drop.")
    check_size("The table, with its text columns spread out,", int(rows.sum()), width)
    X, start = np.empty((int(rows.sum()), width), np.float32), 0
    for column, members in zip(columns, described, strict=True):
        if isinstance(column.values, Categories):
            found = replace(column.values, codes=column.values.codes[rows])
            write_indicators(X[:, start : start + len(members)], found, members)
        else:
            X[:, start] = column.values[rows]
        start += len(members)
    features: dict[str, Feature] = {}
    for feature in (feature for members in described for feature in members):
        while feature.name in features:
            feature = replace(feature, name=feature.name + "_")
        features[feature.name] = feature
    return X, tuple(features.values())


def _describe(column: Column, rows: np.ndarray, gappy: bool) -> Iterator[Feature]:
    name, present = column.name, rows & ~column.gaps
    if isinstance(column.values, np.ndarray):
        fill = None
        if gappy:  # the lower of two middle integers, so that an integer column stays one
            values = column.values[present].astype(float) if present.any() else np.zeros(1)
            fill = float(np.float32(np.quantile(values, 0.5, method="lower" if column.whole else "linear")))
        yield Feature(name, name, fill=fill, whole=column.whole)
        return
    names = column.values.names
    usual = np.bincount(column.values.codes[present], minlength=1).argmax()
    otherwise = names[0] if len(names) == 2 else None
    for code in range(len(names) == 2, len(names)):
        fill = float(code == usual) if gappy else None
        yield Feature(f"{name}={names[code]}", name, names[code], fill, whole=True, otherwise=otherwise)
