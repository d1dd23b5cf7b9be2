"""Golden vectors for the header's self-test. They are generated, so no training row ends up in firmware."""

from typing import TYPE_CHECKING, Any

import numpy as np

from edgesvm.codegen.tables import Table
from edgesvm.fixed.probes import edge_rows, landmark_rows
from edgesvm.fixed.reference import stage_lengths, trace_words

if TYPE_CHECKING:
    from edgesvm.model import Model

_ORDINARY_ROWS = 6
_FNV_PRIME = 16777619


def golden_vectors(model: "Model") -> dict[str, Any]:
    machine = model.machine
    landmarks = landmark_rows(machine)
    ordinary = landmarks[np.linspace(0, len(landmarks) - 1, _ORDINARY_ROWS).astype(int)]
    invalid = ordinary[:1].copy()
    invalid[0, machine.inputs.columns[-1]] = np.inf
    rows = np.concatenate([ordinary, edge_rows(machine)[:1], invalid])
    lengths = list(stage_lengths(machine).values())
    stages = np.split(trace_words(machine, rows), np.cumsum(lengths)[:-1], axis=1)
    golden = {
        "rows": Table({"bits": rows.view(np.uint32)}, {"bits": "uint32_t"}, bare=True),
        "lengths": lengths,
        "checksums": [_checksum(stage) for stage in stages],
    }
    if (signal := model.signal) is not None:
        from edgesvm.dsp.features import extract

        window = np.random.default_rng(0).integers(
            -2000, 2000, (1, signal.window, len(signal.channels)), np.int16
        )
        features, faults = extract(window, signal)
        words = [model.watched_faults(faults)[0], *features[0, machine.inputs.columns]]
        golden |= {"samples": window, "feature_checksum": _checksum(np.array(words))}
    return golden


def _checksum(words: np.ndarray) -> int:
    total = 0
    for word in words.ravel().tolist():
        total = (total ^ word) * _FNV_PRIME & 0xFFFFFFFF
    return total
