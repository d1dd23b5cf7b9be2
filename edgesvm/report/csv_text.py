"""CSV output, in which users' text stays text."""

import csv
import io
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from edgesvm.data.dataset import Dataset
from edgesvm.fixed.stages import Reason
from edgesvm.model import Model

# What a spreadsheet would run: a formula, not a signed number or a lone sign.
_FORMULA = re.compile(r"[=@\t\r].|[+-](?![\d.,]*([eE][+-]?\d+)?$)", re.DOTALL)


def predictions_csv(model: Model, dataset: Dataset) -> str:
    verdicts, gate = model.classify(dataset), model.machine.gate
    names = _inert(np.array([*map(str, model.classes), model.unknown]))
    return _csv(
        {
            "prediction": names[verdicts.label],
            "nearest": names[verdicts.nearest],
            "reason": np.array([reason.name.lower() for reason in Reason], dtype=object)[verdicts.reason],
            "margin": (verdicts.margin / model.machine.one).round(4),
            "novelty": (verdicts.novelty / (gate.unit if gate else 1)).round(4),
        }
        | {name: _inert(values) for name, values in dataset.origin.items()}
    )


def features_csv(dataset: Dataset) -> str:
    columns = dataset.origin | dict(zip(dataset.schema.names, dataset.X.T.astype(np.int64), strict=True))
    columns |= {
        name: values
        for name, values in (("group", dataset.groups), ("label", dataset.y))
        if values is not None
    }
    return _csv({name: _inert(values) for name, values in columns.items()})


def _inert(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind not in "UO":
        return values
    distinct, codes = np.unique(values.astype(str), return_inverse=True)
    return np.array(
        [f"'{text}" if _FORMULA.match(text) else text for text in distinct.tolist()], dtype=object
    )[codes]


def _csv(columns: Mapping[str, Any]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_inert(np.array(list(columns))))
    writer.writerows(zip(*(values.tolist() for values in columns.values()), strict=True))
    return text.getvalue()
