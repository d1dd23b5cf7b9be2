"""CPU time, which other work on the machine disturbs less than it does the clock."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.output import show

Cells = dict[str, str]

# A process starts with its parent's peak memory, so a small one starts each command.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"{used.ru_utime + used.ru_stime:.1f} s, {used.ru_maxrss >> 10} MB")
"""


def cpu_seconds(work: Callable[[], object]) -> float:
    """The lesser of two runs, as the first may pay for imports."""

    def once() -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(once(), once())


def of_python(*words: object) -> str:
    """Seconds of CPU, and the peak memory of the largest process."""
    run = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, words)]
    return subprocess.check_output(run, text=True).strip()


def of_commands(*lines: tuple[object, ...]) -> Cells:
    return {str(words[0]): of_python("-m", "edgesvm", *words) for words in lines}


def of_a_model(data: Path, folder: Path, *options: object) -> Cells:
    """Trains m.esvm in the folder, in one process so that all its time is counted, and uses it."""
    model = folder / "m.esvm"
    return of_commands(
        ("train", data, "-o", model, "--jobs", 1, *options),
        ("predict", model, data),
        ("evaluate", model, data),
        ("verify", model, data),
        ("profile", model, data),
        ("update", model, "--calibrate", data, "-o", folder / "updated.esvm"),
        ("report", model, data, "-o", folder / "report.html"),
        ("inspect", model),
        ("export", model, "-o", folder / "m.h"),
    ) | {"predict --no-evidence": of_python("-m", "edgesvm", "predict", model, data, "--no-evidence")}


def show_columns(title: str, heading: str, columns: dict[str, Cells]) -> None:
    names = dict.fromkeys(name for cells in columns.values() for name in cells)
    rows = [(name, *(cells.get(name, "") for cells in columns.values())) for name in names]
    show(title, (heading, *columns), rows)
