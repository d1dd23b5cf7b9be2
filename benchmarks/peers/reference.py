"""The reference SVC: what a careful engineer ships today, a tuned RBF SVC as a float32 loop."""

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.peers.peer import (
    Peer,
    float_literal,
    float_table,
    pair_vote,
    peer_program,
    scaled_predictor,
    scaler,
)


def fit_reference(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, SVC]:
    """Offset, scale, and the SVC fitted to (X - offset) / scale, with C and gamma from a 3-fold grid."""
    standard = StandardScaler().fit(X)
    grid = {"C": [1, 10, 100, 1000], "gamma": [factor / X.shape[1] for factor in (0.1, 0.3, 1, 3)]}
    search = GridSearchCV(SVC(), grid, cv=3).fit(standard.transform(X), y)
    return standard.mean_, standard.scale_, search.best_estimator_


def libsvm_form(svc: SVC) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and intercepts such that a positive sum votes for the first class of a pair.

    scikit-learn flips the sign when there are two classes.
    """
    if svc.kernel != "rbf" or isinstance(svc.gamma, str):
        raise ValueError("The peers take an RBF SVC whose gamma is a number.")
    sign = -1 if len(svc.classes_) == 2 else 1
    return sign * svc.dual_coef_, sign * svc.intercept_


def float_loop(offset: np.ndarray, scale: np.ndarray, svc: SVC) -> Peer:
    """Each support vector is evaluated once and added to its class's pairs, so no kernel values are kept."""
    coefficients, intercepts = libsvm_form(svc)
    classes, features = len(svc.classes_), len(offset)
    tables, scaling = scaler(offset, scale)
    # A vector is followed by its coefficients. A table a class keeps each under avr-gcc's limit of 32 KB.
    records = np.split(np.hstack([svc.support_vectors_, coefficients.T]), np.cumsum(svc.n_support_)[:-1])
    tables += "".join(float_table(f"class_{index}", rows) for index, rows in enumerate(records))
    tables += float_table("intercepts", intercepts)
    tables += f"""
static const float *const records[] = {{{", ".join(f"class_{index}" for index in range(classes))}}};
static const uint16_t counts[] = {{{", ".join(map(str, svc.n_support_))}}};
"""
    body = f"""{scaling}
    float sums[{classes}][{classes - 1}];
    for (int c = 0; c < {classes}; c++) {{
        const float *record = records[c];
        for (int other = 0; other < {classes - 1}; other++) sums[c][other] = 0;
        for (unsigned left = counts[c]; left; left--) {{
            float distance = 0;
            for (int i = 0; i < {features}; i++) {{
                const float difference = z[i] - READ(record++);
                distance += difference * difference;
            }}
            const float kernel = expf({float_literal(-svc.gamma)} * distance);
            for (int other = 0; other < {classes - 1}; other++) sums[c][other] += READ(record++) * kernel;
        }}
    }}
    {pair_vote(classes, "sums[a][b - 1] + sums[b][a] + READ(&intercepts[pair]) > 0")}"""
    return Peer("reference SVC", peer_program(tables, body), scaled_predictor(offset, scale, svc))
