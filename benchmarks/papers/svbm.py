"""SVBM beside one SVM at the same tuned C and gamma. The paper publishes no figures."""

import numpy as np
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit

from benchmarks.datasets import load_table
from benchmarks.papers.common import load, show, standardised
from edgesvm.methods.svbm import SVBMClassifier
from edgesvm.methods.svm import KernelSVC


def compare(X: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> list[float]:
    X_train, X_test = standardised(X[train], X[test])
    grid = {"C": [0.3, 1, 10, 100], "gamma": np.array([1 / 16, 1 / 4, 1, 4]) / X.shape[1]}
    tuned = GridSearchCV(KernelSVC(), grid, cv=3).fit(X_train, y[train]).best_params_
    models = [
        model.fit(X_train, y[train])
        for model in (KernelSVC(**tuned), SVBMClassifier(**tuned), SVBMClassifier(**tuned, early_stop=False))
    ]
    return [
        *(100 * model.score(X_test, y[test]) for model in models),
        *(len(model.to_machine().vectors) for model in models),
        len(models[1].history_),
    ]


def run() -> None:
    tables = {
        "iris": load_iris(return_X_y=True),
        "wine": load_wine(return_X_y=True),
        "wdbc": load_breast_cancer(return_X_y=True),
        **{name: load(name) for name in ("heart", "pima", "seeds", "vertebral_2c")},
        "sensorless": load_table("sensorless")[:2],
    }
    splits = StratifiedShuffleSplit(3, test_size=0.3, random_state=0)
    means = {
        name: np.mean([compare(X, y, *split) for split in splits.split(X, y)], axis=0)
        for name, (X, y) in tables.items()
    }
    means["Mean"] = np.mean(list(means.values()), axis=0)
    show(
        "SVBM: three 70/30 splits",
        ["Data", "SVM", "SVBM", "SVBM, paper", "SVM vectors", "Pool", "Pool, paper", "Rounds"],
        [[name, *row[:3], *map(round, row[3:])] for name, row in means.items()],
    )
