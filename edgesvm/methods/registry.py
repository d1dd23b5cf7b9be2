"""The published methods by name, with what a generic tuner needs to know of each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgesvm.methods.base import MachineClassifier
from edgesvm.methods.compact import CompactSVC
from edgesvm.methods.meb import MEBSVC
from edgesvm.methods.monitor import Monitor
from edgesvm.methods.refine import RefinedSVC
from edgesvm.methods.svbm import SVBMClassifier
from edgesvm.methods.svm import KernelSVC
from edgesvm.methods.svm_knn import SVMKNNClassifier
from edgesvm.methods.wrap import WrappingClassifier

Params = Mapping[str, Any]


@dataclass(frozen=True)
class Axis:
    """The values to try for one parameter, smoothest model first, and the one to start from."""

    values: tuple[Any, ...]
    start: Any


@dataclass(frozen=True)
class Method:
    estimator: type[MachineClassifier]
    summary: str
    paper: Params  # the parameters that give the paper's own form
    # axes(params, X, y): an Axis for each parameter worth searching that `params` does not fix.
    axes: Callable[[Params, np.ndarray, np.ndarray], dict[str, Axis]]
    tuned_as: type[MachineClassifier] | None = None  # a cheaper estimator that stands in while tuning

    def for_tuning(self, params: Params) -> MachineClassifier:
        """The estimator to score a point of the axes with, given those of `params` that it knows."""
        estimator = (self.tuned_as or self.estimator)()
        return estimator.set_params(**{name: params[name] for name in estimator.get_params() & params.keys()})


def _free(params: Params, **axes: Axis) -> dict[str, Axis]:
    return {name: axis for name, axis in axes.items() if name not in params}


def _svm_axes(params: Params, X: np.ndarray, y: np.ndarray) -> dict[str, Axis]:
    kernel, d = params.get("kernel", "rbf"), X.shape[1]
    if kernel == "linear":
        return _free(params, C=Axis((0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0), 1.0))
    # Only the RBF kernel stays bounded and useful at a large gamma.
    multiples = (0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, *((10, 30, 100) if kernel == "rbf" else ()))
    axes = {
        "C": Axis((0.01, 0.1, 1.0, 10.0, 100.0, 1000.0, 10_000.0), 10.0),
        "gamma": Axis(tuple(m / d for m in multiples), (0.1 if kernel == "sigmoid" else 1) / d),
    }
    if kernel == "poly":
        axes["coef0"] = Axis((0.0, 1.0), 1.0)
    if kernel == "sigmoid":
        axes["coef0"] = Axis((-1.0, 0.0), 0.0)
    return _free(params, **axes)


def _refine_axes(params: Params, X: np.ndarray, y: np.ndarray) -> dict[str, Axis]:
    return _free(params, C=Axis((0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 10.0, 100.0), 1.0))


def _no_axes(params: Params, X: np.ndarray, y: np.ndarray) -> dict[str, Axis]:
    return {}


METHODS: dict[str, Method] = {
    "compact": Method(CompactSVC, "a few learned vectors in a learned projection", {}, _no_axes),
    "monitor": Method(Monitor, "normal or unknown, from one class", {}, _no_axes),
    "svm": Method(
        KernelSVC, "a one-vs-one SVM with a linear, RBF, polynomial or sigmoid kernel", {}, _svm_axes
    ),
    "refine": Method(
        RefinedSVC,
        "a linear SVM refined by its own weights, for few rows and many features",
        {"rescale": False, "C": 1.0},
        _refine_axes,
    ),
    "meb": Method(
        MEBSVC,
        "an RBF SVM on the rows that minimum enclosing balls keep, for very large tables",
        {"mode": "paper"},
        _svm_axes,
        tuned_as=KernelSVC,
    ),
    "wrap": Method(
        WrappingClassifier,
        "a tight sphere around each class, for rejecting unseen faults and learning incrementally",
        {"wrapping": "paper", "weigh_features": False, "nu": 10.0, "f_in": 0.011, "f_out": 0.1},
        _no_axes,
    ),
    "svbm": Method(
        SVBMClassifier,
        "boosted SVMs, collapsed to one pool of vectors",
        {"early_stop": False},
        _svm_axes,
        tuned_as=KernelSVC,
    ),
    "svm-knn": Method(
        SVMKNNClassifier,
        "an SVM whose unsure rows go to the nearest support vectors",
        {"threshold": 0.8, "k": 1},
        _svm_axes,
        tuned_as=KernelSVC,
    ),
}
