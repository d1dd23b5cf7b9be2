"""Setting a finished model's gate from new rows."""

from dataclasses import replace

import numpy as np

from edgesvm.data.dataset import Dataset, label_indices
from edgesvm.data.schema import counted, listed
from edgesvm.errors import DataError
from edgesvm.fixed.stages import IntegerMachine
from edgesvm.model import Model
from edgesvm.options import Options, check_reject
from edgesvm.training.assembly import Assembly
from edgesvm.training.calibration import HeldOut, calibrated, promise, rejected_by, require_gate
from edgesvm.training.finishing import add_gate
from edgesvm.training.record import ONE_CLASS_TEXT
from edgesvm.training.task import Task


def recalibrated(model: Model, data: Dataset | None, rate: float, changes: list[str]) -> Model:
    check_reject(rate)
    machine, record = model.machine, model.record | {"reject": rate, "held_out": None}
    require_gate(machine.n_classes, rate)
    if rate == 0:
        changes.append("Turned the gate off.")
        machine = replace(machine, gate=None, inputs=replace(machine.inputs, wild=None))
        return replace(model, machine=machine, record=record | {"gate_text": promise(0, np.zeros(0))[0]})
    if data is None:
        raise DataError("A new reject rate needs rows to set the threshold from.")
    # A monitor takes rows of a single label as healthy, whatever that is called.
    if data.y is not None and (machine.n_classes > 1 or len(np.unique(data.y)) > 1):
        known = label_indices(data.y, model.classes) >= 0
        known = known if data.labelled is None else known | ~data.labelled
        if not known.any():
            raise DataError(
                f"No row has one of the model's classes: {listed(model.classes)}. Give rows of those only."
            )
        if not known.all():
            changes.append(
                f"Left out {counted(int((~known).sum()), 'row')} of classes that the model never saw."
            )
        data = data.take(known)

    if machine.gate is None:
        machine, held_out = _with_new_gate(model, data, rate)
    else:
        assert machine.inputs.wild is not None
        held_out = HeldOut.of(machine, machine.inputs.wild, data.X, np.zeros(len(data.X), dtype=int))
        gate, machine = machine.gate, calibrated(machine, machine.inputs.wild, held_out, rate)
        assert machine.gate is not None
        if (
            len(data.X) + 1
        ) * rate < 1 and machine.gate.threshold < gate.threshold:  # too few to tighten it on
            machine = replace(machine, gate=gate)
    gate_text, warnings = promise(rate, rejected_by(machine, held_out, rate))
    if machine.n_classes == 1:  # a converted monitor no longer follows its original
        record = {key: value for key, value in record.items() if key != "agreement"} | {
            "accuracy_text": ONE_CLASS_TEXT
        }
    changes += [f"The gate is now {gate_text}.", *warnings]
    return replace(model, machine=machine, record=record | {"gate_text": gate_text})


def _with_new_gate(model: Model, data: Dataset, rate: float) -> tuple[IntegerMachine, HeldOut]:
    """For a model trained without a gate: the new rows shape its spheres as well as its limits."""
    y = model.classify(data).nearest
    if len(missing := np.setdiff1d(np.arange(len(model.classes)), y)):
        raise DataError(
            "This model has no gate yet, "
            f"and building one needs rows of {listed(model.classes[missing])} too."
        )
    task = Task(data.X, y, data.groups, model.record["seed"], signal=model.signal)
    return add_gate(task, Assembly(model.float_machine, model.machine), Options(reject=rate))
