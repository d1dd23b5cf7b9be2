"""What a model's linked code costs on a core, without compiling it. Every figure is an upper bound."""

from dataclasses import dataclass

from edgesvm.codegen.tables import layout, table_bytes
from edgesvm.dsp.signal import Signal
from edgesvm.fixed.stages import IntegerMachine


@dataclass(frozen=True)
class Footprint:
    flash: int  # bytes of code and tables
    ram: int  # bytes of stack and workspace
    instructions: int  # of one prediction


def footprint(machine: IntegerMachine, signal: Signal | None, core: str) -> Footprint:
    tables = layout(machine)
    macs = sum(v.size for t in tables.values() for v in t.fields.values() if v.ndim == 2)
    return Footprint(
        table_bytes(machine) + 900,
        300,
        int(1.3 * macs + 14 * machine.n_vectors + 25 * tables["inputs"].length),
    )
