"""Which windows must stay together when data is split."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from edgesvm.data.dataset import Dataset
from edgesvm.data.schema import listed

STRETCHES = 5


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
        groups[rows] = first_free + np.arange(len(rows)) * min(STRETCHES, len(rows)) // len(rows)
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
