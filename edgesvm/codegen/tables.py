"""How an integer machine's numbers are laid out in C tables."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgesvm.codegen.render import c_number, c_type, c_values
from edgesvm.fixed.stages import BYTE_ZERO, Affine, InputStage, IntegerMachine, KernelStage, fits_bytes

_LARGEST_EXPONENT_AT_NO_FRACTION = 156  # 127 + 29: the largest float exponent below 2**30
_LONGEST_INLINE_ROW = 16


def padded_length(length: int) -> int:
    return length + -length % 4


def type_bytes(type_name: str) -> int:
    return int(re.sub(r"\D", "", type_name)) // 8


@dataclass(frozen=True, eq=False)
class Table:
    """An array of records. A field of shape (records, n) is an array within the record."""

    fields: Mapping[str, np.ndarray]
    types: Mapping[str, str]
    stage: Any = None
    bare: bool = False  # a plain two-dimensional array, not records

    @property
    def length(self) -> int:
        return len(next(iter(self.fields.values())))

    @property
    def width(self) -> str:
        """The kind of the leading array field."""
        return "bytes" if type_bytes(next(iter(self.types.values()))) == 1 else "halfwords"

    @property
    def size(self) -> int:
        """Bytes on a 32-bit core, padding included."""
        end, alignment = 0, 1
        for name, values in self.fields.items():
            unit = type_bytes(self.types[name])
            end += -end % unit + unit * (values.shape[1] if values.ndim == 2 else 1)
            alignment = max(alignment, 4 if values.ndim == 2 else unit)
        return (end + -end % alignment) * self.length

    @property
    def rows(self) -> str:
        """The inside of the initialiser."""
        records = zip(*(values.tolist() for values in self.fields.values()), strict=True)
        lines = (", ".join(map(_initialiser, record)) for record in records)
        return "\n".join(f"    {line}," if self.bare else f"    {{{line}}}," for line in lines)


def _initialiser(value: int | list[int]) -> str:
    if not isinstance(value, list):
        return c_number(value)
    if len(value) <= _LONGEST_INLINE_ROW:
        return "{" + ", ".join(map(c_number, value)) + "}"
    return "{" + c_values(value, indent=6).lstrip() + "}"


def layout(machine: IntegerMachine) -> dict[str, Table]:
    """The machine's tables of records, by name."""
    tables = {"inputs": _inputs(machine.inputs)}
    if machine.projection is not None:
        tables["projection"] = _affine(machine.projection)
    if isinstance(machine.scorer, Affine):
        tables["planes"] = _affine(machine.scorer)
    else:
        tables |= _pool(machine.scorer)
    if machine.gate is not None and (spheres := machine.gate.spheres) is not None:
        tables["gate_projection"] = _affine(spheres.projection)
        centres, type_name = _packed(spheres.centres, unsigned=False)
        tables["centres"] = Table({"at": centres}, {"at": type_name}, bare=True)
    return tables


def table_bytes(machine: IntegerMachine) -> int:
    """All the constant data that `predict` links."""
    plain = [] if machine.inputs.wild is None else [machine.inputs.wild]
    tables, biases = layout(machine), 0
    if isinstance(stage := machine.scorer, KernelStage):
        plain += [stage.curve.table] + ([] if "terms" in tables else [vector_counts(stage)])
        biases = 4 * len(stage.biases)
    if machine.gate is not None and (spheres := machine.gate.spheres) is not None:
        plain += [spheres.weights, sphere_starts(spheres.counts)]
    sizes = [table.size for table in tables.values()] + [len(v) * type_bytes(c_type(v)) for v in plain]
    return biases + sum(map(padded_length, sizes))


def vector_counts(stage: KernelStage) -> np.ndarray:
    return np.bincount(stage.term_scores, minlength=len(stage.biases))


def sphere_starts(counts: np.ndarray) -> np.ndarray:
    return np.cumsum([0, *counts])


def _packed(matrix: np.ndarray, unsigned: bool = True) -> tuple[np.ndarray, str]:
    """Rows padded to a multiple of four, as halfwords, or as bytes in the order that the DSP path unpacks."""
    padded = np.pad(matrix, [(0, 0), (0, -matrix.shape[1] % 4)])
    if not fits_bytes(matrix):
        return padded, "int16_t"
    shuffled = padded.reshape(len(padded), -1, 4)[:, :, [0, 2, 1, 3]].reshape(padded.shape)
    return (shuffled + BYTE_ZERO, "uint8_t") if unsigned else (shuffled, "int8_t")


def _inputs(stage: InputStage) -> Table:
    exponents = _LARGEST_EXPONENT_AT_NO_FRACTION - stage.fraction_bits
    fields = {"centre": stage.centre, "reach": stage.reach, "exponent": exponents}
    types = {"centre": "int32_t", "reach": "uint16_t", "exponent": "uint8_t"}
    if not np.array_equal(stage.columns, np.arange(len(stage.columns))):
        fields["column"], types["column"] = stage.columns, c_type(stage.columns)
    if stage.gain is not None:
        fields["gain"], types["gain"] = stage.gain, c_type(stage.gain)
    if stage.fill is not None:
        fields["fill"], types["fill"] = stage.fill, "int16_t"
    return Table(fields, types)


def _affine(affine: Affine) -> Table:
    weights, type_name = _packed(affine.weights)
    return Table(
        {"weights": weights, "offset": affine.offsets}, {"weights": type_name, "offset": "int32_t"}, affine
    )


def _pool(stage: KernelStage) -> dict[str, Table]:
    fields, tables = {"offset": stage.offsets}, {}
    if stage.neighbours is not None and stage.half_norms is not None:
        fields |= {"half_norm": stage.half_norms, "class_index": stage.neighbours.classes}
    one_each = np.array_equal(stage.term_vectors, np.arange(len(stage.vectors)))
    if not len(stage.term_vectors) or (one_each and (np.diff(stage.term_scores) >= 0).all()):
        fields["coefficient"] = np.resize(stage.term_coefficients, len(stage.vectors))
    else:
        fields["n_terms"] = np.bincount(stage.term_vectors, minlength=len(stage.vectors))
        terms = {"coefficient": stage.term_coefficients, "score": stage.term_scores}
        tables["terms"] = Table(terms, {name: c_type(values) for name, values in terms.items()})
    # Widest first, so that no padding falls between fields.
    fields = dict(sorted(fields.items(), key=lambda field: -type_bytes(c_type(field[1]))))
    at, type_name = _packed(stage.vectors)
    types = {"at": type_name} | {name: c_type(values) for name, values in fields.items()}
    return {"vectors": Table({"at": at} | fields, types)} | tables
