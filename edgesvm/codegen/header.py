"""The header, and the harness that calls it."""

import re
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from edgesvm.codegen import datasheet
from edgesvm.codegen.golden import golden_vectors
from edgesvm.codegen.render import render
from edgesvm.codegen.tables import (
    is_narrow_rbf,
    layout,
    padded_length,
    scores_by_fours,
    starts,
)
from edgesvm.errors import DataError
from edgesvm.fixed.primitives import curve_cutoff, curve_peak, round_half_up
from edgesvm.fixed.ranges import prove_no_overflow
from edgesvm.fixed.reference import RESULT_FIELDS, has_wide_products, stage_lengths
from edgesvm.fixed.stages import KernelStage
from edgesvm.limits import MAX_CLASSES, MAX_FEATURES, MAX_VECTORS

if TYPE_CHECKING:
    from edgesvm.model import Model

Entry = Literal["label", "trace", "integers", "window"]

_LONGEST_PREFIX = 32
# Prefixes whose upper-case macros would collide with <stdint.h> or the Arm intrinsics.
_RESERVED = re.compile(r"u?int(8|16|32|64|max|ptr)?|size|arm")


def prefix_from(text: str) -> str:
    """A C prefix that resembles a file's name."""
    prefix = re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")
    if not prefix[:1].isalpha() or _RESERVED.fullmatch(prefix):
        prefix = f"model_{prefix}"
    return prefix[:_LONGEST_PREFIX].rstrip("_")


def usable_prefix(name: str) -> str:
    """The name itself if C allows it, else one that resembles it."""
    return name if name.isascii() and name.lower() == prefix_from(name) else prefix_from(name)


def header_source(model: "Model", prefix: str, self_test: bool = False) -> str:
    """The whole header. A model that could overflow is refused."""
    prefix = usable_prefix(prefix)
    machine = model.machine
    for count, most, things in (
        (machine.inputs.n_features, MAX_FEATURES, "features"),
        (machine.n_classes, MAX_CLASSES, "classes"),
        (machine.n_vectors, MAX_VECTORS, "vectors"),
    ):
        if count > most:
            raise DataError(
                f"The model has {count:,} {things}, and a header holds {most:,}. Train with fewer."
            )
    prove_no_overflow(machine)
    tables = layout(machine)
    dotted = {table.width for name, table in tables.items() if name not in ("inputs", "terms", "centres")}
    measured = tables["centres"].width if "centres" in tables else None
    uses = {"clip": "projection" in tables or measured is not None}
    for width in ("bytes", "halfwords"):
        uses |= {f"dot_{width}": width in dotted, f"distance_{width}": width == measured}
    return render(
        "header/header.h.j2",
        **_shared_context(model, prefix),
        **datasheet.context(model),
        **_scorer_context(model),
        **_gate_context(model),
        tables=tables,
        uses=uses,
        input_length=padded_length(len(machine.inputs.columns)),
        screen_length=machine.screen and padded_length(machine.screen.width),
        point_length=padded_length(len(machine.point_bounds)),
        added_bits=machine.inputs.fraction_bits - model.integer_bits,
        signal_source=_signal_source(model, prefix),
        tolerated=model.tolerated_faults,
        golden=golden_vectors(model) if self_test else None,
    )


def harness_source(model: "Model", prefix: str, entry: Entry, header_has_trace: bool = False) -> str:
    """C that includes "model.h" and exposes one of its entry points to `targets`."""
    context = _shared_context(model, prefix)
    return render("harness.c.j2", **context, entry=entry, header_has_trace=header_has_trace)


def _shared_context(model: "Model", prefix: str) -> dict[str, Any]:
    lengths = stage_lengths(model.machine)
    spheres = model.machine.gate and model.machine.gate.spheres
    return {
        "spheres": spheres,
        "scores": "late.scores" if spheres else "scores",
        "prefix": prefix,
        "machine": model.machine,
        "signal": model.signal,
        "result_fields": RESULT_FIELDS,
        "trace_lengths": lengths,
        "trace_stages": list(lengths),
    }


def _scorer_context(model: "Model") -> dict[str, Any]:
    if not isinstance(stage := model.machine.scorer, KernelStage):
        return {"neighbours": None}
    return {
        "neighbours": stage.neighbours,
        "curve_cutoff": curve_cutoff(stage.curve),
        "curve_peak": curve_peak(stage.curve),
        "narrow": is_narrow_rbf(stage),
        "by_fours": scores_by_fours(model.machine),
        "wide_products": has_wide_products(stage),
        "vector_counts": stage.vector_counts,
        "vector_starts": starts(stage.vector_counts),
    }


def _gate_context(model: "Model") -> dict[str, Any]:
    gate, radii = model.machine.gate, model.float_machine.radii
    context: dict[str, Any] = {
        "radii": None if radii is None else round_half_up(np.ldexp(radii, 15)).tolist()
    }
    if gate is not None and gate.spheres is not None:
        context["gate_length"] = padded_length(gate.spheres.centres.shape[1])
        context["sphere_starts"] = starts(gate.spheres.counts)
    return context


def _signal_source(model: "Model", prefix: str) -> str:
    if model.signal is None:
        return ""
    from edgesvm.codegen.signal import signal_source

    return signal_source(model.signal, model.machine.inputs.columns.tolist(), prefix)
