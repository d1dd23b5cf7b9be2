"""From a float Machine to an IntegerMachine at a given precision."""

import math
from dataclasses import dataclass, replace

import numpy as np

from edgesvm.errors import QuantisationError
from edgesvm.fixed.curves import Detail, exp_curve, tanh_curve
from edgesvm.fixed.linear import floor_log2, largest_factor, quantise_affine, quantise_inputs, with_gain
from edgesvm.fixed.primitives import curve_peak, exact_product, round_half_up
from edgesvm.fixed.ranges import INT16_MAX, half_norms, least_distance_offsets, prove_no_overflow
from edgesvm.fixed.reference import apply_affine, kernel_values, read_inputs
from edgesvm.fixed.stages import BYTE_ZERO, INT32_MAX, Curve, IntegerMachine, KernelStage
from edgesvm.machine import Kernel, Machine

_MOST_REFITTED_TERMS = 256
_FIT_ROWS = 2000
_EMPTY = np.zeros(0, dtype=np.int64)


@dataclass(frozen=True)
class Precision:
    """The widths of one integer model. `fixed.widths` chooses them by measurement."""

    matrix_bits: int = 16
    vector_bits: int = 16
    coefficient_bits: int = 16
    detail: Detail = Detail.BLENDED


def quantise(
    machine: Machine, X: np.ndarray, precision: Precision, fills: np.ndarray | None = None
) -> IntegerMachine:
    """The integer form, proved free of overflow.

    X holds typical rows, without gaps. `fills` gives each feature's stand-in for NaN, or NaN where it has none.
    """
    machine = bounded(machine, X)
    if not all(
        np.isfinite(part).all() for part in (machine.coefficients, machine.biases, machine.inputs.scale)
    ):
        raise QuantisationError(
            "training diverged: the model holds NaN or infinity. Try a smaller C or gamma."
        )
    if machine.vectors is None or machine.kernel is None or not len(machine.vectors):
        integer = _quantise_linear(machine, precision, fills)
    else:
        integer = _quantise_kernel(_ordered(machine), machine.kernel, X, precision, fills)
    prove_no_overflow(integer)
    return integer


def bounded(machine: Machine, X: np.ndarray) -> Machine:
    """The machine with a finite reach for each input that had none: twice what the rows span."""
    inputs = machine.inputs
    if np.isfinite(inputs.reach).all():
        return machine
    spread = np.abs(X[:, inputs.columns] - inputs.offset).max(axis=0)
    spread = np.where(spread > 0, spread, 1 / np.abs(inputs.scale))
    return replace(
        machine, inputs=replace(inputs, reach=np.where(np.isinf(inputs.reach), 2 * spread, inputs.reach))
    )


def _score_ceiling(machine: Machine) -> float:
    """Scores stay below this, so that margins, hinge losses and the gate's sums fit too."""
    return 2**29 / (max(machine.n_classes - 1, 1) if machine.rule == "hinge" else 1)


def _input_bits(n_inputs: int) -> int:
    """A 32-bit sum is shared about equally between inputs and weights."""
    return min(15, int(16.5 - math.log2(n_inputs) / 2))


def _quantise_linear(machine: Machine, precision: Precision, fills: np.ndarray | None) -> IntegerMachine:
    stage, steps = quantise_inputs(machine.inputs, fills, _input_bits(len(machine.inputs.columns)))
    if machine.vectors is not None:  # an empty pool leaves only the biases
        weights = np.zeros((len(machine.biases), len(steps)))
    else:
        weights = (
            machine.coefficients if machine.projection is None else machine.coefficients @ machine.projection
        )
    weights = weights * steps
    factor = largest_factor(
        weights, np.abs(machine.biases) + 1, stage.bounds, precision.matrix_bits, 0.99 * INT32_MAX
    )
    worst = (np.abs(weights) @ stage.bounds + np.abs(machine.biases)).max() + 1
    shift = max(0, math.ceil(math.log2(factor * worst / _score_ceiling(machine))))
    one = max(1, int(factor / 2**shift))
    scorer = quantise_affine(weights * one, machine.biases * one, stage.bounds, precision.matrix_bits, None)
    return IntegerMachine(machine.n_classes, stage, None, scorer, machine.rule, one)


