"""MEB-SVM on KDD Cup 99 (normal against attack) and on simulated ringnorm. The paper gives no figures."""

import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

from benchmarks.datasets import SHARED
from benchmarks.papers.common import Table, show, timed
from edgesvm.methods.meb import MEBSVC


def kdd() -> Table:
    """The numeric columns scaled to [0, 1], shuffled."""
    frame = pd.read_csv(SHARED / "large" / "kddcup99_10pct.csv.gz").sample(frac=1, random_state=0)
    attack = (frame.pop("label") != "normal.").to_numpy()
    return minmax_scale(np.ascontiguousarray(frame.select_dtypes("number"), float), copy=False), attack


def ringnorm(rows: int, d: int = 20) -> Table:
    """Breiman's problem: a wide Gaussian around a narrow, shifted one."""
    rng = np.random.default_rng(0)
    wide, noise = rng.random(rows) < 0.5, rng.normal(size=(rows, d))
    X = np.where(wide[:, None], 2 * noise, noise + 1 / np.sqrt(d))
    return X / X.std(axis=0), wide


def compare(name: str, table: Table, n_train: int, gamma: float, target: int) -> list[list]:
    train, test = [part[:n_train] for part in table], [part[n_train : n_train + 100_000] for part in table]
    # With the default cache of 200 MB the SVC is many times slower, which would flatter the speed-up.
    svc, full_time = timed(SVC(C=10, gamma=gamma, cache_size=2000).fit, *train)
    rows = [[name, "one SVC", n_train, len(svc.support_), 100 * svc.score(*test), full_time, 1]]
    for mode in ("paper", "mixed", "exact"):
        model, seconds = timed(MEBSVC(10, gamma=gamma, mode=mode, target=target).fit, *train)
        sizes = len(model.rows_), len(model.to_machine().vectors)
        rows.append([name, mode, *sizes, 100 * model.score(*test), seconds, full_time / seconds])
    return rows


def whole_kdd() -> list[float]:
    X, y = kdd()
    _, seconds = timed(MEBSVC(10, gamma=1).fit, X, y)
    return [len(y), seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024]


def run() -> None:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        whole = fresh.submit(whole_kdd).result()
    show("MEB on all of KDD, in a process of its own", ["Rows", "CPU s", "Peak MB, with loading"], [whole])
    rows = compare("KDD", kdd(), 200_000, 1, 10_000) + compare(
        "ringnorm", ringnorm(40_000), 20_000, 0.05, 4000
    )
    show("MEB at C=10", ["Data", "Mode", "Rows fitted", "Vectors", "Accuracy", "CPU s", "Speed-up"], rows, 2)
