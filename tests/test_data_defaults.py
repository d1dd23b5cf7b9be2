"""What a table's other columns decide without any option: groups, healthy rows, and a later table's label."""

import json

import numpy as np
import pandas as pd
import pytest
from examples import blobs, command
from numpy.testing import assert_array_equal
from sklearn.svm import SVC

import edgesvm
from edgesvm.data.later_tables import from_sheets
from edgesvm.data.sheet import memory_sheet
from edgesvm.data.tables import from_memory, read_training_tables

SVM = {"method": "svm", "C": 1, "gamma": "scale", "jobs": 1}
X, Y = blobs(240, features=3)
FRAME = pd.DataFrame(X, columns=list("abc"))
NAMES = np.array(["OK", "worn", "loose"])[Y]
ROWS = np.arange(240)
TIMES = pd.Timestamp("2024-01-31 22:00") + pd.to_timedelta(ROWS, "min")
DRIFTING = FRAME.cumsum()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Pump", ["P1", "P2", "P3", "P4"]),
        ("fan", ["fan A", "fan B", "fan C", "fan D"]),
        ("motor_id", ["east", "north", "south", "west"]),
        ("Serial No.", ["AX", "BX", "CX", "DX"]),
        ("file", ["a.wav", "b.wav", "c.wav", "d.wav"]),
        ("motorID", [3, 5, 8, 9]),
        ("machine", [3, 5, 8, 9]),
    ],
)
def test_an_identifier_is_the_group_and_no_input(name, values):
    frame = FRAME.assign(**{name: np.array(values)[ROWS % 4]})
    data = from_memory(frame, Y)
    assert (data.schema.names, data.schema.group) == (list("abc"), name)
    assert_array_equal(data.groups, ROWS % 4)
    assert f"share a value of {name!r}" in data.notes[-1]
    assert_array_equal(from_memory(frame, Y, ROWS // 120).groups, ROWS // 120)
    assert from_memory(frame, Y, drop=name).groups is None
    one_each = from_memory(FRAME.assign(**{name: np.array(values)[Y]}), Y)
    assert (one_each.schema.names, one_each.groups) == (list("abc"), None)


def test_the_machine_groups_rather_than_its_files():
    frame = FRAME.assign(file=[f"{n // 6}.wav" for n in ROWS], pump=[f"P{n // 120}" for n in ROWS])
    assert from_memory(frame, Y).schema.group == "pump"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("mode", ["idle", "run", "stop"]),
        ("Type", ["L", "M", "H"]),
        ("fan", ["L", "M", "H"]),
        ("pump", ["on", "off", "auto"]),
        ("motor", ["5 hp", "10 hp", "20 hp"]),
        ("gear", ["G1", "G2", "G3"]),
        ("pump type", ["P1", "P2", "P3"]),
    ],
)
def test_categories_stay_inputs(name, values):
    data = from_memory(FRAME.assign(**{name: np.repeat(values, 80)}), Y)
    assert (data.X.shape[1], data.groups) == (6, None)


def test_the_times_of_short_recordings_are_no_input():
    assert from_memory(FRAME.assign(time=ROWS % 3 * 0.256), Y).schema.names == list("abc")


