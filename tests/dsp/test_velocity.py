"""Velocity against SciPy and against a / (2 pi f), through the meter, the C and the command."""

import csv
import io
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import periodogram

import edgesvm
from edgesvm.dsp.meter import MM_S, Meter
from edgesvm.dsp.velocity import accelerations
from edgesvm.errors import DataError, MismatchError
from edgesvm.targets.program import Program
from edgesvm.targets.run import run
from tests.dsp.test_stream import model_of
from tests.helpers.examples import command
from tests.helpers.machines import STRICT, ready

G = 9806.65  # mm/s2
COUNTS_PER_G = 2048
RANGE = round(16 * G)


def metered(counts, rate):
    meter = Meter(rate, RANGE)
    meter.push(np.rint(counts).astype(np.int16))
    return meter.read() / MM_S


def by_scipy(g, rate):
    hertz, density = periodogram(g * G, rate)
    band = (hertz > 9.999) & (hertz <= min(1000, rate / 3))
    return np.sqrt((density[band] / (2 * np.pi * hertz[band]) ** 2).sum() * hertz[1])


@pytest.fixture(scope="module")
def model():
    plain = model_of(256, 2)
    return replace(plain, unit=accelerations(["g/2048"], "ab") * plain.signal.sensor.counts_per_unit)


