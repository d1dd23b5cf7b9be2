"""From an original to Machines that take raw rows, with less and less room around the rows that were given.

The header clips each input and spreads its bits over what is left. More room follows the original further out;
less room resolves it more finely.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from edgesvm.conversion.original import Original
from edgesvm.errors import DataError
from edgesvm.machine import Inputs, Machine
from edgesvm.methods.svm import fold_linear

# (headroom, quantile): an input reaches this many times as far from its centre as this share of the rows do.
_REACHES = ((4, 1.0), (2, 1.0), (1.1, 1.0), (2, 0.9995), (1.5, 0.999), (1.5, 0.997), (1.5, 0.99))
_VANISHING_EXPONENT = 14  # exp(-14) is less than a millionth
_CLEARANCES = (0, 1e-4, 1e-3, 4e-3)
_RIDGE = 1e-9


def lowerings(original: Original, X: np.ndarray) -> Iterator[Machine]:
    """A one-class machine's score is 1 on the original's boundary and larger inside."""
    if not len(original.front.columns):
        raise DataError("The model's steps leave it no feature to read, so there is nothing to convert.")
    machines = [original.machine]
    if original.one_class:
        machines = [_on_unit_boundary(original, X, clearance) for clearance in _CLEARANCES]
    elif original.caveat:  # hinge decoding settles ties by the scores' sizes, much as break_ties does
        machines.append(replace(original.machine, rule="hinge"))
    machines = [fold_linear(machine) for machine in machines]
    centre = _centre(original, machines[0], X)
    deviations = np.abs(X[:, original.front.columns] - centre)
    for headroom, quantile in _REACHES:
        spread = np.quantile(deviations, quantile, axis=0, method="higher")
        spread = np.where(spread > 0, spread, deviations.max(axis=0))
        for machine in machines:
            yield _behind_front(original, machine, centre, spread, headroom, quantile == 1)


def _centre(original: Original, machine: Machine, X: np.ndarray) -> np.ndarray:
    """What is subtracted from each input. Only the middle of a clipped one lets the header clip it alike."""
    front = original.front
    low, high = front.low[front.columns], front.high[front.columns]
    clipped, centre = np.isfinite(low), np.median(X[:, front.columns], axis=0)
    centre[clipped] = (low[clipped] + high[clipped]) / 2
    if machine.kernel is None or machine.kernel.kind == "rbf":
        return centre
    # These kernels take dot products, so the centre must be a row that the front maps to zero.
    matrix = front.matrix[:, front.columns]
    image = matrix @ centre + front.shift
    if front.elementwise:
        step = matrix.T @ (image / matrix.data**2)
    else:
        sizes = _column_sizes(original)
        step = np.linalg.lstsq(matrix.toarray() / sizes, image)[0] / sizes
    if (np.abs(step) > 1e-6 * (high - low)).any():
        raise DataError(
            f"A scaler with clip=True before a {machine.kernel.kind} kernel can be converted only if it clips "
            "evenly about zero. Fit it with feature_range=(-1, 1), or with clip=False."
        )
    return centre - step


def _column_sizes(original: Original) -> np.ndarray:
    """How far one unit of each input moves the SVM's own input."""
    return np.sqrt((original.front.matrix**2).sum(axis=0))[original.front.columns]


def _behind_front(
    original: Original, machine: Machine, centre: np.ndarray, spread: np.ndarray, headroom: float, whole: bool
) -> Machine:
    """`whole` asks for room for the support vectors too; otherwise they are clipped as the rows are."""
    front, sizes = original.front, _column_sizes(original)
    matrix, room = front.matrix[:, front.columns], (front.high - front.low)[front.columns] / 2
    image = matrix @ centre + front.shift
    vectors = None if machine.vectors is None else machine.vectors - image
    if vectors is not None and front.elementwise:
        vectors = vectors[:, np.argsort(matrix.indices)] * np.sign(matrix.sum(axis=0))
        extent = np.abs(vectors).max(axis=0) / sizes
        spread = np.maximum(spread, extent) if whole else spread
    if not spread.all():  # a column that never varies gets the room that is usual among the others
        usual = np.median((spread * sizes)[spread > 0]) if spread.any() else 1.0
        spread = np.where(spread > 0, spread, usual / sizes)
    reach = headroom * spread
    if vectors is not None and front.elementwise and machine.kernel and machine.kernel.kind == "rbf":
        reach = np.minimum(reach, extent + np.sqrt(_VANISHING_EXPONENT / machine.kernel.gamma) / sizes)
    inputs = Inputs(len(front.low), front.columns, centre, sizes, np.where(np.isfinite(room), room, reach))

    if vectors is None:
        inputs = replace(inputs, scale=1 / spread)
        biases = machine.biases + machine.coefficients @ image
        return replace(
            machine, inputs=inputs, coefficients=machine.coefficients @ matrix * spread, biases=biases
        )
    if front.elementwise:
        return replace(
            machine, inputs=inputs, vectors=vectors.clip(-inputs.reach * sizes, inputs.reach * sizes)
        )
    return replace(machine, inputs=inputs, projection=matrix.toarray() / sizes, vectors=vectors)


def _on_unit_boundary(original: Original, X: np.ndarray, clearance: float) -> Machine:
    """The one-class machine, with a score of 1 on its boundary, and of 0 far from it.

    Its free support vectors are training rows that lie on the boundary to within the solver's tolerance, where
    any rounding would decide their verdict. The least change of the coefficients puts each `clearance` to the side
    where the original has it.
    """
    machine = original.machine
    assert machine.vectors is not None and machine.kernel is not None
    size = abs(machine.biases[0])
    if machine.kernel.kind != "rbf":
        size = np.abs(machine.scores(original.front(X[:: len(X) // 2000 + 1]))).max()
    coefficients, biases = machine.coefficients / (size or 1), machine.biases / (size or 1)
    own = machine.scores(machine.vectors)[:, 0] / (size or 1)
    if (tied := np.abs(own) < clearance).any():
        gram = replace(
            machine, vectors=machine.vectors[tied], coefficients=np.eye(tied.sum()), biases=0 * own[tied]
        )
        kernel = gram.scores(machine.vectors[tied])
        wanted = np.where(own[tied] > 0, clearance, -clearance) - own[tied]
        coefficients[0, tied] += np.linalg.lstsq(kernel, wanted, rcond=_RIDGE)[0]
    return replace(machine, coefficients=coefficients, biases=biases + 1)
