"""A smaller model, trained to give the original's answers."""

from dataclasses import replace

import numpy as np

from edgesvm.conversion.original import Original
from edgesvm.conversion.rows import rows_near
from edgesvm.data.dataset import Dataset
from edgesvm.data.schema import as_float32, listed
from edgesvm.errors import DataError
from edgesvm.methods.sampling import stratified_sample
from edgesvm.model import Model
from edgesvm.options import Options
from edgesvm.training.pipeline import train_on
from edgesvm.training.updating import update

_HELD_OUT_SHARE = 0.2
_MOST_HELD_OUT_ROWS = 10_000
_FEWEST_ROWS = 20
_SYNTHETIC_ROWS_PER_ROW = 10
_MOST_SYNTHETIC_ROWS = 12_000
_ONE_CLASS_RATES = (0.001, 0.5)


def compress(
    original: Original, data: Dataset, answers: np.ndarray, options: Options
) -> tuple[Model, np.ndarray]:
    """The model, and the rows that neither it nor any synthetic row was made from."""
    if len(answers) < _FEWEST_ROWS:
        raise DataError(
            f"The model must be compressed to fit the budget, which takes at least {_FEWEST_ROWS} rows, "
            f"not {len(answers)}. Give more rows, or raise the budget."
        )
    count = max(round((1 - _HELD_OUT_SHARE) * len(answers)), len(answers) - _MOST_HELD_OUT_ROWS)
    taught = stratified_sample(np.unique(answers, return_inverse=True)[1], count, options.seed)
    held = np.setdiff1d(np.arange(len(answers)), taught)
    X, notes, warnings = data.X[taught], [], []
    if original.one_class:
        # A monitor learns from normal rows alone; its gate then rejects as large a share as the original does.
        rate = float(np.clip(np.mean(answers[taught] < 0), *_ONE_CLASS_RATES))
        model = train_on(Dataset(as_float32(X), None, None, data.schema), replace(options, reject=rate))
        notes.append(f"Compressed to a monitor that rejects {rate:.1%} of the rows, as the original does.")
    else:
        near = rows_near(X, min(_SYNTHETIC_ROWS_PER_ROW * len(X), _MOST_SYNTHETIC_ROWS), options.seed)
        y = original.classes[np.append(answers[taught], original.answer(near))]
        if len(np.unique(y)) < 2:
            raise DataError("The original gives every row the same class. To compress it, give rows of each.")
        model = train_on(Dataset(as_float32(np.vstack([X, near])), y, None, data.schema), options)
        notes.append(
            f"Compressed: trained on {len(X):,} rows and {len(near):,} synthetic ones, labelled by the original."
        )
        if len(missing := np.setdiff1d(original.classes, model.classes)):
            warnings.append(
                f"The original gave no row to {listed(missing)}, so this model never answers that."
            )
        if options.reject:  # synthetic rows spread wider than real ones, and would loosen the threshold
            model = update(model, calibrate=as_float32(data.X[held]), reject=options.reject)
            warnings += model.record.pop("changes")[1:]
    split_text = f"{len(held):,} rows drawn at random were set aside before any synthetic row was made"
    record = {"split_text": split_text, "held_out": None, "notes": notes, "warnings": warnings}
    return replace(model, record=model.record | record), held
