"""Every interface beside its peer or its floor: `python -m benchmarks.speed`."""

import os
import subprocess
import sys
import time
import timeit
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from sklearn.datasets import load_digits, make_classification
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import edgesvm
from benchmarks.output import run_sections, show, timed
from edgesvm.errors import ToolchainError
from edgesvm.fixed.stages import Affine, IntegerMachine
from edgesvm.options import METHOD_NAMES
from edgesvm.targets.cores import CORES

_SIZES = (5000, 50_000, 500_000)


def _simulated(rows: int) -> tuple[np.ndarray, np.ndarray]:
    return make_classification(rows, 24, n_informative=10, n_classes=5, class_sep=2, random_state=0)


def _process(*words: object) -> str:
    """Seconds on the clock, and the peak memory of the main process."""
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, *map(str, words)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise click.ClickException(f"{words} failed")
    return f"{time.perf_counter() - start:.1f} s, {usage.ru_maxrss >> 10} MB"


def commands() -> None:
    cells: dict[str, list[str]] = {}
    with TemporaryDirectory() as scratch:
        data, model, out = (Path(scratch, name) for name in ("data.csv", "m.esvm", "out"))
        for rows in _SIZES:
            np.savetxt(
                data,
                np.column_stack(_simulated(rows)),
                "%.6g",
                ",",
                header=",".join([*(f"f{i}" for i in range(24)), "label"]),
                comments="",
            )
            floor = _process("-c", "import pandas, sys; pandas.read_csv(sys.argv[1])", data)
            cells.setdefault("floor: pandas.read_csv", []).append(floor)
            for words in (
                ("--help",),
                ("train", data, "-o", model),
                ("predict", model, data),
                ("evaluate", model, data),
                ("inspect", model),
                ("export", model, "-o", out.with_suffix(".h")),
                ("verify", model, data),
                ("profile", model, data),
                ("update", model, "--calibrate", data, "-o", out.with_suffix(".esvm")),
                ("report", model, data, "-o", out.with_suffix(".html")),
            ):
                cells.setdefault(str(words[0]), []).append(_process("-m", "edgesvm", *words))
    show(
        "Commands on a simulated table of 24 features and 5 classes",
        ("Command", *(f"{rows:,} rows" for rows in _SIZES)),
        [(name, *row) for name, row in cells.items()],
    )


def python() -> None:
    X, y = _simulated(_SIZES[0])
    million, rows = np.resize(X, (1_000_000, X.shape[1])), []
    for name, model in (
        ("scikit-learn SVC", make_pipeline(StandardScaler(), SVC(C=10)).fit(X, y)),
        ("edgesvm, svm", edgesvm.train(X, y, method="svm", C=10, gamma="scale")),
        ("edgesvm, default", edgesvm.train(X, y)),
    ):
        one = min(timeit.repeat(lambda model=model: model.predict(X[:1]), number=200, repeat=5)) / 200
        rows.append((name, round(1e6 * one), f"{timed(model.predict, million)[1]:.1f}"))
    show("predict in Python, on the same table", ("Model", "One row, µs", "A million rows, s"), rows)


def multiply_accumulates(machine: IntegerMachine) -> int:
    """What the model needs, however it is coded; for the gate, that of the class with the most spheres."""
    scorer, spheres = machine.scorer, machine.gate and machine.gate.spheres
    total = (
        scorer.weights.size if isinstance(scorer, Affine) else scorer.vectors.size + len(scorer.term_vectors)
    )
    total += machine.projection.weights.size if machine.projection else 0
    return total + (
        spheres.projection.weights.size + int(spheres.counts.max()) * spheres.centres.shape[1]
        if spheres
        else 0
    )


def cores() -> None:
    X, y = load_digits(return_X_y=True)
    rows = []
    for method in METHOD_NAMES[1:]:
        model = edgesvm.train(X[:600], y[:600], method=method)
        floor, cells = multiply_accumulates(model.machine), []
        for core in CORES:
            try:
                cells.append(f"{edgesvm.profile(model, X[600:610], mcu=core).instructions / floor:.1f}")
            except ToolchainError:
                cells.append("too large")
        rows.append((method, floor, *cells))
    title = "Instructions for each multiply-accumulate that the model needs; 600 digits, gate on"
    show(title, ("Method", "Multiply-accumulates", *(name.removeprefix("cortex-") for name in CORES)), rows)


if __name__ == "__main__":
    run_sections({"commands": commands, "python": python, "cores": cores})
