"""Scores a model on labelled rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from edgesvm.data.dataset import Dataset, label_indices
from edgesvm.errors import DataError
from edgesvm.fixed.stages import Reason
from edgesvm.model import Model


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Fractions are None where no row applies. Rows whose label the model knows are "known"."""

    rows: int
    accuracy: float | None  # of known rows, by the nearest class, with the gate ignored
    rejected: float | None  # of known rows
    accepted_accuracy: float | None  # of the known rows that are accepted
    unknown_recall: float | None  # the share rejected of rows whose label the model never saw
    unknown_rows: int
    reasons: dict[str, int]  # of all rejected rows
    classes: list[Any]
    confusion: np.ndarray  # true class by answer; the last row is unseen labels, the last column unknown

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"confusion": self.confusion.tolist()}


def evaluate(model: Model, X: Any, y: Any = None) -> Evaluation:
    """X is as for `Model.classify`. For a one-class model, rows without labels count as normal."""
    if isinstance(X, Dataset):
        X = X if X.labelled is None else X.take(X.labelled)
        y = X.y
    verdicts, n_classes = model.classify(X), len(model.classes)
    if y is None and n_classes > 1:
        column = f" named {model.schema.label!r}, or name another with --label" if model.schema.label else ""
        raise DataError(f"There are no labels to score against. Give the data a label column{column}.")
    truth = np.zeros_like(verdicts.label) if y is None else label_indices(np.ravel(y), model.classes)
    if len(truth) != len(verdicts.label):
        raise DataError(
            f"There are {len(verdicts.label):,} rows but {len(truth):,} labels. Give one label a row."
        )
    known, accepted, right = truth >= 0, verdicts.label >= 0, verdicts.nearest == truth
    confusion = np.zeros((n_classes + 1, n_classes + 1), dtype=np.int64)
    np.add.at(confusion, (truth, verdicts.label), 1)
    reasons, counts = np.unique(verdicts.reason[~accepted], return_counts=True)
    return Evaluation(
        rows=len(truth),
        accuracy=_share(right[known]),
        rejected=_share(~accepted[known]),
        accepted_accuracy=_share(right[known & accepted]),
        unknown_recall=_share(~accepted[~known]),
        unknown_rows=int((~known).sum()),
        reasons={
            Reason(reason).name.lower(): int(count) for reason, count in zip(reasons, counts, strict=True)
        },
        classes=model.classes.tolist(),
        confusion=confusion,
    )


def _share(flags: np.ndarray) -> float | None:
    return float(flags.mean()) if len(flags) else None
