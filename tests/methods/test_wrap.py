import io
import tracemalloc

import cvxopt
import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics.pairwise import rbf_kernel

import edgesvm
from edgesvm.errors import DataError
from edgesvm.methods.sphere import fit_sphere
from edgesvm.methods.wrap import Change, WrappingClassifier
from edgesvm.methods.wrapping_set import step_and_clearance, wrapping_set

X, INDICES = make_blobs(240, centers=[[0, 0], [6, 0], [0, 6], [6, 6]], random_state=0)
Y = np.array(["a", "b", "c", "d"])[INDICES]


def fitted(rows=slice(None), **params):
    return WrappingClassifier(gamma_multiple=1, **params).fit(X[rows], Y[rows])


@pytest.mark.parametrize(("nu", "f_in", "f_out"), [(0.5, 0.05, 0.01), (1, 0.3, 0.2), (10, 0.011, 0.1)])
def test_sphere_equals_a_generic_qp(nu, f_in, f_out):
    points = np.random.default_rng(0).normal(size=(70, 3))
    points[40:] += 2
    sign, kernel = np.repeat([1.0, -1.0], [40, 30]), rbf_kernel(points, gamma=0.3)
    bounds = np.repeat([(nu + 1) / (40 * f_in), nu / (30 * f_out)], [40, 30])
    box = np.vstack([-np.eye(70), np.eye(70)]), np.concatenate([np.zeros(70), bounds])
    sums = np.array([sign > 0, sign < 0], float), np.array([nu + 1.0, nu])
    problem = map(cvxopt.matrix, (kernel * np.outer(sign, sign), np.zeros(70), *box, *sums))
    solution = cvxopt.solvers.qp(*problem, options={"show_progress": False, "abstol": 1e-10, "reltol": 1e-10})
    alpha, (inner, outer) = np.ravel(solution["x"]), np.ravel(solution["y"]) * [-1, 1]
    s = kernel @ (alpha * sign)

    sphere = fit_sphere(points[:40], points[40:], 0.3, nu, f_in, f_out)
    scores = rbf_kernel(points, sphere.vectors, gamma=0.3) @ sphere.coefficients
    np.testing.assert_allclose(scores, s / inner, atol=0.01)
    assert sphere.radius**2 == pytest.approx(1 + (alpha * sign) @ s - 2 * inner, abs=0.01)
    assert sphere.margin == pytest.approx(2 * (inner - outer), abs=0.01)


def test_wrapping_set_of_a_line():
    rows = np.array([[0.0], [1], [2], [3]])
    step = 2 * np.sqrt(5.9)
    assert step_and_clearance(rows, "paper") == pytest.approx((step, 2))
    points = np.sort(wrapping_set(rows, "paper", np.random.default_rng(0)).ravel())
    np.testing.assert_allclose(points, [-step, 1 - step, 2 - step, 1 + step, 2 + step, 3 + step])
    assert not len(wrapping_set(np.ones((9, 2)), "rescaled", np.random.default_rng(0)))


@pytest.mark.parametrize("wrapping", ["none", "rescaled", "paper"])
def test_rows_in_no_sphere_are_rejected(wrapping):
    probes = np.array([[0, 0], [6, 6], [30, 0], [-8, -8]])
    assert fitted(wrapping=wrapping, gamma=0.1).first_sphere(probes).tolist() == [0, 3, -1, -1]


def test_classes_of_identical_rows_still_reject_far_points():
    model = WrappingClassifier().fit(np.tile(X[:20], (2, 1)), np.repeat([0, 1], 20))
    assert model.first_sphere([[90, 90]]) == -1


def test_one_large_class_is_a_small_monitor():
    rows = np.random.default_rng(0).normal(size=(100_000, 4))
    tracemalloc.start()
    machine = WrappingClassifier().fit(rows, np.zeros(len(rows))).to_machine()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert machine.n_classes == 1 and peak < 100e6
    assert 0.9 < np.mean(machine.scores(rows) >= 1) < 0.97
    assert machine.scores(rows[:100] + 6).max() < 0.5


def test_adding_and_removing_a_class_leaves_the_other_spheres():
    model = fitted(Y != "b")
    before = model.to_machine().scores(X)
    assert model.add(X[Y == "b"], Y[Y == "b"]) == Change(["b"], [], [], added_rows=60)
    np.testing.assert_allclose(model.to_machine().scores(X)[:, [0, 2, 3]], before, atol=1e-12)
    assert model.score(X, Y) > 0.98
    assert model.remove_class("b") == Change([], ["b"], [], removed_rows=60)
    np.testing.assert_array_equal(model.to_machine().scores(X), before)


