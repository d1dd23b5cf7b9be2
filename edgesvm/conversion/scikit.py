"""Fitted scikit-learn models."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA, IncrementalPCA, TruncatedSVD
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    RobustScaler,
    StandardScaler,
)
from sklearn.svm import SVC, LinearSVC, NuSVC, OneClassSVM
from sklearn.utils.validation import check_is_fitted

from edgesvm.conversion.original import Front, Original, kernel_params, one_class_machine
from edgesvm.data.dataset import NORMAL
from edgesvm.data.schema import as_array
from edgesvm.data.sheet import check_size
from edgesvm.errors import DataError
from edgesvm.machine import Inputs, Kernel, Machine
from edgesvm.methods.svm import KERNEL, pooled_machine

_SUPPORTED_STEPS = (
    "StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler, PCA, IncrementalPCA, TruncatedSVD, "
    "SimpleImputer, feature selectors, and a ColumnTransformer of these"
)
_BREAK_TIES = "break_ties=True has no equal in the header, which gives a tied vote to the first class."


def read_estimator(model: Any) -> Original:
    *steps, svm = _flattened(model) or [model]
    if not isinstance(svm, SVC | NuSVC | LinearSVC | OneClassSVM):
        raise DataError(
            f"{type(svm).__name__} cannot be converted. Give a fitted SVC, NuSVC, LinearSVC or OneClassSVM, "
            "alone or at the end of a Pipeline, or use edgesvm.train."
        )
    machine = _machine(_fitted(svm))
    first = (steps or [svm])[0]
    front = Front.identity(getattr(first, "n_features_in_", machine.inputs.n_features))
    check_size("The model", 1, len(front.shift))
    for step in steps:
        front = _through(front, step)
    names = first.feature_names_in_.tolist() if hasattr(first, "feature_names_in_") else None
    one_class = isinstance(svm, OneClassSVM)
    classes = np.array([NORMAL] if one_class else svm.classes_.tolist())

    def answer(X: np.ndarray) -> np.ndarray:
        labels = model.predict(X.copy() if names is None else pd.DataFrame(X, columns=names, copy=True))
        return np.where(labels > 0, 0, -1) if one_class else np.searchsorted(svm.classes_, labels)

    params = kernel_params(machine.kernel or Kernel("linear"))
    params |= {name: float(value) for name in ("C", "nu") if (value := svm.get_params().get(name))}
    title = " + ".join(type(step).__name__ for step in [*steps, svm])
    caveat = _BREAK_TIES if getattr(svm, "break_ties", False) and len(classes) > 2 else ""
    return Original(title, front, machine, classes, answer, params, names, caveat)


def _flattened(model: Any) -> list[Any]:
    """The estimators that a row passes through, in order."""
    if model is None or (isinstance(model, str) and model == "passthrough"):
        return []
    if isinstance(model, Pipeline):
        return [inner for _, step in model.steps for inner in _flattened(step)]
    if hasattr(model, "refit") and hasattr(model, "estimator"):  # any of the parameter searches
        if not hasattr(_fitted(model), "best_estimator_"):
            raise DataError(f"This {type(model).__name__} kept no model. Fit it with refit=True.")
        return _flattened(model.best_estimator_)
    return [model]


def _fitted(estimator: Any) -> Any:
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise DataError(
            f"The {type(estimator).__name__} is not fitted. Call fit before converting."
        ) from None
    return estimator


def _machine(svm: Any) -> Machine:
    if isinstance(svm, LinearSVC):
        weights = as_array(svm.coef_).astype(float)
        biases, inputs = np.zeros(len(weights)) + svm.intercept_, Inputs.identity(weights.shape[1])
        if len(weights) == 1:
            return Machine(2, inputs, -weights, -biases, "votes")
        return Machine(len(weights), inputs, weights, biases, "largest")
    if not isinstance(svm.kernel, str) or not KERNEL.holds(svm.kernel):
        name = getattr(svm.kernel, "__name__", svm.kernel)
        raise DataError(f"The kernel {name!r} cannot run on a device. Fit the model with {KERNEL.wording}.")
    if not isinstance(svm, OneClassSVM):
        return pooled_machine(svm)
    kind: Any = svm.kernel
    kernel = Kernel(kind, float(svm._gamma), float(svm.coef0), int(svm.degree))
    return one_class_machine(
        as_array(svm.support_vectors_), as_array(svm.dual_coef_), svm.intercept_[0], kernel
    )


def _through(front: Front, step: Any) -> Front:
    """The front, followed by one more transformer."""
    name = type(step).__name__
    if isinstance(step, FunctionTransformer) and step.func is None:
        return front
    if isinstance(step, StandardScaler):
        return _standardised(front, _fitted(step).mean_ if step.with_mean else None, _fitted(step).scale_)
    if isinstance(step, RobustScaler):
        return _standardised(front, _fitted(step).center_, step.scale_)
    if isinstance(step, MaxAbsScaler):
        front = _standardised(front, None, _fitted(step).scale_)
        return front.clipped(-1, 1, name) if getattr(step, "clip", False) else front
    if isinstance(step, MinMaxScaler):
        front = front.scaled(_fitted(step).scale_, step.min_)
        return front.clipped(step.feature_range[0], step.feature_range[1], name) if step.clip else front
    if isinstance(step, PCA | IncrementalPCA):
        front = _standardised(front, _fitted(step).mean_, None).then(step.components_)
        deviations = np.sqrt(step.explained_variance_)
        return front.scaled(1 / deviations.clip(np.finfo(deviations.dtype).eps)) if step.whiten else front
    if isinstance(step, TruncatedSVD):
        return front.then(_fitted(step).components_)
    if isinstance(step, SelectorMixin):
        return front.selected(_fitted(step).get_support(indices=True))
    if isinstance(step, SimpleImputer):
        return _imputed(front, _fitted(step))
    if isinstance(step, ColumnTransformer):
        return _side_by_side(front, _fitted(step))
    raise DataError(
        f"The step {name} cannot be converted. The steps that can are {_SUPPORTED_STEPS}. "
        "Fit the model without it, or use edgesvm.train."
    )


def _standardised(front: Front, centre: np.ndarray | None, scale: np.ndarray | None) -> Front:
    front = front if centre is None else front.scaled(1.0, -centre.astype(float))
    return front if scale is None else front.scaled(1 / scale.astype(float))


def _imputed(front: Front, imputer: SimpleImputer) -> Front:
    if imputer.add_indicator or not pd.isna(imputer.missing_values):
        raise DataError("A SimpleImputer converts only with missing_values=nan and add_indicator=False.")
    values = imputer.statistics_.astype(float)
    return front.imputed(values).selected(np.flatnonzero(~np.isnan(values)))  # it drops an empty column


def _side_by_side(front: Front, columns: ColumnTransformer) -> Front:
    branches = []
    for name, transformer, _ in columns.transformers_:
        if transformer != "drop" and len(chosen := columns._transformer_to_input_indices[name]):
            branch = front.selected(chosen)
            for step in _flattened(transformer):
                branch = _through(branch, step)
            branches.append(branch.scaled((columns.transformer_weights or {}).get(name, 1.0)))
    low, high = np.max([b.low for b in branches], axis=0), np.min([b.high for b in branches], axis=0)
    if any(((b.low != low) | (b.high != high))[b.columns].any() for b in branches):
        raise DataError(
            "A ColumnTransformer that clips a column in one branch and also reads it in another cannot be "
            "converted. Fit its scalers with clip=False."
        )
    fills = np.fmax.reduce([branch.fills for branch in branches])
    if any((branch.fills < fills).any() for branch in branches):
        raise DataError("A ColumnTransformer that fills a column's gaps in two ways cannot be converted.")
    matrix = sparse.vstack([branch.matrix for branch in branches], format="csr")
    return Front(matrix, np.concatenate([branch.shift for branch in branches]), low, high, fills)