@pytest.mark.parametrize("rate", [1000, 2560, 3200, 8000, 12000, 51200])
@pytest.mark.parametrize("amplitude", [30, 30000])
def test_tones_across_the_band_on_top_of_gravity(rate, amplitude):
    time = np.arange(rate * 3 // 2) / rate
    for hertz in np.geomspace(10, min(1000, rate // 3), 9).round():
        counts = amplitude * np.cos(2 * np.pi * hertz * time) + COUNTS_PER_G
        expected = by_scipy(np.rint(counts[-rate:]) / COUNTS_PER_G, rate)
        assert metered(counts, rate) == pytest.approx(expected, rel=0.03), hertz


@pytest.mark.parametrize("rate", [2560, 8000, 25600])
@pytest.mark.parametrize("level", [6, 6000])
def test_noise(rate, level):
    counts = np.rint(level * np.random.default_rng(rate).normal(size=12 * rate))
    expected = by_scipy(counts[rate // 2 :] / COUNTS_PER_G, rate)
    assert metered(counts, rate) == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize(("hertz", "most"), [(2, 0.02), (5, 0.055), (8.5, 0.12), (1300, 0.02), (2680, 0.02)])
def test_tones_outside_the_band(hertz, most):
    """2,680 Hz would fold to 13 Hz, where velocity weighs 200 times as much."""
    counts = COUNTS_PER_G * np.sin(2 * np.pi * hertz * np.arange(20000) / 8000)
    assert metered(counts, 8000) / (G / (2 * np.pi * hertz) / 2**0.5) < most


def test_readings_do_not_depend_on_the_blocks():
    counts = np.random.default_rng(0).normal(0, 500, 200_000).astype(np.int16)
    ends, meter, each = range(1000, len(counts) + 1, 1000), Meter(12000, RANGE), []
    for block in counts.reshape(-1, 1000):
        meter.push(block)
        each.append(meter.read())
    assert Meter(12000, RANGE).readings(counts, ends) == each
    assert np.flatnonzero(np.array(each) > 0).tolist() == list(range(8, 200, 3))


def test_no_reading_before_it_has_settled_and_measured(model):
    meter, still = edgesvm.VelocityMeter(model, 1, rate=8000), np.full((5999, 2), 2048)
    meter.push(still)
    assert meter.read() is None
    meter.push(still[:1])
    assert (meter.read(), meter.read()) == (0, None)


@pytest.mark.parametrize("core", [None, "cortex-m0plus", "avr"])
def test_c_equals_python(model, need, core):
    small = replace(model_of(64), unit=np.array([1e-3])) if core == "avr" else model
    edgesvm.verify(small, mcu=core and ready(need, core), flags=() if core else STRICT[:3])


def test_verify_finds_a_fault_in_the_meter(model):
    with pytest.raises(MismatchError, match="velocity"):
        edgesvm.verify(
            model, header=model.header().replace("high >> (11U - octave)", "(high + 1) >> (11U - octave)")
        )


@pytest.mark.parametrize(
    ("rate", "hertz"),
    [(100, 10), (3000, 1020), (3000, 1500), (4799, 9.5), (8000, 10), (19199, 1040), (10**6, 1040)],
)
def test_full_scale_at_a_resonance_overflows_nothing(model, rate, hertz):
    """At 8 kHz the meter goes unread for so long that its sums are halved."""
    second = np.where(np.sin(2 * np.pi * hertz * (np.arange(rate) + 0.5) / rate) > 0, 32767, -32768)
    samples, seconds = np.repeat(second, 2).astype(np.int16), 100 if rate == 8000 else 1
    source = f"""#include "m.h"
    void edgesvm_entry(const void *samples, int32_t *reading)
    {{
        m_velocity_t meter;
        m_velocity_start(&meter, 0, {rate}, 1000);
        for (int i = 0; i < {seconds}; ++i) m_velocity_push(&meter, samples, {rate});
        *reading = m_velocity_read(&meter);
    }}"""
    flags = (*STRICT, "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error")
    meter = edgesvm.VelocityMeter(model, rate=rate, range_mm_s2=1000)
    meter.push(np.tile(samples, seconds))
    assert (
        run(Program(source, {"m.h": model.header("m")}, 1, flags), samples[None])[0, 0] / MM_S == meter.read()
    )


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """CSV files in m/s2 at 2,560 Hz: 2 and 8 mm/s at 25 Hz along x, and a current."""
    folder, rng, time = tmp_path_factory.mktemp("pump"), np.random.default_rng(0), np.arange(7680) / 2560
    for label, mm_s in ("healthy", 2), ("imbalance", 8):
        (folder / label).mkdir()
        for number in range(3):
            x = mm_s * 2**0.5 * 2 * np.pi * 25e-3 * np.sin(2 * np.pi * 25 * time) + 9.81
            table = np.column_stack([time, x, 5 * np.sin(314 * time)])
            table[:, 1:] += rng.normal(0, 0.01, (len(time), 2))
            np.savetxt(
                folder / label / f"{number}.csv", table, "%.7f", ",", header="time_s,x,amps", comments=""
            )
    return folder


@pytest.mark.parametrize("framing", ["--window 256", "--window 1024 --hop 700", "--turns 8 --rpm 1500"])
def test_predict_gives_it_where_the_unit_is_known(recordings, tmp_path, framing):
    path, speed = tmp_path / "m.esvm", framing.split()[2:] if "rpm" in framing else []
    words = "train", recordings, *framing.split(), "--method", "svm", "--jobs", 1, "-o", path
    assert "10 to 853 Hz" in command(*words, "--unit", "m/s2,none").stdout
    result = command("predict", path, recordings, *speed)
    for row in csv.DictReader(io.StringIO(result.stdout)):
        assert float(row["velocity_mm_s"]) == pytest.approx(2 if "healthy" in row["file"] else 8, rel=0.03)
    assert "covers 10 to 853 Hz only" in result.stderr
    model = edgesvm.load(path)
    assert replace(model, unit=None).hash != model.hash
    assert "velocity" not in replace(model, unit=None).header().lower()


def test_a_gap_or_a_short_recording_has_none(model, tmp_path):
    rate, names = round(model.signal.rate), ",".join(model.signal.channels)
    samples = np.random.default_rng(0).normal(0, 100, (256 * (rate // 128), 2)).round()
    samples[-300, 0] = np.nan
    np.savetxt(tmp_path / "run.csv", samples, "%g", ",", header=names, comments="")
    missing = np.isnan(model.velocity(tmp_path / "run.csv"))
    assert missing.tolist() == [False] * (len(samples) // 256 - 2) + [True, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"unit": "furlong"}, "is not one of g"),
        ({"unit": "g/0"}, "is not one of g"),
        ({"unit": ("g", "g", "g")}, "one for each"),
        ({"unit": "none"}, "no accelerometer"),
        ({"unit": "g", "counts_per_unit": 1}, "g/2048"),
    ],
)
def test_a_unit_that_cannot_be_right_is_refused(recordings, options, message):
    with pytest.raises(DataError, match=message):
        edgesvm.train(recordings, window=256, **options)
