"""The compact-wrapping paper's table 3 and triangle; unseen faults and updates on Sensorless."""

import numpy as np
from sklearn.base import clone
from sklearn.datasets import load_iris, load_wine

from benchmarks.datasets import load_table
from benchmarks.papers.common import load, show, standardised, timed
from edgesvm.methods.folds import make_folds
from edgesvm.methods.registry import METHODS
from edgesvm.methods.wrap import WrappingClassifier
from edgesvm.training.scaling import fit_scaler

PAPER = METHODS["wrap"].paper


def largest_score(model: WrappingClassifier, X: np.ndarray) -> np.ndarray:
    return model.to_machine().scores(X).max(axis=1)


def reject_threshold(model: WrappingClassifier, X: np.ndarray, y: np.ndarray, rate: float) -> float:
    """The score below which `rate` of the out-of-fold training rows fall."""
    refit = clone(model).set_params(**model.chosen_params_)
    folds = make_folds(y, None, 10, seed=0)
    scores = [largest_score(refit.fit(X[train], y[train]), X[test]) for train, test in folds]
    return float(np.quantile(np.concatenate(scores), rate))


def accepted_accuracy(answers: np.ndarray, y: np.ndarray) -> str:
    accepted = answers >= 0
    return f"{100 * np.mean(answers[accepted] == y[accepted]):.1f} @ {100 * np.mean(~accepted):.1f}"


def table_3() -> None:
    iris, wine = load_iris(return_X_y=True), load_wine(return_X_y=True)
    tasks = [
        ("Iris, setosa v rest", iris[0], iris[1] > 0, "100 @ 1.3"),
        ("Wine, class 1 v rest", wine[0], wine[1] > 0, "100 @ 2.1"),
        ("Cancer", *load("breast_cancer_wisconsin"), "99.15 @ 1.8"),
        ("Blood", *load("transfusion"), "99.32 @ 2.3"),
    ]
    rows = []
    for name, X, labels, published in tasks:
        y = np.unique(labels, return_inverse=True)[1]
        answers = np.empty((3, len(y)), dtype=int)
        for train, test in make_folds(y, None, 5, seed=0):
            X_train, X_test = standardised(X[train], X[test])
            answers[0, test] = WrappingClassifier(**PAPER).fit(X_train, y[train]).first_sphere(X_test)
            model = WrappingClassifier().fit(X_train, y[train])
            answers[1, test] = model.predict(X_test)
            known = largest_score(model, X_test) >= reject_threshold(model, X_train, y[train], 0.023)
            answers[2, test] = np.where(known, answers[1, test], -1)
        rows.append([name, published, *(accepted_accuracy(each, y) for each in answers)])
    headers = ["Data", "Published", "Paper's form and rule", "Default, no gate", "Default, gate at 2.3%"]
    show("Wrapping, table 3: accuracy on accepted rows @ percent rejected", headers, rows)


def triangle() -> None:
    rng = np.random.default_rng(0)
    X = rng.dirichlet(np.ones(3), 300) @ np.array([[-1, 0], [1, 0], [0, np.sqrt(3)]])
    probes = rng.uniform([-2, -1], [2, 3], (100_000, 2))
    truth = (probes[:, 1] >= 0) & (probes[:, 1] <= np.sqrt(3) * (1 - np.abs(probes[:, 0])))
    multiples, rows = (0.25, 1, 4, 16), []
    for wrapping in ("none", "paper", "rescaled"):
        overlaps = []
        for multiple in multiples:
            model = WrappingClassifier(**{**PAPER, "wrapping": wrapping}, gamma_multiple=multiple)
            inside = model.fit(X, np.zeros(len(X))).first_sphere(probes) == 0
            overlaps.append(np.sum(inside & truth) / np.sum(inside | truth))
        rows.append([wrapping, *overlaps])
    title = "Wrapping a triangle of 300 rows: intersection over union, by gamma multiple"
    show(title, ["Wrapping", *map(str, multiples)], rows, 2)


def run() -> None:
    table_3()
    triangle()


def run_unseen() -> None:
    """Leave each Sensorless class out of training; then add it, beside training anew."""
    X, y, X_test, y_test = load_table("sensorless")
    anew, anew_test = map(fit_scaler(X, y), (X, X_test))
    whole, whole_time = timed(WrappingClassifier().fit, anew, y)
    rows = []
    for label in np.unique(y):
        seen, unseen_test = y != label, y_test == label
        known, new, test = map(fit_scaler(X[seen], y[seen]), (X[seen], X[~seen], X_test))
        model = WrappingClassifier().fit(known, y[seen])
        scores = largest_score(model, test)
        rejected = scores < reject_threshold(model, known, y[seen], 0.02)
        at_exact_rate = np.mean(scores[unseen_test] < np.quantile(scores[~unseen_test], 0.02))
        _, add_time = timed(model.add, new, y[~seen])
        rates = (
            rejected[~unseen_test].mean(),
            rejected[unseen_test].mean(),
            at_exact_rate,
            model.score(test, y_test),
        )
        rows.append([label, *(100 * rate for rate in rates), whole_time / add_time])
    rows.append(["Mean", *np.mean(rows, axis=0)[1:]])
    show(
        f"Unseen Sensorless faults. Training on all classes: {100 * whole.score(anew_test, y_test):.1f}%",
        [
            "Left out",
            "Known rejected",
            "Unseen rejected",
            "At exactly 2%",
            "Accuracy once added",
            "Times faster than anew",
        ],
        rows,
    )
