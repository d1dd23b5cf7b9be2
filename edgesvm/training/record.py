"""The Model, with the record of how it was trained that summaries and reports draw on."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from edgesvm.data.dataset import Dataset
from edgesvm.data.schema import listed
from edgesvm.model import Model
from edgesvm.options import Options
from edgesvm.training.calibration import HeldOut, promise, rejected_by, tolerated_faults
from edgesvm.training.finishing import Finished
from edgesvm.training.search import Search
from edgesvm.training.task import Task

ONE_CLASS_TEXT = "one class, so the gate gives the verdict"
_CURVE_POINTS = 60
_POOR_ACCEPTANCE = 0.15  # rejected, beyond the rate asked for
_POOR_RECALL = 0.5


def frontier_points(search: Search) -> list[dict[str, Any]]:
    """Accuracy against cost, as the search measured it."""
    return [
        {
            "method": trial.recipe.method,
            "accuracy": trial.plain_accuracy,
            **asdict(search.sizer.footprint(trial)),
        }
        for trial in search.frontier()
    ]


def model_of(
    dataset: Dataset,
    classes: np.ndarray,
    task: Task,
    finished: Finished,
    options: Options,
    frontier: list[dict[str, Any]],
) -> Model:
    model = Model(finished.integer, finished.source, dataset.schema, classes, {}, dataset.signal)
    held_out = finished.held_out
    rejected = rejected_by(finished.integer, held_out, options.reject)
    if dataset.faults is not None:
        faults = model.watched_faults(dataset.faults)
        tolerated = tolerated_faults(faults, task.y)
        model = replace(model, tolerated_faults=tolerated)
        rejected |= (faults[finished.tested] & ~tolerated[held_out.nearest]) != 0

    n_groups = None if task.groups is None else len(np.unique(task.groups))
    gate_text, warnings = promise(options.reject, rejected, n_groups)
    split_text = _split_text(dataset, finished, n_groups)
    estimator = finished.fit.estimator
    details = estimator.details()
    importances = np.zeros(task.X.shape[1])
    importances[finished.split.scaler.columns] = finished.split.importances
    record = {
        "method": finished.recipe.method,
        "params": {name: value for name, value in finished.recipe.params.items() if name != "class_weight"},
        "seed": options.seed,
        "reject": options.reject,
        "rows": len(task.y),
        "class_rows": np.bincount(task.y).tolist(),
        "split_text": split_text,
        "accuracy_text": _accuracy_text(held_out, len(classes), split_text),
        "gate_text": gate_text,
        "held_out": held_out_record(held_out, rejected, len(classes)),
        "gate_plan": finished.plan and asdict(finished.plan),
        "unseen_recall": finished.unseen_recall,
        "precision": finished.precision.to_json(),
        "fidelity": asdict(finished.fidelity),
        "screen": finished.screening and asdict(finished.screening),
        "mcu": options.budget.mcu,
        "frontier": frontier,
        "importances": importances.round(4).tolist(),
        "details": details,
        "notes": list(dataset.notes),
        "warnings": [
            *warnings,
            *_class_warnings(held_out, rejected, classes, options.reject),
            *filter(None, [details.get("warning")]),
        ],
    }
    if state := estimator.state():
        scaler = {
            f"scaler_{name}": value
            for name, value in vars(finished.fit.scaler).items()
            if name != "n_features"
        }
        state |= scaler
        record["params"] = estimator.get_params() | record["params"]
    return replace(model, record=record, state=state)


def held_out_record(held_out: HeldOut, rejected: np.ndarray, n_classes: int) -> dict[str, Any]:
    """Counts by true and nearest class, and the error among accepted rows as more and more are rejected."""
    right, cells = held_out.nearest == held_out.y, held_out.y * n_classes + held_out.nearest
    errors = np.cumsum(~right[np.argsort(held_out.novelty, kind="stable")])
    kept = np.unique(
        np.round(len(right) * (1 - np.linspace(0, 0.7, _CURVE_POINTS) ** 2)).astype(int).clip(1)
    )[::-1]

    def counts(chosen: np.ndarray) -> list[list[int]]:
        return np.bincount(chosen, minlength=n_classes**2).reshape(n_classes, n_classes).tolist()

    return {
        "rows": len(right),
        "accuracy": float(right.mean()),
        "rejected": float(rejected.mean()),
        "confusion": counts(cells),
        "rejected_confusion": counts(cells[rejected]),
        "curve": np.column_stack([1 - kept / len(right), errors[kept - 1] / kept]).round(5).tolist(),
    }


def _split_text(dataset: Dataset, finished: Finished, n_groups: int | None) -> str:
    folds = f"{finished.n_folds} fold{'s' if finished.n_folds > 1 else ''}"
    if n_groups is None:
        return f"{folds} of rows drawn at random"
    return f"{folds} that keep each of {n_groups} groups whole" + (
        f" ({dataset.grouping})" if dataset.grouping else ""
    )


def _accuracy_text(held_out: HeldOut, n_classes: int, split_text: str) -> str:
    if n_classes == 1:
        return ONE_CLASS_TEXT
    return (
        f"{100 * np.mean(held_out.nearest == held_out.y):.1f}% on "
        f"{len(held_out.y):,} held-out rows, in {split_text}"
    )


def _class_warnings(held_out: HeldOut, rejected: np.ndarray, classes: np.ndarray, rate: float) -> list[str]:
    tested = np.bincount(held_out.y, minlength=len(classes))
    found = np.bincount(held_out.y[held_out.y == held_out.nearest], minlength=len(classes))
    warnings = []
    if (tested == 0).any():
        warnings.append(
            f"No row of {listed(classes[tested == 0])} was held out, so the accuracy does not cover that."
        )
    if (missed := found < _POOR_RECALL * tested).any():
        warnings.append(
            f"Most held-out rows of {listed(classes[missed])} were misnamed. More rows of that would help."
        )
    refused = np.bincount(held_out.y[rejected], minlength=len(classes))
    if (shunned := (refused > 1) & (refused > (_POOR_ACCEPTANCE + rate) * tested)).any():
        share = refused[shunned].sum() / tested[shunned].sum()
        warnings.append(
            f"The gate rejected {share:.0%} of the held-out rows of {listed(classes[shunned])}. "
            "More rows of that would help."
        )
    return warnings
