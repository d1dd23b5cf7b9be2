"""SVM-KNN on two spirals. The paper's generator is not given, so its gammas are not comparable."""

import numpy as np

from benchmarks.papers.common import Table, show
from edgesvm.methods.svm_knn import SVMKNNClassifier

GAMMAS = (0.001, 0.01, 0.03, 0.05, 0.5, 5, 50)


def spirals(turns: int, rows: int, rng: np.random.Generator) -> Table:
    angle, side = rng.uniform(0, 2 * np.pi * turns, rows), rng.choice([-1, 1], rows)
    return (side * (angle + 1))[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]), side


def run() -> None:
    rng, rows = np.random.default_rng(0), []
    for turns in (2, 3, 4):
        draws = [(spirals(turns, 100 * turns, rng), spirals(turns, 2000, rng)) for _ in range(5)]
        for name, threshold, k in (("SVM", "off", 1), ("paper", 0.8, 1), ("default", "auto", "auto")):
            models = [SVMKNNClassifier(5, gamma=gamma, threshold=threshold, k=k) for gamma in GAMMAS]
            scores = [[100 * model.fit(*train).score(*test) for model in models] for train, test in draws]
            rows.append([turns, name, *np.mean(scores, axis=0)])
    show("SVM-KNN on simulated spirals: accuracy by gamma", ["Turns", "Form", *map(str, GAMMAS)], rows)
