"""emlearn has no SVM: its trees, forests and networks are what its users choose instead."""

from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from benchmarks.peers.peer import Peer, float_literal, peer_program, scaled_predictor, scaler

# Trees, and the most leaves of each: from a few kilobytes of flash to the most accurate.
FOREST_SIZES = ((3, 32), (5, 64), (10, 128), (10, None), (30, None))
_INT16_MAX = 32767
# The bulk of a feature spans a quarter of the int16 range, which leaves room for outliers before the clamp.
_BULK_PERCENTILES, _BULK_STEPS = (1, 99), 16384


def emlearn_tree(X: np.ndarray, y: np.ndarray, leaves: int | None = None, *, int16: bool = False) -> Peer:
    model = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0)
    return _trees(f"emlearn tree, {_depth(leaves)}", model, X, y, int16)


def emlearn_forest(
    X: np.ndarray, y: np.ndarray, trees: int = 10, leaves: int | None = None, *, int16: bool = False
) -> Peer:
    # A tree with few leaves cannot afford a poor split, so it chooses among all the features.
    share = 0.3 if leaves is None else 1.0
    model = ExtraTreesClassifier(trees, max_features=share, max_leaf_nodes=leaves, random_state=0)
    return _trees(f"emlearn {trees} extra trees, {_depth(leaves)}", model, X, y, int16)


def emlearn_network(X: np.ndarray, y: np.ndarray, hidden: tuple[int, ...] = (64, 32)) -> Peer:
    standard = StandardScaler().fit(X)
    model = MLPClassifier(hidden, max_iter=1000, random_state=0).fit(standard.transform(X), y)
    code = _emlearn().convert(model).save(name="model")
    tables, scaling = scaler(standard.mean_, standard.scale_)
    body = f"{scaling}output[0] = model_predict(z, {X.shape[1]});"
    program = peer_program(tables + code, body, flags=(f"-I{_emlearn().includedir}",))
    name = f"emlearn network, {' x '.join(map(str, hidden))}"
    return Peer(name, program, scaled_predictor(standard.mean_, standard.scale_, model))


def _depth(leaves: int | None) -> str:
    return "full depth" if leaves is None else f"{leaves} leaves"


def _trees(name: str, model: Any, X: np.ndarray, y: np.ndarray, int16: bool) -> Peer:
    """With float inputs the trees read the raw features; with int16, only those that they test are scaled."""
    low, high = np.percentile(X, _BULK_PERCENTILES, axis=0)
    offset = ((low + high) / 2).astype(np.float32)
    gain = (_BULK_STEPS / np.where(high > low, high - low, _BULK_STEPS)).astype(np.float32)

    def features(rows: np.ndarray) -> np.ndarray:
        if not int16:
            return rows
        return np.trunc(np.clip((rows.astype(np.float32) - offset) * gain, -_INT16_MAX, _INT16_MAX))

    model.fit(features(X), y)
    trees = getattr(model, "estimators_", [model])

    def majority(rows: np.ndarray) -> np.ndarray:
        """emlearn counts each tree's vote, where scikit-learn averages their probabilities."""
        choices = np.array([tree.predict_proba(features(rows)).argmax(axis=1) for tree in trees])
        return np.eye(len(model.classes_), dtype=int)[choices].sum(axis=0).argmax(axis=1)

    converted = _emlearn().convert(model, method="inline", dtype="int16_t" if int16 else "float")
    code = converted.save(name="model", include_proba=False)
    body = f"output[0] = model_predict({'z' if int16 else 'x'}, {X.shape[1]});"
    if int16:
        tested = np.unique(np.concatenate([tree.tree_.feature for tree in trees]))
        tables, scaling = _int16_scaler(offset, gain, tested[tested >= 0])
        code, body, name = code + tables, scaling + body, f"{name}, int16"
    return Peer(name, peer_program(code, body, flags=(f"-I{_emlearn().includedir}",)), majority)


def _int16_scaler(offset: np.ndarray, gain: np.ndarray, columns: np.ndarray) -> tuple[str, str]:
    rows = ", ".join(f"{{{float_literal(offset[i])}, {float_literal(gain[i])}, {i}}}" for i in columns)
    table = f"\nstatic const struct {{ float offset, gain; int column; }} scaling[] = {{{rows}}};\n"
    return (
        table,
        f"""int16_t z[{len(offset)}];
    for (int i = 0; i < {len(columns)}; i++) {{
        const float value = (x[scaling[i].column] - scaling[i].offset) * scaling[i].gain;
        z[scaling[i].column] =
            value > {_INT16_MAX} ? {_INT16_MAX} : value < -{_INT16_MAX} ? -{_INT16_MAX} : (int16_t)value;
    }}
    """,
    )


def _emlearn() -> ModuleType:
    with np.errstate():  # importing it makes NumPy raise on every underflow
        return import_module("emlearn")