def _ordered(machine: Machine) -> Machine:
    """The machine without idle vectors, and with the rest in the order of the first score that each feeds."""
    assert machine.vectors is not None
    feeds = machine.coefficients != 0
    order = np.argsort(feeds.argmax(axis=0), kind="stable")
    neighbours = machine.neighbours
    if neighbours is not None:
        neighbours = replace(neighbours, classes=neighbours.classes[order], k=min(neighbours.k, len(order)))
    elif feeds.any():
        order = order[feeds.any(axis=0)[order]]
    return replace(
        machine,
        vectors=machine.vectors[order],
        coefficients=machine.coefficients[:, order],
        neighbours=neighbours,
    )


def _quantise_kernel(
    machine: Machine, kernel: Kernel, X: np.ndarray, precision: Precision, fills: np.ndarray | None
) -> IntegerMachine:
    assert machine.vectors is not None
    vectors, rows = machine.vectors, X[:: math.ceil(len(X) / _FIT_ROWS)]
    embedded = machine.embed(rows)
    # exp(-gamma d^2) = 2^-(rate d^2 / 2), and the C computes half the squared distance.
    rate = {"rbf": 2 * kernel.gamma / math.log(2), "linear": 1.0}.get(kernel.kind, kernel.gamma)
    stage, steps = quantise_inputs(
        machine.inputs, fills, 15 if machine.projection is None else _input_bits(len(machine.inputs.columns))
    )
    if machine.projection is None:
        extent = np.maximum(machine.inputs.reach * np.abs(machine.inputs.scale), np.abs(vectors).max(axis=0))
        unit, exponent = _power_of_two_unit(rate, max(np.linalg.norm(extent) / 32000, extent.max() / 32000))
        # Spheres can be added later, so their grid must not depend on the vectors that there are now.
        vector_extent = np.abs(vectors).max() if machine.radii is None else extent.max()
        stage, projection = with_gain(stage, steps / unit), None
    else:
        # Distances do not depend on the origin, and vectors that straddle it need the fewest bits.
        origin = (vectors.max(axis=0) + vectors.min(axis=0)) / 2 * (kernel.kind == "rbf")
        vectors = vectors - origin
        vector_extent = np.abs(vectors).max()
        limit = (1 << floor_log2(32000 / math.sqrt(vectors.shape[1]))) - 1
        unit, exponent = _power_of_two_unit(
            rate, 2 * max(vector_extent, np.abs(embedded - origin).max()) / limit
        )
        weights = machine.projection * steps / unit
        projection = quantise_affine(weights, -origin / unit, stage.bounds, precision.matrix_bits, limit)

    widest = BYTE_ZERO - 1 if precision.vector_bits == 8 else INT16_MAX
    extra_bits = max(0, math.ceil(math.log2(max(vector_extent / unit, 1) / widest)))
    table = round_half_up(vectors / (unit * 2**extra_bits))
    points = read_inputs(stage, rows)[0]
    points = points if projection is None else apply_affine(projection, points)
    dots = exact_product(table, points.T)
    scorer, kernel_unit = _kernel_curve(
        kernel, table, dots, extra_bits, exponent - extra_bits, precision.detail
    )

    coefficients, biases = machine.coefficients, machine.biases
    if machine.radii is None:
        coefficients, biases = _refit(machine, rows, kernel_values(scorer, points, dots) / kernel_unit)
    scorer, one = _with_terms(scorer, coefficients / kernel_unit, biases, precision, _score_ceiling(machine))
    if (neighbours := machine.neighbours) is not None:
        threshold = int(min(neighbours.threshold * one, INT32_MAX))
        neighbours = replace(neighbours, threshold=threshold, classes=neighbours.classes.astype(np.int64))
        scorer = replace(scorer, neighbours=neighbours, half_norms=half_norms(table, extra_bits))
    return IntegerMachine(machine.n_classes, stage, projection, scorer, machine.rule, one)


def _power_of_two_unit(rate: float, least: float) -> tuple[float, int]:
    """The finest step from `least` up with rate * step**2 = 2**-exponent, so gamma costs only a shift."""
    exponent = min(floor_log2(1 / (rate * max(least, 1e-150) ** 2)), 60)
    return math.sqrt(2.0**-exponent / rate), exponent


