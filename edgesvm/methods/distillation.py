"""Examples from which a small model learns to answer as a full SVM does.

A few hundred rows do not pin down a learned projection and free vectors, so a compact model fits their noise.
The full SVM, with its fixed metric and exact penalty, does not, and it can label any number of points.
"""

from functools import lru_cache

import joblib
import numpy as np

from edgesvm.decision import row_blocks
from edgesvm.machine import Kernel, Machine
from edgesvm.methods.compact_solver import Examples
from edgesvm.methods.metric import squared_distances
from edgesvm.methods.sampling import drawn
from edgesvm.methods.svm import fit_svc

_POINTS_PER_ROW = 8
_FEWEST_POINTS, _MOST_POINTS = 1500, 6000
# A longer fit would learn so few by heart, and gets as many times more, within these limits.
_MOST_EFFORT, _MOST_VALUES = 6, 4_000_000
_NEIGHBOURS = 10
_TOWARD_NEIGHBOUR = 0.5  # at most, of the way there
_LOCAL_SPREAD = 0.4  # of the difference between two neighbours
# Only the inner half of the teacher's margin is copied. Beyond it, being on the right side is enough.
_COPIED_MARGIN = 0.5


def taught_examples(
    X: np.ndarray, y: np.ndarray, class_weights: np.ndarray, C: float, gamma: float, seed: int, effort: int
) -> Examples:
    """Points among the rows, with the answers and margins of an RBF SVM that is fitted to the rows."""
    usual = int(np.clip(_POINTS_PER_ROW * len(X), _FEWEST_POINTS, _MOST_POINTS))
    count = max(usual, min(usual * min(effort, _MOST_EFFORT), _MOST_VALUES // X.shape[1]))
    points = _points_among(X, class_weights[y], count, np.random.default_rng(seed))
    if not (lesson := _lesson(joblib.hash((X, y, class_weights, C, gamma, seed, count)))):
        teacher = fit_svc(X, y, C, Kernel("rbf", gamma), class_weights).pooled
        parts = [_leads(teacher, points[block]) for block in row_blocks(count, teacher.n_classes**2)]
        answers, margins = map(np.concatenate, zip(*parts, strict=True))
        lesson[:] = answers, np.clip(margins / _COPIED_MARGIN, 0, 1).astype(np.float32, order="F")
    return Examples(points, lesson[0], np.ones(len(points)), lesson[1])


@lru_cache(maxsize=8)
def _lesson(digest: str) -> list[np.ndarray]:
    """Holds a teacher's answers and margins, since a search tries many students on each of its splits."""
    return []


def _points_among(X: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Rows moved in the directions in which their neighbours lie, which is where new rows will fall."""
    near = min(_NEIGHBOURS + 1, len(X))
    neighbours = np.argpartition(squared_distances(X, X), near - 1, axis=1)[:, :near]
    seeds = drawn(weights / weights.sum(), count, rng)
    first, second, third = X[neighbours[seeds, rng.integers(near, size=(3, count))]]
    shares = _TOWARD_NEIGHBOUR * rng.random((count, 1))
    return X[seeds] + shares * (first - X[seeds]) + _LOCAL_SPREAD * (second - third)


def _leads(teacher: Machine, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(points,) the class whose worst duel goes best, and (points, classes) its score against each."""
    first, second = np.triu_indices(teacher.n_classes, 1)
    duels = np.full((teacher.n_classes, teacher.n_classes, len(points)), np.inf, dtype=np.float32)
    duels[first, second] = teacher.scores(points).T
    duels[second, first] = -duels[first, second]
    answers = duels.min(axis=1).argmax(axis=0)
    return answers, duels[answers, :, np.arange(len(points))]
