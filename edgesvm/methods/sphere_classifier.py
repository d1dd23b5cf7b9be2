"""Training of the compact-wrapping classifier (Yang et al., 2021): a small sphere around each class."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from edgesvm.machine import Inputs, Machine
from edgesvm.methods.base import MachineClassifier
from edgesvm.methods.folds import make_folds
from edgesvm.methods.metric import class_spread, distance_to_nearest, feature_weights
from edgesvm.methods.requirements import FLAG, FRACTION, GAMMA, POSITIVE, Requirement, one_of, whole
from edgesvm.methods.sphere import Sphere, fit_sphere, machine_from_spheres
from edgesvm.methods.wrapping_set import wrapping_set

_MULTIPLES = (1.0, 2.0, 4.0, 8.0)
_FOLDS = 5
_VANISHED = 1e-4  # a score below this is lost in 16 bits
_ACCURACY_TIE = 0.005
_RECALL_TIE = 0.005
_USUAL_REJECT = 0.02


class SphereClassifier(MachineClassifier):
    """Predicts the class whose sphere scores highest; a score is 1 on the surface and larger inside.

    gamma: a number, in the space of the weighted features; else `gamma_multiple` over the classes' spread.
    gamma_multiple: "auto" cross-validates 1, 2, 4 and 8, and of those within half a point in accuracy
        takes the smallest that is as good at rejecting a class whose sphere is taken away.
    weigh_features: multiply each feature by its importance, and divide it by its local spread.
    nu: the worth of a wide margin beside a small radius.
    f_in, f_out: bounds on the shares of a class outside its sphere, and of negatives inside its margin.
    negatives: how many of the nearest rows of other classes a sphere keeps out.
    wrapping: synthetic negatives around the class: "none", "rescaled" or "paper".
    class_rows: a larger class is fitted on a random sample of this many rows.

    After `fit`: `spheres_`, `feature_weights_`, `gamma_`, and the training `rows_` and `row_classes_`.
    """

    _fewest_classes = 1
    _requirements: ClassVar[dict[str, Requirement]] = {
        "gamma": GAMMA,
        "gamma_multiple": one_of("auto") | POSITIVE,
        "weigh_features": FLAG,
        "nu": POSITIVE,
        "f_in": FRACTION,
        "f_out": FRACTION,
        "negatives": whole(0),
        "wrapping": one_of("none", "rescaled", "paper"),
        "class_rows": whole(1),
    }

    def __init__(
        self,
        *,
        gamma: float | str = "scale",
        gamma_multiple: float | str = "auto",
        weigh_features: bool = True,
        nu: float = 0.5,
        f_in: float = 0.05,
        f_out: float = 0.01,
        negatives: int = 200,
        wrapping: str = "none",
        class_rows: int = 1000,
        random_state: int | None = 0,
    ) -> None:
        self.gamma = gamma
        self.gamma_multiple = gamma_multiple
        self.weigh_features = weigh_features
        self.nu = nu
        self.f_in = f_in
        self.f_out = f_out
        self.negatives = negatives
        self.wrapping = wrapping
        self.class_rows = class_rows
        self.random_state = random_state

    def details(self) -> dict[str, Any]:
        """Lists follow `classes_`. A margin is in squared kernel distance, and negative on overlap."""
        return {
            "radii": [sphere.radius for sphere in self.spheres_],
            "margins": [sphere.margin for sphere in self.spheres_],
            "sphere_vectors": [len(sphere.vectors) for sphere in self.spheres_],
            "gamma": self.gamma_,
        }

    def first_sphere(self, X: ArrayLike) -> np.ndarray:
        """The paper's rule: (rows,) the index of the first class whose sphere holds each row, or -1."""
        inside = self.to_machine().scores(self._checked(X)) >= 1
        return np.where(inside.any(axis=1), inside.argmax(axis=1), -1)

    def _choose(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None) -> dict[str, Any]:
        """Also stores the rows and fixes the feature weights, which the search and the fit share."""
        self.seed_ = self._seed()
        order = np.random.default_rng(self.seed_).permutation(len(y))
        self.rows_, self.row_classes_ = X[order], y[order]
        sample = self._sample()
        self.feature_weights_ = np.ones(X.shape[1])
        if self.weigh_features and len(self.classes_) > 1:
            self.feature_weights_ = feature_weights(self.rows_[sample], self.row_classes_[sample], self.seed_)
        if not isinstance(self.gamma, str) or self.gamma_multiple != "auto":
            return {}
        return {"gamma_multiple": self._search(None if groups is None else groups[order[sample]])}

    def _search(self, groups: np.ndarray | None) -> float:
        if len(self.classes_) == 1:
            return _MULTIPLES[0]
        points, y = self._sampled_points()
        gammas = np.array(_MULTIPLES) / class_spread(points, y)
        folds, scores = make_folds(y, groups, _FOLDS, self.seed_), []
        for train, test in folds:
            problems = [self._problem(points[train], y[train], label) for label in range(len(self.classes_))]
            pools = ([self._solve(problem, gamma) for problem in problems] for gamma in gammas)
            inputs = Inputs.identity(points.shape[1])
            scores.append(
                [
                    machine_from_spheres(pool, inputs, gamma).scores(points[test])
                    for pool, gamma in zip(pools, gammas, strict=True)
                ]
            )
        if not folds:
            return _MULTIPLES[0]
        truth = y[np.concatenate([test for _, test in folds])]
        accuracy, recall = np.transpose([_merits(each, truth) for each in np.concatenate(scores, axis=1)])
        recall[accuracy < accuracy.max() - _ACCURACY_TIE] = -1
        return _MULTIPLES[np.argmax(recall >= recall.max() - _RECALL_TIE)]

    def _fit(self, X: np.ndarray, y: np.ndarray) -> Machine:
        if isinstance(self.gamma, str):
            self.gamma_ = self._setting("gamma_multiple") / class_spread(*self._sampled_points())
        else:
            self.gamma_ = float(self.gamma)
        self.spheres_ = self._fit_spheres(np.arange(len(self.classes_)))
        return self._pooled()

    def _fit_spheres(self, classes: np.ndarray) -> list[Sphere]:
        points, y = self._sampled_points()
        return [self._solve(self._problem(points, y, label), self.gamma_) for label in classes]

    def _pooled(self) -> Machine:
        return machine_from_spheres(self.spheres_, Inputs.weighted(self.feature_weights_), self.gamma_)

    def _sample(self) -> np.ndarray:
        """Positions of the first `class_rows` stored rows of each class, which lie in random order."""
        members = (np.flatnonzero(self.row_classes_ == label) for label in range(len(self.classes_)))
        return np.concatenate([rows[: self.class_rows] for rows in members])

    def _sampled_points(self) -> tuple[np.ndarray, np.ndarray]:
        sample = self._sample()
        return self.rows_[sample] * self.feature_weights_, self.row_classes_[sample]

    def _problem(self, points: np.ndarray, y: np.ndarray, label: int) -> tuple[np.ndarray, np.ndarray]:
        """One class's positives and negatives."""
        positives, others = points[y == label], points[y != label]
        nearest = np.argsort(distance_to_nearest(others, positives), kind="stable")[: self.negatives]
        if self.wrapping == "none":
            return positives, others[nearest]
        wrap = wrapping_set(positives, self.wrapping, np.random.default_rng(self.seed_))
        return positives, np.concatenate([others[nearest], wrap])

    def _solve(self, problem: tuple[np.ndarray, np.ndarray], gamma: float) -> Sphere:
        return fit_sphere(*problem, gamma, self.nu, self.f_in, self.f_out)


def _merits(scores: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """From held-out (rows, classes) scores: accuracy, and the share rejected without their own sphere."""
    best = scores.max(axis=1)
    rivals = np.where(y[:, None] == np.arange(scores.shape[1]), 0, scores).max(axis=1)
    right = (scores.argmax(axis=1) == y) & (best > _VANISHED)
    return float(right.mean()), float(np.mean(rivals < np.quantile(best, _USUAL_REJECT)))
