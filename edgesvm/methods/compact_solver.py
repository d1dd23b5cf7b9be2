"""Learns a projection P, vectors v, their coefficients a and biases b together.

With z = xP, the score of class c is  b_c + sum over c's vectors of a_j exp(-|z - v_j|^2).
The loss is the multi-class squared hinge (Weston and Watkins),

    mean over rows of  weight * sum over c != y of max(0, 1 + score_c - score_y)^2 / 2,

with small penalties on a and P, minimised by Adam (Kingma and Ba) on rows with Gaussian noise added.
The noise stands in for the SVM's margin in input space. Giving each vector to one class costs little
accuracy against a full matrix of coefficients, and leaves the device one multiply a vector.
Near the end the vectors are rounded to the 8-bit grid that the device will hold, and the rest adapts to them.
Where some lie so far out that this grid would blur the others, they stay as they are and take 16 bits.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from edgesvm.fixed.grid import byte_grid, snapped_to_bytes
from edgesvm.machine import Kernel

KERNEL = Kernel("rbf", 1.0)
_BATCH = 256
_MOST_TICKETS = 8
_SNAP_AT = 0.9
_COARSEST_GRID = 0.15  # in kernel widths
_NOISE_ROWS = 4096
_RATE = 0.06
_UNHURRIED_STEPS = 2600  # a shorter run takes longer strides, up to twice as long
_WARM_UP_STEPS = 30
_COEFFICIENT_PENALTY = 1e-5
_PROJECTION_PENALTY = 2e-3
_LEAST_EXPONENT = -30  # keeps float32 clear of denormals, which are slow


@dataclass(frozen=True, eq=False)
class Parameters:
    projection: np.ndarray  # (features, dimensions)
    vectors: np.ndarray  # (vectors, dimensions)
    coefficients: np.ndarray  # (vectors,)
    biases: np.ndarray  # (classes,)

    def flat(self) -> np.ndarray:
        return np.concatenate([part.ravel() for part in vars(self).values()]).astype(np.float32)

    def viewing(self, flat: np.ndarray) -> "Parameters":
        """Parameters of these shapes that share memory with `flat`, so that one update serves them all."""
        shapes = [part.shape for part in vars(self).values()]
        pieces = np.split(flat, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
        return Parameters(*(piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)))


def solve(
    start: Parameters,
    owners: np.ndarray,
    X: np.ndarray,
    y: np.ndarray,
    class_weights: np.ndarray,
    noise: float,
    steps: int,
    rng: np.random.Generator,
) -> Parameters:
    """`owners` gives each vector's class."""
    values = start.flat()
    slope, momentum, power, rates = (np.zeros_like(values) for _ in range(4))
    now, gradient, rate = start.viewing(values), start.viewing(slope), start.viewing(rates)
    projection_size = np.sqrt((start.projection**2).sum(axis=0).mean())
    rate.projection[:], rate.vectors[:] = 0.2 * projection_size, 0.25
    rate.coefficients[:], rate.biases[:] = 2, 1
    stride = _RATE * min(max(math.sqrt(_UNHURRIED_STEPS / steps), 1), 2)
    decay = _PROJECTION_PENALTY * min(1, 0.1 / projection_size**2)

    X = X.astype(np.float32)
    membership = (owners == np.arange(len(class_weights))[:, None]).astype(np.float32)
    batches, loads = _batches(y, class_weights, steps, rng)
    jitter = rng.standard_normal((_NOISE_ROWS + _BATCH, X.shape[1]), dtype=np.float32) * np.float32(noise)
    offsets, snapped = rng.integers(_NOISE_ROWS, size=steps), None

    for step, (batch, offset) in enumerate(zip(batches, offsets, strict=True), 1):
        if step == math.ceil(steps * _SNAP_AT) and byte_grid(KERNEL, now.vectors).step <= _COARSEST_GRID:
            snapped = snapped_to_bytes(KERNEL, now.vectors.astype(np.float64))
            now.vectors[:], rate.vectors[:] = snapped, 0
        rows, labels = X.take(batch, axis=0), y.take(batch)
        rows += jitter[offset : offset + _BATCH]
        loss_gradient(now, membership, rows, labels, loads.take(labels), gradient)
        gradient.coefficients[:] += _COEFFICIENT_PENALTY * now.coefficients
        gradient.projection[:] += decay * now.projection
        momentum += 0.1 * (slope - momentum)
        power += 0.01 * (slope * slope - power)
        schedule = min(1, step / _WARM_UP_STEPS, 2 * (1 - step / steps)) * (1 - 0.99**step) ** 0.5
        values -= stride * schedule * rates * momentum / (np.sqrt(power) + 1e-8)
    found = start.viewing(values.astype(np.float64))
    return found if snapped is None else replace(found, vectors=snapped)


def _batches(
    y: np.ndarray, class_weights: np.ndarray, steps: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """(steps, batch) rows, and what a row of each class counts for in its batch.

    Rows are drawn by the root of their weight and weighted by the rest, so rare classes reach most batches.
    """
    tickets = np.ceil(_MOST_TICKETS * np.sqrt(class_weights / class_weights.max())).astype(int)
    urn = np.repeat(np.arange(len(y), dtype=np.int32), tickets[y])
    loads = class_weights / tickets * len(urn) / class_weights[y].sum() / _BATCH
    return rng.choice(urn, (steps, _BATCH)), loads.astype(np.float32)


def loss_gradient(
    at: Parameters,
    membership: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    loads: np.ndarray,
    out: Parameters,
) -> None:
    """Writes the gradient of the hinge term to `out`.

    `membership` is (classes, vectors), of ones and zeros.
    """
    points = at.projection.T @ rows.T
    kernel = (2 * at.vectors) @ points
    kernel -= np.einsum("ij,ij->j", points, points)
    kernel -= np.einsum("ij,ij->i", at.vectors, at.vectors)[:, None]
    np.exp(np.maximum(kernel, _LEAST_EXPONENT, out=kernel), out=kernel)

    excess = (membership * at.coefficients) @ kernel
    excess += at.biases[:, None]
    own = labels, np.arange(len(labels))
    excess -= excess[own] - 1
    np.maximum(excess, 0, out=excess)
    excess[own] = 0
    excess *= loads
    excess[own] = -excess.sum(axis=0)
    out.biases[:] = excess.sum(axis=1)

    pull = membership.T @ excess
    pull *= kernel
    out.coefficients[:] = pull.sum(axis=1)
    strengths = 2 * at.coefficients
    out.vectors[:] = strengths[:, None] * (pull @ points.T - out.coefficients[:, None] * at.vectors)
    out.projection[:] = (((at.vectors.T * strengths) @ pull - (strengths @ pull) * points) @ rows).T
