"""Which rows and windows must stay together when data is split."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from edgesvm.data.cells import to_categories, to_numbers
from edgesvm.data.dataset import Dataset, distinct_labels
from edgesvm.data.learning import joined_text
from edgesvm.data.roles import A_TIMESTAMP, AN_IDENTIFIER, is_run_name
from edgesvm.data.schema import listed
from edgesvm.data.sheet import Sheet

STRETCHES = 5  # of a lone recording
_TABLE_STRETCHES = 12  # of each class
_MOSTLY_CLOSER = 0.6  # independent rows give 0.5, and a correlation of 0.5 between neighbours about this
_COMPARED_CELLS = 1 << 18


def group_codes(groups: Sequence[Hashable | None]) -> tuple[np.ndarray, str]:
    """A code for each recording, and a phrase for what they are. One without a group is its own."""
    keys = [(number,) if group is None else group for number, group in enumerate(groups)]
    codes = {key: code for code, key in enumerate(dict.fromkeys(keys))}
    given = any(group is not None for group in groups)
    phrase = "the given groups of recordings" if given else "whole recordings"
    return np.array([codes[key] for key in keys]), phrase


def with_stretches(dataset: Dataset) -> Dataset:
    """A class that lies in one group could never be both learned and scored, so it is cut along time."""
    assert dataset.groups is not None
    groups, first_free = dataset.groups.copy(), dataset.groups.max() + 1
    y = np.zeros(len(groups)) if dataset.y is None else dataset.y
    classes = np.unique(y)
    lone = [name for name in classes if np.ptp(groups[y == name]) == 0]
    for name in lone:
        rows = np.flatnonzero(y == name)
        groups[rows] = first_free + _stretches(len(rows), STRETCHES)
    dataset = replace(dataset, groups=np.unique(groups, return_inverse=True)[1])
    if not lone:
        return dataset
    which = "the data" if dataset.y is None else listed(lone)
    note = (
        f"There is only one recording or group of {which}, so it was cut into {STRETCHES} consecutive "
        "stretches. A score on them shows how the model does later in the same run, which is easier than a "
        "new run or another machine. Add recordings to measure that."
    )
    grouping = "consecutive stretches" if len(lone) == len(classes) else f"{dataset.grouping}, and stretches"
    return replace(dataset, notes=(*dataset.notes, note), grouping=grouping)


def _stretches(rows: int, count: int) -> np.ndarray:
    return np.arange(rows) * min(count, rows) // rows


def with_default_groups(dataset: Dataset, sheets: Sequence[Sheet], rows: np.ndarray) -> Dataset:
    """For a table without groups, those that its files or timestamps show. `rows` masks the sheets.

    Machines make none: a gate wide enough for a new machine would miss faults on the known ones.
    """
    left_out = dataset.schema.left_out
    identifiers = [name for name, reason in left_out if reason == AN_IDENTIFIER]
    stamps = [name for name, reason in left_out if reason == A_TIMESTAMP]
    if not identifiers and not stamps:
        return dataset
    y = np.zeros(len(dataset.X), int) if dataset.y is None else distinct_labels(dataset.y)[1]
    codes = {name: to_categories(joined_text(sheets, name), frozenset()).codes[rows] for name in identifiers}
    fit = sorted((name for name in codes if _can_group(codes[name], y)), key=lambda name: codes[name].max())
    if machine := next((name for name in fit if not is_run_name(name)), None):
        note = f"The figures are for the machines in {machine!r}. For a new one, give --group {machine!r}."
        dataset = replace(dataset, notes=(*dataset.notes, note))
    if run := next(filter(is_run_name, fit), None):
        note = f"Rows that share a value of {run!r} stay on one side of every split; --group picks another."
        return replace(
            dataset,
            groups=np.unique(codes[run], return_inverse=True)[1],
            notes=(*dataset.notes, note),
            grouping=f"the values of {run!r}",
            guessed_groups=True,
        )
    return _along_time(dataset, y, _time_order(sheets, stamps, rows)) if stamps else dataset


def _can_group(codes: np.ndarray, y: np.ndarray) -> bool:
    """Whether values repeat, and each class can be both learned and scored."""
    return 2 * len(np.unique(codes)) <= len(y) and all(np.ptp(codes[y == label]) for label in np.unique(y))


def _time_order(sheets: Sequence[Sheet], stamps: Sequence[str], rows: np.ndarray) -> np.ndarray:
    """The file's own order if time mostly runs one way in it, as joined logs start again. Else sorted."""
    keys = []
    for name in reversed(stamps):
        column = joined_text(sheets, name)
        if len(to_numbers(column[:1000], sheets[0].decimal)[1]):  # sorted, a day's rows stay together
            keys.append(pc.rank(column, tiebreaker="dense").to_numpy()[rows])
        else:
            values = [to_numbers(sheet.columns[name], sheet.decimal)[0] for sheet in sheets]
            keys.append(np.concatenate(values)[rows])
    order = np.lexsort(keys)
    rises = np.diff(np.argsort(order)) > 0
    return order if 0.1 * len(rises) < rises.sum() < 0.9 * len(rises) else np.arange(len(order))


def _along_time(dataset: Dataset, y: np.ndarray, order: np.ndarray) -> Dataset:
    runs = [order[y[order] == label] for label in np.unique(y)]
    if not _neighbours_are_alike(dataset.X, runs):
        return dataset
    groups = np.zeros(len(y), int)
    for number, run in enumerate(runs):
        groups[run] = number * _TABLE_STRETCHES + _stretches(len(run), _TABLE_STRETCHES)
    note = (
        f"Rows that are close in time are alike, so each class was cut into {_TABLE_STRETCHES} consecutive "
        "stretches, which stay whole in every split. To measure a new run or machine, name it with --group."
    )
    groups = np.unique(groups, return_inverse=True)[1]
    notes = (*dataset.notes, note)
    return replace(dataset, groups=groups, notes=notes, grouping="consecutive stretches", guessed_groups=True)


def _neighbours_are_alike(X: np.ndarray, runs: Sequence[np.ndarray]) -> bool:
    """Whether a value is mostly closer to the next one of its run than to one drawn from it at random."""
    rng = np.random.default_rng(0)
    triples = np.hstack([[run[:-1], run[1:], rng.permutation(run)[1:]] for run in runs])
    own, following, drawn = X[triples[:, :: X.size // _COMPARED_CELLS + 1]].astype(float)
    gain = np.abs(drawn - own) - np.abs(following - own)
    closer, further = np.sum(gain > 0), np.sum(gain < 0)
    beyond_chance = 0.5 + 1.5 / np.sqrt(len(own) or 1)  # three standard errors
    return bool(closer > max(_MOSTLY_CLOSER, beyond_chance) * (closer + further))
