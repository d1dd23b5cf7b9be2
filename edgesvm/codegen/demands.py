"""A machine reduced to counts of code, of stack and of work. `cost` gives each count a rate for each core."""

import math
from collections import Counter
from collections.abc import Mapping

from edgesvm.codegen.tables import Table, layout, padded_length, scores_by_fours, table_bytes
from edgesvm.fixed.primitives import curve_peak
from edgesvm.fixed.stages import IntegerMachine, KernelStage

_UNROLLED_GROUPS = 4  # NAME_UNROLL_ROW


class Demands:
    """For each measure, the part that is known exactly and the counts that need a rate.

    A piece of code has one name: `code` counts its copies, and `work` how often it runs at worst.
    """

    def __init__(self, machine: IntegerMachine, core: str, integer_entry: bool, evaluated: float = 1) -> None:
        tables = layout(machine)
        self.code: Counter[str] = Counter()
        self.work: Counter[str] = Counter()
        self.tables = table_bytes(machine, tables) + integer_entry * padded_length(tables["inputs"].length)
        self._has_helium = core == "cortex-m55"
        self._add("entry")
        self._inputs(tables["inputs"], integer_entry)
        for name in ("projection", "planes", "screen", "gate_projection"):
            if name in tables:
                self._affine(name, tables[name])
        if isinstance(machine.scorer, KernelStage):
            self._vectors(machine, tables, evaluated)
        self._decision(machine)
        self._gate(machine, tables)
        self.arrays = _array_bytes(machine, 4 if core == "cortex-m0plus" else 2)

    def by_measure(self) -> dict[str, tuple[int, Mapping[str, int]]]:
        frames = {name: 1 for name, copies in self.code.items() if copies}
        return {
            "flash": (self.tables, self.code),
            "ram": (self.arrays, frames),
            "instructions": (0, self.work),
        }

    def _add(self, name: str, runs: int = 1, copies: int = 1) -> None:
        self.code[name] += copies
        self.work[name] += runs

    def _inputs(self, table: Table, integer_entry: bool) -> None:
        self._add("integer_input" if integer_entry else "float_input", table.length)
        for field in table.fields.keys() & {"column", "gain", "fill"}:
            self._add(f"input_{field}", table.length)
        if self._has_helium and table.length % 4 and not integer_entry:
            self._add("ragged_inputs")

    def _dots(self, name: str, table: Table, rows: int) -> None:
        """Dot products or distances, in groups of four values."""
        groups = next(values.shape[1] for values in table.fields.values() if values.ndim == 2) // 4
        name = f"{name}_{table.width}"
        self._add(f"{table.width}_point_group", groups, groups * self._has_helium)
        if groups <= _UNROLLED_GROUPS:
            self._add(f"{name}_of_{4 * groups}", rows)
        else:
            self._add(f"{name}_loop", rows)
            self._add(f"{name}_loop_group", rows * groups, groups % _UNROLLED_GROUPS)
            self._add(f"{name}_loop_odd", rows * (groups % 2), groups % 2)

    def _affine(self, name: str, table: Table) -> None:
        self._add(name, table.length)
        self._dots("row", table, table.length)
        self._add("padding", -table.length % 4, -table.length % 4)

    def _vectors(self, machine: IntegerMachine, tables: Mapping[str, Table], evaluated: float) -> None:
        stage, table = machine.scorer, tables["vectors"]
        assert isinstance(stage, KernelStage)
        curve, count = stage.curve, round(evaluated * table.length)
        self._dots("vector", table, count)
        if stage.norm_shift is not None:
            self._add("squared_length", padded_length(stage.vectors.shape[1]))
        self._add(curve.kind, count * (curve.degree if curve.kind == "power" else 1))
        if curve.blend_bits:
            self._add("blend", count)
        terms = tables["terms"].length if "terms" in tables else count
        if curve_peak(curve) > 0xFFFF:
            self._add("wide_kernel", count * (curve.degree if curve.kind == "power" else 1))
            self._add("wide_term", terms)
        if stage.product_shift:
            self._add("product_shift", terms, 0)
        if "terms" in tables:
            self._add("shared_vector", table.length)
            self._add("shared_score", len(stage.biases))
            self._add("term", terms)
        elif machine.screen is not None:
            classes = math.ceil(evaluated * len(stage.biases))
            self._add("screened_vector", count, 0)
            self._add("screened_class", classes)
            self._add("screened_group", classes * padded_length(stage.vectors.shape[1]) // 4, 0)
        else:
            self._add("owned_score", len(stage.biases))
            if len(set(stage.term_scores.tolist())) < len(stage.biases):
                self._add("idle_score", table.length)
        if self._has_helium and scores_by_fours(machine):
            self._add("fours", padded_length(table.length), padded_length(stage.vectors.shape[1]) // 4)
            self.tables += -table.length % 4 * table.size // table.length
        elif self._has_helium:
            self._add("single_vector", count)
            self._add("single_term", terms)
        if stage.neighbours is not None:
            k = stage.neighbours.k
            self._add("neighbours", table.length)
            self._add("neighbour_move", table.length * (k - 1) + k * k, min(k - 1, 4))

    def _decision(self, machine: IntegerMachine) -> None:
        if machine.n_classes > 2 or (machine.n_classes == 2 and machine.rule == "largest"):
            self._add(machine.rule, machine.n_scores)
            if machine.rule != "largest":
                self._add("pairs_of_class", machine.n_classes)
        if machine.n_scores > 32:
            self._add("many_scores")

    def _gate(self, machine: IntegerMachine, tables: Mapping[str, Table]) -> None:
        if machine.gate is not None or machine.inputs.wild is not None:
            self._add("gate")
        if machine.gate is not None and (spheres := machine.gate.spheres) is not None:
            self._dots("sphere", tables["centres"], int(spheres.counts.max()))


def _array_bytes(machine: IntegerMachine, value_bytes: int) -> int:
    """The arrays on the stack."""
    values = padded_length(len(machine.inputs.columns))
    if machine.projection is not None:
        values += padded_length(len(machine.projection.offsets))
    late = 4 * machine.n_scores
    if machine.gate is not None and (spheres := machine.gate.spheres) is not None:
        late = max(late, value_bytes * padded_length(spheres.centres.shape[1]))
    merits = machine.n_classes * {"largest": 0, "votes": 1, "hinge": 4}[machine.rule]
    neighbours = machine.scorer.neighbours if isinstance(machine.scorer, KernelStage) else None
    return value_bytes * values + late + merits + (0 if neighbours is None else 5 * neighbours.k)
