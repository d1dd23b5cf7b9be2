"""Tables 2 to 4 of Dörksen and Lohweg: train on one fold of ten, and test on the other nine."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import f1_score
from sklearn.model_selection import RepeatedStratifiedKFold

from benchmarks.papers.common import Table, load, show, standardised
from edgesvm.methods.refine import RefinedSVC

# The task, its file and classes, and as published: SVM, min rule, two rounds of it, and the margin.
ACCURACY_TASKS = [
    ("CNAE 6 v 7", ("cnae9", "6", "7"), 79.35, 86.52, 90.04, 1.89),
    ("CNAE 7 v 9", ("cnae9", "7", "9"), 86.75, 92.96, None, 1.70),
    ("Ecoli", ("ecoli", "cp", "im"), 95.22, 96.47, 97.23, 2.17),
    ("Heart", ("heart",), 74.89, 77.44, None, 2.49),
    ("Promoters", ("promoters",), 74.64, 78.32, None, 2.30),
    ("Seeds 1 v 2", ("seeds", "1", "2"), 91.66, 93.49, None, 2.54),
    ("Splice EI v IE", ("splice", "EI", "IE"), 84.66, 87.13, 88.18, 2.16),
    ("Splice IE v N", ("splice", "IE", "N"), 81.72, 84.54, 86.23, 2.09),
]
# The file, the balance of its classes, and as published: minority / majority F-measures before and after.
IMBALANCED_TASKS = [
    ("fertility", 7.3, "0.12 / 0.82", "0.16 / 0.83"),
    ("hepatitis", 5.2, "0.32 / 0.84", "0.35 / 0.85"),
    ("heart", 4.0, "0.47 / 0.84", "0.51 / 0.84"),
    ("mammographic", 4.6, "0.67 / 0.91", "0.69 / 0.92"),
    ("pima", 4.3, "0.45 / 0.83", "0.49 / 0.84"),
    ("promoters", 7.6, "0.04 / 0.93", "0.14 / 0.93"),
    ("vertebral_2c", 6.2, "0.40 / 0.86", "0.44 / 0.86"),
]


def small_samples(name: str, X: np.ndarray, y: np.ndarray) -> Iterator[tuple[Table, Table]]:
    # The paper lists twice the rows that Promoters has, so a fifth matches its training size.
    folds = RepeatedStratifiedKFold(n_splits=5 if name == "promoters" else 10, n_repeats=3, random_state=0)
    for test, train in folds.split(X, y):
        X_train, X_test = standardised(X[train], X[test])
        yield (X_train, y[train]), (X_test, y[test])


def accuracies() -> None:
    models = [
        RefinedSVC(rounds=0),
        RefinedSVC(rescale=False),
        RefinedSVC(rescale=False, rule="max"),
        RefinedSVC(rescale=False, rounds=2),
        RefinedSVC(),
    ]
    rows, measured = [], []
    for task, source, svm, refined, twice, margin in ACCURACY_TASKS:
        folds = [
            [*(100 * model.fit(*train).score(*test) for model in models), models[1].margins_[0]]
            for train, test in small_samples(source[0], *load(*source))
        ]
        *scores, rho = np.mean(folds, axis=0)
        measured.append(scores)
        published = f"{svm} / {refined}" + (f" / {twice}" if twice else "")
        rows.append([task, published, *scores, f"{margin:.2f} / {rho:.2f}"])
    gain = np.mean([task[3] - task[2] for task in ACCURACY_TASKS])
    rows.append(["Mean", f"gain {gain:.1f}", *np.mean(measured, axis=0), ""])
    headers = ["Task", "Published SVM / min / twice", "SVM", "min", "max", "min twice", "min, rescaled"]
    show("Refinement, tables 2 and 3: accuracy", [*headers, "Margin, published / measured"], rows)


def f_measures() -> None:
    rows = []
    for name, balance, *published in IMBALANCED_TASKS:
        X, labels = load(name)
        classes, counts = np.unique(labels, return_counts=True)
        majority = labels == classes[counts.argmax()]
        minority = np.random.default_rng(0).permutation(np.flatnonzero(~majority))
        kept = np.union1d(np.flatnonzero(majority), minority[: round(counts.max() / balance)])
        cells = []
        for model in (RefinedSVC(rounds=0), RefinedSVC(rescale=False)):
            folds = [
                f1_score(y_test, model.fit(*train).predict(X_test), average=None, zero_division=0)
                for train, (X_test, y_test) in small_samples(name, X[kept], majority[kept])
            ]
            cells.append("{:.2f} / {:.2f}".format(*np.mean(folds, axis=0)))
        rows.append([name, len(kept), *published, *cells])
    headers = ["Data", "Rows", "Published SVM", "Published min", "SVM", "min"]
    show("Refinement, table 4: F-measure of the minority / majority class", headers, rows)


def run() -> None:
    accuracies()
    f_measures()
