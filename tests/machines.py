"""Random models of every shape, for tests that need no training."""

from dataclasses import replace

import numpy as np

from edgesvm.data.schema import Feature, Schema
from edgesvm.decision import Neighbours
from edgesvm.fixed.curves import Detail
from edgesvm.fixed.gate import Cover, with_gate
from edgesvm.fixed.precision import Precision
from edgesvm.fixed.quantise import quantise
from edgesvm.fixed.reference import points_of
from edgesvm.fixed.screen import Estimates, with_screen
from edgesvm.machine import Inputs, Kernel, Machine
from edgesvm.model import Model
from edgesvm.targets.cores import CORES

RECORD = {"method": "test", "accuracy_text": "not measured", "gate_text": "not calibrated"}
STRICT = ("-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror")

DIRECT, STEPPED = Precision(8, 8, 16, Detail.DIRECT), Precision(16, 8, 16, Detail.STEPPED)
COMPACT = {"rule": "largest", "owned": True}
# Arguments of random_model that between them take every branch of the templates.
VARIANTS = {
    "compact": COMPACT | {"features": 16, "dimensions": 12, "vectors": 22, "classes": 5, "precision": DIRECT},
    "stepped": COMPACT
    | {"features": 30, "read": 21, "dimensions": 7, "vectors": 9, "precision": STEPPED, "gate": "spheres"},
    "screened": COMPACT
    | {"features": 9, "dimensions": 7, "vectors": 23, "classes": 5, "precision": STEPPED, "screen": 4},
    "svc": {"features": 27, "classes": 6, "vectors": 13, "gaps": True, "gate": "spheres", "seed": 1},
    "long bytes": {"features": 35, "classes": 2, "rule": "hinge", "precision": DIRECT},
    "linear": {"kernel": None, "classes": 9, "rule": "hinge", "precision": DIRECT},
    "poly": {"kernel": "poly", "features": 3, "classes": 2},
    "sigmoid": COMPACT | {"kernel": "sigmoid", "vectors": 2, "neighbours": 1},
    "wide": {"neighbours": 3, "read": 5, "precision": Precision(detail=Detail.WIDE)},
    "one class": {"features": 2, "classes": 1, "owned": True, "gate": "scores"},
}


def ready(need, core):
    """The core, once `need` has found its compiler and its emulator."""
    emulator = {"qemu": ["qemu-system-arm"], "simavr": ["simavr"]}.get(CORES[core].emulator, [])
    need(CORES[core].family.gcc, *emulator)
    return core


def random_model(
    seed=0,
    features=7,
    read=None,
    dimensions=None,
    vectors=12,
    classes=3,
    kernel="rbf",
    rule="votes",
    owned=False,
    neighbours=0,
    gate=None,
    gaps=False,
    precision=None,
    centres=3,
    terms=4,
    screen=0,
    usual=0.5,
):
    """A Model with random tables, and typical rows for it. `gate` is None, "scores" or "spheres".

    Unless `owned`, a vector feeds about `terms` scores. A `screen` sees so many coordinates; the larger
    `usual`, the more classes it lets through.
    """
    rng = np.random.default_rng(seed)
    columns = np.sort(rng.choice(features, read or features, replace=False))
    spread = 10.0 ** rng.uniform(-9, 9, features)
    offset = spread * rng.normal(size=features) * 10.0 ** rng.integers(0, 4, features)
    whole = rng.random(features) < 0.3
    spread[whole], offset[whole] = 10.0 ** rng.uniform(0.5, 6, whole.sum()), 50
    X = offset + spread * rng.normal(size=(200, features))
    X = np.where(whole, np.round(X), X).astype(np.float32)
    inputs = Inputs(features, columns, offset[columns], 1 / spread[columns], 5 * spread[columns])

    size = dimensions or len(columns)
    projection = rng.normal(size=(size, len(columns))) / np.sqrt(len(columns)) if dimensions else None
    rule = "largest" if classes == 1 or gate == "scores" else rule
    scores = classes if rule == "largest" else classes * (classes - 1) // 2
    coefficients = rng.normal(size=(scores, vectors if kernel else size))
    if kernel and owned:
        coefficients *= np.arange(scores)[:, None] == np.arange(vectors) % scores
        coefficients = np.abs(3 * coefficients) + (coefficients != 0) if screen else coefficients
    elif kernel:
        coefficients *= rng.random(coefficients.shape) < min(0.6, terms / scores)
    machine = Machine(classes, inputs, coefficients, rng.normal(size=scores) / 8, rule, projection)
    if kernel:
        fallback = Neighbours(0.3, neighbours, rng.integers(classes, size=vectors)) if neighbours else None
        pool = rng.normal(size=(vectors, size))
        machine = replace(machine, vectors=pool, kernel=Kernel(kernel, 0.7 / size, 0.5), neighbours=fallback)

    fills = np.where(gaps & (np.arange(features) % 2 == 0), X[0], np.nan).astype(np.float32)
    integer = quantise(machine, X, precision or Precision(), fills)
    if screen:
        seen = points_of(integer, X)[:, :screen]
        weights = rng.normal(size=(classes, seen.shape[1])) * 3 / np.linalg.norm(seen.std(axis=0))
        integer = with_screen(integer, Estimates(weights, rng.normal(size=classes), usual))
    if gate:
        cover = None
        if gate == "spheres":
            space = rng.normal(size=(min(size, 64), len(columns))) / np.sqrt(len(columns))
            places = rng.normal(size=(centres * classes, len(space)))
            radii = rng.uniform(1, 3, len(places)) * len(space) * (1e-4 if seed % 2 else 1)
            cover = Cover(space, places, np.full(classes, centres), radii)
        integer = with_gate(integer, inputs, cover, 1.0, X)
        integer = replace(integer, inputs=replace(integer.inputs, wild=2 * integer.inputs.reach))
    described = [
        Feature(f"f{i}", f"f{i}", fill=None if np.isnan(fill) else float(fill), whole=bool(whole[i]))
        for i, fill in enumerate(fills)
    ]
    return Model(integer, machine, Schema(tuple(described)), np.arange(classes), RECORD), X
