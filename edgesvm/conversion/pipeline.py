"""Conversion from end to end: an original and rows in, a Model out."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from edgesvm.conversion.compression import compress
from edgesvm.conversion.direct import LEAST_AGREEMENT, direct_model, integer_answers
from edgesvm.conversion.original import Original
from edgesvm.conversion.rows import rows_for
from edgesvm.conversion.scikit import read_estimator
from edgesvm.data.dataset import Dataset, label_indices
from edgesvm.data.tables import check_classes
from edgesvm.errors import DataError
from edgesvm.model import Model
from edgesvm.options import DEFAULT_CORE, Budget, Options, parse_bytes

_MOST_ROWS = 100_000


def convert(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    flash: int | str | None = None,
    ram: int | str | None = None,
    instructions: int | None = None,
    mcu: str = DEFAULT_CORE,
    reject: float = 0,
    seed: int = 0,
    jobs: int | None = None,
) -> Model:
    """The integer form of a fitted SVC, NuSVC, LinearSVC or OneClassSVM, alone or in a Pipeline or a search.

    X: typical rows, as `model.predict` takes them. The result agrees with `model` on at least 99.8% of them;
        `record["agreement"]` holds the figure.
    y: their labels, only to record the accuracy of both models.
    flash, ram, instructions: budgets on the core `mcu`. If the model exceeds one, a smaller model is trained
        to imitate it, and its agreement is measured on held-out rows, with no floor.
    reject: the share of known rows that may be called unknown; by default there is no gate.
    """
    budget = Budget(parse_bytes(flash, "flash"), parse_bytes(ram, "RAM"), instructions, mcu)
    options = Options(reject=reject, budget=budget, seed=seed, jobs=jobs)
    return convert_original(*rows_for(read_estimator(model), X, y), options)


def convert_original(original: Original, data: Dataset, options: Options) -> Model:
    check_classes(original.classes)
    if original.one_class and options.reject:
        raise DataError(
            "A one-class model's gate is the original's own boundary, so it takes no reject rate. "
            "Convert it without one, then move the boundary with `edgesvm update --calibrate`."
        )
    notes = [*data.notes, *filter(None, [original.caveat])]
    if len(data.X) > _MOST_ROWS:
        notes.append(f"Converted with {_MOST_ROWS:,} of the {len(data.X):,} rows, drawn at random.")
        data = data.take(np.random.default_rng(options.seed).permutation(len(data.X))[:_MOST_ROWS])
    answers = original.answer(data.X)
    model = direct_model(original, data, answers, options)
    compressed = model is None
    if model is None:
        model, held = compress(original, data, answers, options)
        data, answers = data.take(held), answers[held]

    agreement = _agreement(original, model, data, answers) | {"compressed": compressed}
    warnings = model.record["warnings"]
    if agreement["share"] < LEAST_AGREEMENT:
        warnings = [
            f"To fit the budget the model was compressed, and answers otherwise than the original on "
            f"{1 - agreement['share']:.1%} of held-out rows.",
            *warnings,
        ]
    record = {
        "agreement": agreement,
        "accuracy_text": _agreement_text(agreement),
        "notes": notes + model.record["notes"],
        "warnings": warnings,
    }
    return replace(model, record=model.record | record)


def _agreement(original: Original, model: Model, data: Dataset, answers: np.ndarray) -> dict[str, Any]:
    """With labels, also the accuracy of both models on the rows of known classes."""
    originals = np.append(label_indices(model.classes, original.classes), -1)
    own = originals[integer_answers(model.machine, data.X)]
    agreement = {"original": original.title, "rows": len(answers), "share": float(np.mean(own == answers))}
    if data.y is None or original.one_class:
        return agreement
    truth = label_indices(data.y, original.classes)
    if not (known := truth >= 0).any():
        return agreement
    return agreement | {
        "accuracy": float(np.mean((own == truth)[known])),
        "original_accuracy": float(np.mean((answers == truth)[known])),
    }


def _agreement_text(agreement: dict[str, Any]) -> str:
    share = math.floor(round(agreement["share"] * 1e4, 6)) / 1e4  # so that only every row shows as 100%
    rows = f"{agreement['rows']:,} {'held-out' if agreement['compressed'] else 'given'} rows"
    text = f"agrees with the original ({agreement['original']}) on {share:.2%} of {rows}"
    if "accuracy" not in agreement:
        return f"not measured; {text}"
    return (
        f"{text}; {agreement['accuracy']:.1%} of them are right, against "
        f"{agreement['original_accuracy']:.1%} for the original, which may have trained on them"
    )