def test_rows_refit_only_their_class_and_only_when_missed():
    model, far = fitted(class_rows=20), np.array([[-9.0, -9]])
    assert model.add([[6, 6]], ["d"]) == Change([], [], [], added_rows=1)
    assert model.add(far, ["a"]).refitted_classes == ["a"]
    assert model.to_machine().scores(far)[0, 0] > 0.99
    assert model.remove(far, ["a"]) == Change([], [], ["a"], removed_rows=1)
    assert model.to_machine().scores(far)[0, 0] < 0.1


def test_a_refused_update_changes_nothing():
    model = fitted()
    for update, cause in [
        (lambda: model.remove([X[0], [50, 50]], Y[:2]), "1 of the rows"),
        (lambda: model.remove(X, Y), "without a class"),
        (lambda: model.remove_class("z"), "no class 'z'"),
        (lambda: model.add(X[:1], [3]), "mix text and numbers"),
    ]:
        with pytest.raises(DataError, match=cause):
            update()
    np.testing.assert_equal(model.state(), fitted().state())


def test_state_survives_a_file_without_pickle():
    model, file = WrappingClassifier().fit(X[Y != "b"], Y[Y != "b"].astype(object)), io.BytesIO()
    np.savez(file, **model.state())
    file.seek(0)
    restored = WrappingClassifier.from_state(model.get_params(), np.load(file, allow_pickle=False))
    assert restored.add(X, Y) == model.add(X, Y)
    np.testing.assert_array_equal(restored.decision_function(X), model.decision_function(X))


def collinear(classes, seed):
    """The classes differ only in a narrow direction between features that otherwise move together."""
    rng = np.random.default_rng(seed)
    y = np.arange(60 * classes) % classes
    return rng.normal(size=(len(y), 1)) + 0.005 * (rng.normal(size=(len(y), 4)) + 6 * np.eye(4)[y]), y


def test_spheres_are_whitened_where_that_tells_classes_apart_and_updates_stay_local():
    (X, y), (new, labels) = collinear(3, 0), collinear(3, 1)
    model = WrappingClassifier().fit(X[y < 2], y[y < 2])
    assert model.chosen_params_["whiten"]
    before = model.to_machine().scores(new)
    model = WrappingClassifier.from_state(model.get_params(), model.state())
    assert model.add(X[y == 2], y[y == 2]) == Change([2], [], [], added_rows=60)
    np.testing.assert_allclose(model.to_machine().scores(new)[:, :2], before, atol=1e-9)
    assert model.score(new, labels) > 0.95 > WrappingClassifier(whiten=False).fit(X, y).score(new, labels)


def test_where_classes_overlap_the_common_one_prevails():
    rng = np.random.default_rng(0)
    y = (np.arange(3300) % 4 == 0).astype(int)
    X = rng.normal(size=(3300, 2)) + y[:, None]
    model, tight = (WrappingClassifier(overlap=each).fit(X[:300], y[:300]) for each in ("auto", 0))
    best = np.mean((X.sum(axis=1) > 1 + np.log(3)) == y)  # the Bayes rule
    assert model.score(X[300:], y[300:]) > best - 0.05 > tight.score(X[300:], y[300:])


def test_rows_that_two_classes_share_do_not_stop_the_integer_model():
    """They lie on both surfaces, so which class the float model gives them is no decision to preserve."""
    rng = np.random.default_rng(0)
    y = np.arange(300) % 4
    X = (np.eye(4)[y] != (rng.random((300, 4)) < 0.15)).astype(float)
    model = edgesvm.train(X, y, method="wrap", gamma_multiple=4, reject=0, jobs=1)
    assert model.record.fidelity.disagreement < 0.01


def test_features_go_unweighted_where_rows_are_too_few_to_weigh_them():
    rng = np.random.default_rng(0)
    y = np.arange(1060) % 2
    X = rng.normal(size=(1060, 300)) + 0.33 * y[:, None]
    model, weighed = (WrappingClassifier(weigh_features=each).fit(X[:60], y[:60]) for each in ("auto", True))
    assert model.score(X[60:], y[60:]) > 0.93 > weighed.score(X[60:], y[60:])
