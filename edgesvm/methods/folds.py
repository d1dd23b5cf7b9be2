"""Cross-validation folds that keep groups whole and every class on every training side."""

import numpy as np

_NEVER_TESTED = -1


def make_folds(
    y: np.ndarray, groups: np.ndarray | None, n_folds: int, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Stratified (train, test) row indices, each ascending.

    A group that holds all the rows of some class stays in training in every fold; without groups each row
    is its own. There are fewer folds when there are few groups, and none when no group can be spared.
    """
    classes = np.unique(y, return_inverse=True)[1]
    units = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    n_classes, sizes = classes.max() + 1, np.bincount(units)
    cells, counts = np.unique(units * n_classes + classes, return_counts=True)
    cell_unit, cell_class = np.divmod(cells, n_classes)
    share = counts / np.bincount(classes)[cell_class]

    # A unit is dealt out with the class of which it holds the largest share, big units first.
    strongest = np.lexsort((share, cell_unit))[np.cumsum(np.bincount(cell_unit)) - 1]
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), -sizes, cell_class[strongest]))
    order = order[share[strongest][order] < 1]
    fold_of = np.full(len(sizes), _NEVER_TESTED)
    fold_of[order] = np.arange(len(order)) % n_folds

    # Units of mixed classes can still gather all of one class in a single fold.
    for label in range(n_classes):
        holders = cell_unit[cell_class == label]
        if np.ptp(fold_of[holders]) == 0:
            fold_of[holders[sizes[holders].argmin()]] = _NEVER_TESTED

    row_fold = fold_of[units]
    return [
        (np.flatnonzero(row_fold != fold), np.flatnonzero(row_fold == fold))
        for fold in np.unique(fold_of[fold_of != _NEVER_TESTED])
    ]