def _kernel_curve(
    kernel: Kernel, table: np.ndarray, dots: np.ndarray, extra_bits: int, dot_bits: int, detail: Detail
) -> tuple[KernelStage, float]:
    """A stage without terms, and the kernel value that stands for 1. Dot products have `dot_bits` fraction bits."""
    norm_shift, unit = None, 0.0
    if kernel.kind in ("rbf", "sigmoid"):
        if dot_bits < 0:
            raise QuantisationError("gamma is too large for the range of the inputs. Use a smaller --gamma.")
        curve, unit = (exp_curve if kernel.kind == "rbf" else tanh_curve)(detail, dot_bits)
        shift = min(dot_bits - curve.fraction_bits, 31)
        if kernel.kind == "rbf":
            norm_shift = extra_bits + 1
            offsets = least_distance_offsets(table, norm_shift, shift)
        else:
            offsets = np.full(
                len(table), round_half_up(np.clip(kernel.coef0, -256, 256) * 2**curve.fraction_bits)
            )
    else:
        degree, coef0 = (kernel.degree, kernel.coef0) if kernel.kind == "poly" else (1, 0.0)
        # The base saturates at twice the largest met, since the worst case would waste most of its bits.
        seen = max(np.abs(dots + coef0 * 2.0**dot_bits).max(), abs(coef0) * 2.0**dot_bits, 1)
        base_bits = floor_log2(seen) + 2
        shift = int(np.clip(base_bits - (29 if detail == Detail.WIDE else 15), 1, 31))
        curve = Curve("power", _EMPTY, max(base_bits - shift, 1), degree=degree)
        offsets = np.full(len(table), round_half_up(coef0 * 2.0 ** (dot_bits - shift)))
        unit = 2.0 ** ((dot_bits - shift) * degree - curve.fraction_bits * (degree - 1))
    return KernelStage(table, offsets, shift, norm_shift, curve, _EMPTY, _EMPTY, _EMPTY, 0, _EMPTY), unit


def _refit(machine: Machine, rows: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and biases that bring the quantised (vectors, rows) kernel values closest to the float scores."""
    coefficients, biases = machine.coefficients.copy(), machine.biases.copy()
    errors = machine.scores(rows).T - coefficients @ values - biases[:, None]
    for score, error in enumerate(errors):
        terms = np.flatnonzero(coefficients[score])
        if len(terms) <= min(_MOST_REFITTED_TERMS, len(rows) // 8):
            centred = values[terms] - values[terms].mean(axis=1, keepdims=True)
            gram = centred @ centred.T
            ridge = 1e-2 * gram.trace() / max(len(terms), 1) + 1e-12
            change = np.linalg.solve(gram + ridge * np.eye(len(terms)), centred @ error)
            coefficients[score, terms] += change
            error = error - change @ values[terms]
        biases[score] += error.mean()
    return coefficients, biases


def _with_terms(
    stage: KernelStage, coefficients: np.ndarray, biases: np.ndarray, precision: Precision, ceiling: float
) -> tuple[KernelStage, int]:
    """The stage with its coefficients, and the score that stands for 1."""
    peak = curve_peak(stage.curve)
    bits = 31 if precision.detail == Detail.WIDE else precision.coefficient_bits
    worst = (np.abs(coefficients).sum(axis=1) * peak + np.abs(biases)).max() + 1
    scale = 2.0 ** floor_log2(((1 << bits - 1) - 1) / max(np.abs(coefficients).max(), 1 / (peak * worst)))
    shift = max(0, math.ceil(math.log2(scale * worst / (0.9 * ceiling))))
    one = scale / 2**shift
    if one < 1:
        raise QuantisationError(
            "the coefficients are too large for 32-bit scores. Use a smaller C or degree."
        )
    table = round_half_up(coefficients * scale)
    vectors, scores = np.nonzero(table.T)
    stage = replace(
        stage,
        term_vectors=vectors,
        term_scores=scores,
        term_coefficients=table[scores, vectors],
        product_shift=shift,
        biases=round_half_up(biases * one),
    )
    return stage, int(one)
