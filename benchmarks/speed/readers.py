"""A recording in each format, from the file to its features, beside the format's own library."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import h5py
import numpy as np
import pandas as pd
import pyuff
from nptdms import ChannelObject, TdmsFile, TdmsWriter
from scipy.io import loadmat, savemat, wavfile

import edgesvm
from benchmarks.output import show
from benchmarks.speed.timing import cpu_seconds

_RATE, _AXES = 4000, ("x", "y", "z")
_SIZES = (20_000, 200_000)


class _Format(NamedTuple):
    name: str
    write: Callable[[Path, np.ndarray], object]
    library: str
    read: Callable[[Path], object]


def _frame(counts: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"time_s": np.arange(len(counts)) / _RATE, **_named(counts / 2048)})


def _named(values: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(_AXES, values.T, strict=True))


def _write_logger(path: Path, counts: np.ndarray) -> None:
    table = _frame(counts).to_csv(sep=";", decimal=",", index=False, float_format="%.5f")
    path.write_text(f"Vibration logger\nRange: 16 g\n{table}")


def _write_serial(path: Path, counts: np.ndarray) -> None:
    stamps = pd.to_datetime(np.arange(len(counts)) / _RATE, unit="s").strftime("%H:%M:%S.%f")
    lines = (f"{stamp[:-3]} -> X:{x} Y:{y} Z:{z}\n" for stamp, (x, y, z) in zip(stamps, counts, strict=True))
    path.write_text("".join(lines))


def _write_hdf5(path: Path, counts: np.ndarray) -> None:
    with h5py.File(path, "w") as file:
        file.update(_named(counts / 2048))


def _read_hdf5(path: Path) -> object:
    with h5py.File(path) as file:
        return [file[axis][()] for axis in _AXES]


def _write_tdms(path: Path, counts: np.ndarray) -> None:
    with TdmsWriter(path) as writer:
        for block in np.array_split(counts / 2048, len(counts) // _RATE):
            writer.write_segment([ChannelObject("rig", *channel) for channel in _named(block).items()])


def _write_uff(path: Path, counts: np.ndarray) -> None:
    for node, data in enumerate(counts.T / 2048, 1):
        record = {"type": 58, "func_type": 1, "rsp_node": node, "rsp_dir": 3, "ref_node": 0, "ref_dir": 0}
        record |= {"abscissa_spec_data_type": 17, "ordinate_spec_data_type": 12, "orddenom_spec_data_type": 0}
        samples = {"abscissa_spacing": 1, "data": data, "x": np.arange(len(data)) / _RATE, "binary": 0}
        pyuff.UFF(str(path)).write_sets(record | samples, "add")


def _write_json(path: Path, counts: np.ndarray) -> None:
    sensors = [{"name": axis} for axis in _AXES]
    payload = {"interval_ms": 1000 / _RATE, "sensors": sensors, "values": counts.tolist()}
    path.write_text(json.dumps({"payload": payload}))


_FORMATS = {
    "WAV": _Format("a.wav", lambda path, counts: wavfile.write(path, _RATE, counts), "SciPy", wavfile.read),
    "NPY": _Format("a.npy", np.save, "NumPy", np.load),
    "MAT": _Format("a.mat", lambda path, counts: savemat(path, _named(counts / 2048)), "SciPy", loadmat),
    "HDF5": _Format("a.h5", _write_hdf5, "h5py", _read_hdf5),
    "TDMS": _Format("a.tdms", _write_tdms, "npTDMS", TdmsFile.read),
    "Parquet": _Format(
        "a.parquet", lambda path, counts: _frame(counts).to_parquet(path), "pandas", pd.read_parquet
    ),
    "CSV": _Format(
        "a.csv", lambda path, counts: _frame(counts).round(5).to_csv(path, index=False), "pandas", pd.read_csv
    ),
    "A logger's CSV, with decimal commas": _Format(
        "logger.csv",
        _write_logger,
        "pandas",
        lambda path: pd.read_csv(path, sep=";", decimal=",", skiprows=2),
    ),
    "Serial log": _Format(
        "a.log",
        _write_serial,
        "re.findall",
        lambda path: np.array(re.findall(r"X:(\S+) Y:(\S+) Z:(\S+)", path.read_text()), float),
    ),
    "Edge Impulse JSON": _Format("a.json", _write_json, "json", lambda path: json.loads(path.read_bytes())),
    "UFF": _Format("a.uff", _write_uff, "pyuff", lambda path: pyuff.UFF(str(path)).read_sets()),
    "xlsx": _Format(
        "a.xlsx", lambda path, counts: _frame(counts).to_excel(path, index=False), "pandas", pd.read_excel
    ),
}


def _features(data: object) -> object:
    """As for training, which reads a recording once for its scale and again for its windows."""
    return edgesvm.read(data, window=1024, rate=_RATE, one_class=True)


def _milliseconds(work: Callable[[Any], object], data: object) -> str:
    return f"{1000 * cpu_seconds(lambda: work(data)):,.0f}"


def formats() -> None:
    rows = {"floor: an array in memory": [""], **{title: [kind.library] for title, kind in _FORMATS.items()}}
    for steps in _SIZES:
        counts = np.random.default_rng(steps).normal((0, 0, 2048), 300, (steps, 3)).astype(np.int16)
        rows["floor: an array in memory"] += [
            "",
            _milliseconds(_features, [counts]),
        ]
        for title, kind in _FORMATS.items():
            with TemporaryDirectory() as scratch:
                kind.write(path := Path(scratch, kind.name), counts)
                ours = _milliseconds(_features, path)
                rows[title] += [_milliseconds(kind.read, path), ours]
    headers = ["Format", "Library", *(f"{who}, {steps:,}" for steps in _SIZES for who in ("It", "edgesvm"))]
    title = "Milliseconds of CPU for so many time steps of three channels; edgesvm's include the features"
    show(title, headers, [(name, *cells) for name, cells in rows.items()])
