"""Choosing the narrowest integer form that still behaves as the float model does."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edgesvm.errors import QuantisationError
from edgesvm.fixed.curves import Detail
from edgesvm.fixed.precision import Precision
from edgesvm.fixed.quantise import quantise
from edgesvm.fixed.reference import classify
from edgesvm.machine import Machine

MOST_LOSS = 0.002
MOST_DISAGREEMENT = 0.0015
_MOST_DRIFT = 0.025
_MOST_ROWS = 6000


@dataclass(frozen=True, eq=False)
class Probe:
    """A machine, rows to quantise it with, and rows to check it on, with their classes if known."""

    machine: Machine
    typical: np.ndarray
    X: np.ndarray
    y: np.ndarray | None = None

    @cached_property
    def expected(self) -> tuple[np.ndarray, np.ndarray]:
        return self.machine.decide(self.X)

    def thinned(self, most_rows: int) -> "Probe":
        step = -(-len(self.X) // most_rows)
        return replace(self, X=self.X[::step], y=None if self.y is None else self.y[::step])


@dataclass(frozen=True)
class Fidelity:
    """How an integer model differs from its float one."""

    disagreement: float  # share of rows given another class
    loss: float  # accuracy lost, as a fraction; without labels, the disagreement
    drift: float  # mean change of the margin, relative to the mean margin


def measure_fidelity(probes: Sequence[Probe], precision: Precision) -> Fidelity:
    rows = changed = lost = drift = size = 0.0
    for probe in probes:
        integer = quantise(probe.machine, probe.typical, precision)
        verdicts = classify(integer, probe.X)
        nearest, margin = probe.expected
        truth = nearest if probe.y is None else probe.y
        rows += len(nearest)
        changed += (verdicts.nearest != nearest).sum()
        lost += (nearest == truth).sum() - (verdicts.nearest == truth).sum()
        drift += np.abs(verdicts.margin / integer.one - margin).sum()
        size += np.abs(margin).sum()
    return Fidelity(float(changed / rows), float(lost / rows), float(drift / max(size, 1e-300)))


def choose_precision(
    probes: Sequence[Probe], most_disagreement: float = MOST_DISAGREEMENT
) -> tuple[Precision, Fidelity]:
    """Narrow one width at a time, the most rewarding first, for as long as the model stays faithful."""
    probes = [probe.thinned(_MOST_ROWS // len(probes)) for probe in probes]

    def attempt(precision: Precision) -> Fidelity | None:
        try:
            fidelity = measure_fidelity(probes, precision)
        except QuantisationError:
            return None
        # The drift speaks for rows near a boundary, of which a small table has too few to count.
        faithful = fidelity.disagreement <= most_disagreement and fidelity.loss <= MOST_LOSS / 2
        return fidelity if faithful and fidelity.drift <= _MOST_DRIFT else None

    best = Precision()
    if (fidelity := attempt(best)) is None:
        best = Precision(detail=Detail.WIDE)
        fidelity = measure_fidelity(probes, best)
        if fidelity.loss > MOST_LOSS:
            raise QuantisationError(
                f"even at its widest the integer model loses {100 * fidelity.loss:.1f} points against the float "
                "one: its decisions rest on differences too small for 32-bit arithmetic. "
                "Use a smaller C, a gamma nearer to 1/features, or another kernel."
            )
        return best, fidelity
    for narrowing in _narrowings(probes[0].machine):
        if (narrower := attempt(candidate := replace(best, **narrowing))) is not None:
            best, fidelity = candidate, narrower
    return best, fidelity


def _narrowings(machine: Machine) -> list[dict]:
    if machine.kernel is None:
        return [{"matrix_bits": 8}]
    steps: list[dict] = [{"vector_bits": 8}]
    if machine.kernel.kind == "rbf":
        steps.append({"detail": Detail.STEPPED})
        if machine.radii is None:  # a gate on the scores needs the kernel's far tail
            steps.append({"detail": Detail.DIRECT})
    if machine.projection is not None:
        steps.append({"matrix_bits": 8})
    return steps