@pytest.mark.parametrize(
    "stamps",
    [
        {"when": TIMES},
        {"time": ROWS / 2},
        {"Date": TIMES.strftime("%Y/%m/%d"), "Time": TIMES.strftime("%H:%M")},
    ],
)
@pytest.mark.parametrize(
    "order", [ROWS, np.random.default_rng(0).permutation(240)], ids=["logged", "shuffled"]
)
def test_a_drifting_log_is_split_in_stretches(stamps, order):
    data = from_memory(DRIFTING.assign(**stamps).iloc[order], ROWS[order] % 2)
    assert_array_equal(data.groups, (ROWS % 2 * 12 + ROWS // 20)[order])
    assert "consecutive stretches" in data.notes[-1]


def test_stretches_need_both_a_timestamp_and_likeness():
    for frame in FRAME.assign(when=TIMES), DRIFTING, DRIFTING.assign(index=ROWS):
        assert from_memory(frame, Y).groups is None
    assert from_memory(DRIFTING.assign(when=TIMES), Y, drop="when").groups is None
    assert len(set(from_memory(DRIFTING.assign(when=TIMES)).groups)) == 12


def test_a_real_recording_is_split_in_stretches(shared):
    frame = pd.read_csv(shared / "tables" / "sensorless-blocks.csv")
    data = from_memory(frame.assign(timestamp=np.arange(len(frame)) * 0.1), drop="block")
    assert len(set(data.groups)) == 11 * 12 and (np.diff(data.groups) >= 0).all()


@pytest.mark.parametrize(
    ("name", "marks", "called"),
    [
        ("anomaly", Y.clip(0, 1) * 1.0, None),
        ("is_faulty", Y > 0, None),
        ("fault code", Y, None),
        ("Fault", np.array(["", "", "worn"])[Y], None),
        ("Fault", NAMES, "OK"),
        ("label", np.array(["Healthy", "worn", ""])[Y], "Healthy"),
    ],
)
def test_a_monitor_learns_only_the_healthy_rows(tmp_path, name, marks, called):
    frame = FRAME.assign(**{name: marks})
    frame.to_csv(tmp_path / "t.csv", index=False)
    healthy = marks == marks[0]
    for data in read_training_tables(tmp_path / "t.csv", unlabelled=True), from_memory(frame, one_class=True):
        assert_array_equal(data.X, X[healthy].astype(np.float32))
        assert called == (None if data.y is None else data.y[0])
        assert f"left out {(~healthy).sum()} rows" in data.notes[0]
    later = from_sheets([memory_sheet(frame)], data.schema, [called or "normal"])
    assert_array_equal(later.y == (called or "normal"), healthy)


def test_labels_that_do_not_speak_of_health_are_all_normal():
    assert len(from_memory(X, NAMES, one_class=True).X) == 80
    for labels in Y, np.array(["idle", "half", "full"])[Y]:
        for data in from_memory(X, labels, one_class=True), from_memory(FRAME.assign(state=labels)):
            assert (len(data.X), data.y) == (240, None)
            assert "Every row counts as normal" in data.notes[0]


@pytest.mark.parametrize(("name", "y"), [("Befund", NAMES), ("Fault", Y), ("Befund", Y)])
def test_a_label_of_any_name_is_found_by_the_classes(tmp_path, name, y):
    known, path, table = Y < 2, tmp_path / "m.esvm", tmp_path / "t.csv"
    model = edgesvm.convert(SVC().fit(FRAME[known], y[known]), FRAME[known], reject=0.02)
    model.save(path)
    frame = FRAME.assign(speed=ROWS % 2, pump="P1", status="OK", **{name: y})
    frame.to_csv(table, index=False)
    assert "Left out 80 rows of classes" in command("update", path, "--calibrate", table).stdout
    assert edgesvm.update(model, calibrate=frame).hash == edgesvm.load(path).hash
    result = json.loads(command("evaluate", path, table, "--json").stdout)
    assert result["unknown_rows"] == 80 and result["unknown_recall"] > 0.8
    assert not command("predict", path, table).stderr


def test_other_columns_are_not_taken_for_the_label():
    schema = from_memory(FRAME, Y).schema
    for extra in {"speed": Y, "index": ROWS}, {"motor_id": Y}, {"group": Y}, {"status": "running"}:
        assert from_sheets([memory_sheet(FRAME.assign(**extra))], schema, [0, 1, 2]).y is None


def test_a_table_of_only_a_new_fault_does_not_calibrate():
    with pytest.raises(edgesvm.EdgeSVMError, match="No row has one of the model's classes"):
        edgesvm.update(edgesvm.train(FRAME, NAMES, **SVM), calibrate=FRAME.assign(Fault="bent"))


def test_calibration_retires_the_old_gates_warnings():
    model = edgesvm.train(X[:30], Y[:30], **SVM)
    assert "too few to promise" in model.record["warnings"][0]
    model.record["warnings"].append("Most held-out rows of 'reject' were misnamed.")
    for change in {"calibrate": X[30:]}, {"reject": 0}:
        assert edgesvm.update(model, **change).record["warnings"] == model.record["warnings"][-1:]
