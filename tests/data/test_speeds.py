"""The shaft's speed, in a column of a logger's file."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from edgesvm import read
from edgesvm.data.recordings.operation import HeldSpeed
from edgesvm.errors import DataError

STEPS = np.arange(12_000)
SAMPLES = np.random.default_rng(0).integers(-2000, 2000, len(STEPS))
SPEEDS = 1500.0 + 7 * (STEPS // 400 % 3)  # read ten times a second


def logged(folder, columns, **options):
    for label in "ok", "worn":
        (folder / label).mkdir(exist_ok=True)
        pd.DataFrame({"x": SAMPLES} | columns).to_csv(folder / label / "run.csv", index=False)
    return read(folder, turns=8, rate=4000, **options)


@pytest.mark.parametrize("name", ["Speed (rpm)", "shaft_RPM", "n [U/min]", "Tacho (r/min)"])
def test_a_column_that_is_plainly_the_shafts_speed_is_taken(tmp_path, name):
    data = logged(tmp_path, {name: SPEEDS})
    assert data.signal.channels == ("x",)
    assert_array_equal(data.X, logged(tmp_path, {"tach": SPEEDS}, rpm="tach").X)


@pytest.mark.parametrize("names", [["fan rpm"], ["rpm setpoint"], ["Speed (rpm)", "Pump (rpm)"]])
def test_any_other_speed_is_asked_about_and_is_never_a_channel(tmp_path, names):
    columns = dict.fromkeys(names, SPEEDS)
    with pytest.raises(DataError, match="--rpm") as error:
        logged(tmp_path, columns)
    assert all(name in str(error.value) for name in names)
    for rpm in 1500, names[0]:
        assert logged(tmp_path, columns, rpm=rpm).signal.channels == ("x",)


def test_a_least_voltage_is_no_speed(tmp_path):
    assert logged(tmp_path, {"U_min": SPEEDS}, rpm=1500).signal.channels == ("x", "U_min")


def test_a_speed_can_still_be_asked_for_as_a_channel(tmp_path):
    for option in {"keep": ["fan rpm"]}, {"channels": ["x", "fan rpm"]}:
        assert logged(tmp_path, {"fan rpm": SPEEDS}, rpm=1500, **option).signal.channels == ("x", "fan rpm")


def test_a_speed_that_is_logged_now_and_then_holds_in_between(tmp_path):
    sparse = logged(tmp_path, {"rpm": np.where(STEPS % 400, np.nan, SPEEDS)})
    dense = logged(tmp_path, {"rpm": SPEEDS})
    assert_array_equal(sparse.X, dense.X)
    assert sparse.signal == dense.signal


@pytest.mark.parametrize("block", [1, 4, 100])
def test_a_reading_lapses_after_twice_the_usual_interval(block):
    gap = np.nan
    column = np.array([gap, 1, gap, 2, gap, 3, gap, gap, gap, gap, gap, 4, gap])
    speed = HeldSpeed()
    held = np.concatenate([speed.fill(column[at : at + block]) for at in range(0, len(column), block)])
    assert_array_equal(held, [gap, 1, 1, 2, 2, 3, 3, 3, 3, gap, gap, 4, 4])
