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

HEADERS = ["Data", "Mode", "Rows fitted", "Vectors", "Accuracy", "CPU s"]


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


def split(table: Table, n_train: int) -> tuple[Table, Table]:
    X, y = table
    test = slice(n_train, n_train + 100_000)
    return (X[:n_train], y[:n_train]), (X[test], y[test])


def one_svc(name: str, train: Table, test: Table, gamma: float) -> list:
    svc, seconds = timed(SVC(C=10, gamma=gamma, cache_size=2000).fit, *train)
    return [name, "one SVC", len(train[1]), len(svc.support_), 100 * svc.score(*test), seconds]


def modes(name: str, train: Table, test: Table, gamma: float, target: int) -> list[list]:
    rows = []
    for mode in ("paper", "mixed", "exact"):
        model, seconds = timed(MEBSVC(10, gamma=gamma, mode=mode, target=target).fit, *train)
        sizes = len(model.rows_), len(model.to_machine().vectors)
        rows.append([name, mode, *sizes, 100 * model.score(*test), seconds])
    return rows


def whole_kdd() -> list[float]:
    X, y = kdd()
    _, seconds = timed(MEBSVC(10, gamma=1).fit, X, y)
    return [len(y), seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024]


def run() -> None:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        whole = fresh.submit(whole_kdd).result()
    show("MEB on all of KDD, in a process of its own", ["Rows", "CPU s", "Peak MB, with loading"], [whole])
    rings = split(ringnorm(40_000), 20_000)
    rows = [
        *modes("KDD", *split(kdd(), 200_000), gamma=1, target=10_000),
        *modes("ringnorm", *rings, gamma=0.05, target=4000),
        one_svc("ringnorm", *rings, gamma=0.05),
    ]
    show("MEB at C=10", HEADERS, rows, 2)


def run_kdd_svc() -> None:
    show("One SVC on KDD", HEADERS, [one_svc("KDD", *split(kdd(), 200_000), gamma=1)], 2)
