"""A reduced-set SVM: a few learned RBF vectors in a learned projection of selected features."""

import math
from dataclasses import replace
from typing import ClassVar

import numpy as np

from edgesvm.machine import Inputs, Machine
from edgesvm.methods.base import MachineClassifier
from edgesvm.methods.clustering import class_means, class_whitening, clusters
from edgesvm.methods.compact_solver import KERNEL, Examples, Parameters, solve
from edgesvm.methods.distillation import taught_examples
from edgesvm.methods.requirements import CLASS_WEIGHT, FLAG, POSITIVE, Requirement, number, one_of, whole
from edgesvm.methods.sampling import stratified_sample
from edgesvm.methods.selection import least_replaceable, most_important, selection_importances

_START_ROWS = 4000
_ROTATING_RIDGE = 30.0
_MOST_EFFORT_ON_FEW_ROWS = 2
_FIRST_FIT_SHARE = 0.5  # of the steps
_BETWEEN_CLASS_EMPHASIS = 3
_START_COEFFICIENT = 1.5
_START_EXPONENT = 0.35  # a typical row starts with a kernel value of exp(-this) for its nearest vector
_TAIL, _TAIL_EXPONENT = 0.999, 3.0  # and this share of the rows with at least exp(-that)


class CompactSVC(MachineClassifier):
    """The accuracy of a full RBF SVM from tens of vectors, each of which belongs to one class.

    n_vectors: in all; every class gets at least one.
    n_dimensions: of the projection, at most the number of features read.
    n_features: how many features to use, by extra-trees importance; None for all.
    n_kept: of those, how many to read in the end: the ones that a first fit could least do without.
    whiten: start from a space in which classes vary equally in every direction. It brings out small
        differences between features that are nearly collinear, and the noise in them too.
    noise: added to the rows while learning, relative to the spread of the rows around a vector.
    teacher_C, teacher_gamma: with a C, learn from the answers of that RBF SVM instead of from the labels,
        which serves better where rows are few. Without a gamma it is 1 / features.
    steps: of the optimiser; None for a number that suits the size of the problem.
    effort: multiplies that number; by at most 2 where the weights outnumber the rows.
    """

    _requirements: ClassVar[dict[str, Requirement]] = {
        "n_vectors": whole(1),
        "n_dimensions": whole(1),
        "n_features": one_of(None) | whole(1),
        "n_kept": one_of(None) | whole(1),
        "whiten": FLAG,
        "noise": number("a number from 0 up", lambda value: value >= 0),
        "teacher_C": one_of(None) | POSITIVE,
        "teacher_gamma": one_of(None) | POSITIVE,
        "steps": one_of(None) | whole(1),
        "effort": whole(1),
        "class_weight": CLASS_WEIGHT,
    }

    def __init__(
        self,
        n_vectors: int = 48,
        *,
        n_dimensions: int = 12,
        n_features: int | None = None,
        n_kept: int | None = None,
        whiten: bool = False,
        noise: float = 0.4,
        teacher_C: float | None = None,
        teacher_gamma: float | None = None,
        steps: int | None = None,
        effort: int = 4,
        class_weight: dict | str | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_vectors = n_vectors
        self.n_dimensions = n_dimensions
        self.n_features = n_features
        self.n_kept = n_kept
        self.whiten = whiten
        self.noise = noise
        self.teacher_C = teacher_C
        self.teacher_gamma = teacher_gamma
        self.steps = steps
        self.effort = effort
        self.class_weight = class_weight
        self.random_state = random_state

    def _fit(self, X: np.ndarray, y: np.ndarray) -> Machine:
        seed = self._seed()
        sample = stratified_sample(y, _START_ROWS, seed)
        inputs = Inputs.identity(X.shape[1])
        if self.n_features is not None and self.n_features < X.shape[1]:
            importances = selection_importances(X[sample], y[sample], seed)
            inputs = inputs.take(most_important(importances, self.n_features))
        X = X[:, inputs.columns]

        rows, labels, weights = X[sample], y[sample], self._class_weights(y)
        examples = Examples(X, y, weights[y])
        if self.teacher_C is not None:
            gamma = self.teacher_gamma or 1 / X.shape[1]
            examples = taught_examples(rows, labels, weights, self.teacher_C, gamma, seed, self.effort)
        if self.n_kept is not None and self.n_kept < X.shape[1]:
            first = self._learn(inputs, rows, labels, examples, _FIRST_FIT_SHARE).projection
            assert first is not None
            kept = least_replaceable(rows, first.T, self.n_kept)
            inputs, rows, examples = (
                inputs.take(kept),
                rows[:, kept],
                replace(examples, X=examples.X[:, kept]),
            )
        return self._learn(inputs, rows, labels, examples)

    def _learn(
        self, inputs: Inputs, rows: np.ndarray, labels: np.ndarray, examples: Examples, share: float = 1
    ) -> Machine:
        """Starts from the clusters of `rows`, and takes a share of the usual steps over the examples."""
        seed, middle = self._seed(), rows.mean(axis=0)
        space = class_whitening(rows, labels, None if self.whiten else _ROTATING_RIDGE)
        start, owners, spread = self._start((rows - middle) @ space, labels, seed)
        n_rows = len(examples.y if self.teacher_C is None else rows)
        steps = math.ceil(share * (self.steps or self._usual_steps(n_rows, start)))
        examples = replace(examples, X=(examples.X - middle) @ space)
        found = solve(start, owners, examples, self.noise * spread, steps, np.random.default_rng(seed))

        projection = space @ found.projection
        return Machine(
            len(self.classes_),
            inputs,
            found.coefficients * (owners == np.arange(len(self.classes_))[:, None]),
            found.biases,
            "largest",
            projection=projection.T,
            vectors=found.vectors + middle @ projection,
            kernel=KERNEL,
        )

    def _start(self, X: np.ndarray, y: np.ndarray, seed: int) -> tuple[Parameters, np.ndarray, float]:
        """Parameters to start from, each vector's class, and how far rows lie from theirs along one axis."""
        directions = _main_directions(X, y, self.n_dimensions)
        centres, residuals = [], []
        for label, count in enumerate(_share_out(self.n_vectors, np.bincount(y))):
            rows = X[y == label]
            members = clusters(rows @ directions, count, seed)[1]
            centres.append(class_means(rows, members))
            residuals.append(rows - centres[-1][members])
        owners = np.repeat(np.arange(len(centres)), [len(own) for own in centres])
        residual = np.concatenate(residuals)
        # A centre sits too close to the rows that made it, the more so the fewer they are.
        optimism = (len(X) + len(owners)) / max(len(X) - len(owners), 1)
        squared = ((residual @ directions) ** 2).sum(axis=1)
        typical = optimism * max(np.median(squared), squared.mean() / 4) or 1.0
        # Widely separated classes must still feel each other's vectors.
        typical = max(typical, 1e-3 * (X @ directions).var(axis=0).sum())
        # So must the rows of a heavy tail: out of every vector's reach, they would pull on nothing.
        typical = max(typical, np.quantile(squared, _TAIL) * _START_EXPONENT / _TAIL_EXPONENT)
        projection = directions * np.sqrt(_START_EXPONENT / typical)
        start = Parameters(
            projection,
            np.concatenate(centres) @ projection,
            np.full(len(owners), _START_COEFFICIENT),
            np.zeros(len(centres)),
        )
        return start, owners, float(np.sqrt(optimism * np.mean(residual**2)))

    def _usual_steps(self, n_rows: int, start: Parameters) -> int:
        """More rows and more vectors take longer to settle, up to a point."""
        steps = max(22 * n_rows**0.4, min(n_rows / 4, 1600)) * max(len(start.vectors) / 48, 1) ** 0.25
        # With fewer rows than weights, more steps would only fit their noise.
        determined = self.teacher_C is not None or n_rows > start.projection.size + start.vectors.size
        effort = self.effort if determined else min(self.effort, _MOST_EFFORT_ON_FEW_ROWS)
        return effort * int(np.clip(steps, 150, 4000))


def _main_directions(X: np.ndarray, y: np.ndarray, dimensions: int) -> np.ndarray:
    """(features, dimensions): the principal axes, with differences between classes counted extra."""
    centred = X - X.mean(axis=0)
    means = class_means(centred, y)
    scatter = centred.T @ centred / len(X) + _BETWEEN_CLASS_EMPHASIS * means.T @ means / len(means)
    return np.linalg.eigh(scatter)[1][:, ::-1][:, :dimensions]


def _share_out(total: int, class_sizes: np.ndarray) -> np.ndarray:
    """Each class's part of `total` vectors: at least one, more for a larger class, at most its rows."""
    shares = np.cumsum(np.sqrt(class_sizes)) / np.sqrt(class_sizes).sum()
    spare = np.diff(np.round(shares * max(total - len(class_sizes), 0)), prepend=0).astype(int)
    return np.minimum(1 + spare, class_sizes)
