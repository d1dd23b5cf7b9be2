"""The search for recipes: tuning a named method, and the sizes that `compact` and `auto` try."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from edgesvm.codegen.cost import Footprint
from edgesvm.errors import QuantisationError
from edgesvm.fixed.widths import choose_precision
from edgesvm.methods.registry import METHODS, Axis
from edgesvm.options import Options
from edgesvm.training.assembly import assemble, probes_of
from edgesvm.training.cover import SMALLEST_PLAN
from edgesvm.training.task import Recipe
from edgesvm.training.trials import Trial, Trials

_TUNING_ROWS = 2000
_FINE_TUNING_ROWS = 10_000
_MOST_CANDIDATE_ROWS = {"svm": 30_000, "refine": 4000, "compact": 200_000}
# A full SVM is tens of times larger than the other candidates, so it must lead by this much to be chosen.
_FULL_SVM_LEAD = 0.0035
_MOST_VECTORS = 1024
_UNUSABLE = Footprint(1 << 40, 1 << 40, 1 << 40)


class Search:
    """`ranked()` gives the trials worth finishing, the one to prefer first."""

    def __init__(self, trials: Trials, options: Options, fills: np.ndarray) -> None:
        self.trials, self.options, self.fills = trials, options, fills
        self.task, self.budget = trials.task, options.budget
        self._footprints: dict[Trial, Footprint] = {}
        self.candidates: list[Trial] = []

    def ranked(self, method: str, params: Mapping[str, Any]) -> list[tuple[Recipe, float]]:
        """Recipes and their accuracy, the best first. Under a budget the last are the smallest, fitting or not."""
        if method not in ("auto", "compact"):
            tuned = self.tune(Recipe(method, params), fine=True)
            return [(replace(tuned.recipe, most_rows=None, stand_in=False), tuned.plain_accuracy)]
        full = self._full_svm() if method == "auto" else None
        linear = self._linear(full) if full else []
        rival = max([full, *linear], key=lambda trial: trial.accuracy) if full else None
        perfect = (
            any(trial.accuracy == 1 and self._fits(trial) for trial in linear) and self.task.n_classes <= 3
        )
        compact = [] if perfect else self._compact(params, rival)
        smallest = self._smallest(method, params)
        self.candidates = list(dict.fromkeys([*compact, *linear, *smallest, *([full] if full else [])]))

        remaining, order = [trial for trial in self.candidates if self._fits(trial)], []
        while remaining and len(order) < 6:
            order.append(self._preferred(remaining))
            remaining.remove(order[-1])
        return [(trial.recipe, trial.plain_accuracy) for trial in dict.fromkeys([*order, *smallest])]

    def footprint(self, trial: Trial) -> Footprint:
        """Of the trial's first machine at the widths that it needs, with the least gate if there is to be one."""
        if trial not in self._footprints:
            splits = self.trials.splits
            try:
                probes = [probe.thinned(600) for probe in probes_of(self.task, splits, trial.machines)]
                plan = SMALLEST_PLAN if self.options.reject else None
                built = assemble(
                    self.task, splits[0], trial.machines[0], choose_precision(probes)[0], plan, self.fills
                )
                self._footprints[trial] = built.cost(self.task, self.budget.mcu)
            except QuantisationError:
                self._footprints[trial] = _UNUSABLE
        return self._footprints[trial]

    def frontier(self) -> list[Trial]:
        """The candidates that no smaller one matches, smallest first."""
        front: list[Trial] = []
        for trial in sorted(self.candidates, key=lambda trial: self.footprint(trial).flash):
            if self.footprint(trial) is not _UNUSABLE and (
                not front or trial.plain_accuracy > front[-1].plain_accuracy
            ):
                front.append(trial)
        return front

    def tune(self, recipe: Recipe, fine: bool = False) -> Trial:
        """Climbs the method's own axes on a sample of the rows and then, if `fine`, on a larger one."""
        axes = self._axes(recipe)
        start = replace(
            recipe.but(**{name: axis.start for name, axis in axes.items()}),
            most_rows=_TUNING_ROWS,
            stand_in=True,
        )
        # Far from the right gamma the landscape is flat, so a climb needs starts all along it.
        starts = (
            [start, *(start.but(gamma=gamma) for gamma in axes["gamma"].values[1::2])]
            if "gamma" in axes
            else [start]
        )
        best = self.trials.climb(starts, axes, _TUNING_ROWS, diagonal=True)
        if fine and axes and len(self.trials.splits[0].train) > _TUNING_ROWS:
            best = self.trials.climb(
                [replace(best.recipe, most_rows=_FINE_TUNING_ROWS)], axes, 3 * _TUNING_ROWS
            )
        return best

    def _axes(self, recipe: Recipe) -> dict[str, Axis]:
        split = self.trials.splits[0]
        rows = split.typical_rows(self.task)
        scaled = split.best_inputs(recipe.params.get("n_features"))(self.task.X[rows])
        return METHODS[recipe.method].axes(recipe.params, scaled, self.task.y[rows])

    def _as_candidate(self, recipe: Recipe) -> Recipe:
        return replace(recipe, most_rows=_MOST_CANDIDATE_ROWS[recipe.method], stand_in=False)

    def _full_svm(self) -> Trial:
        self.trials.workers.announce("Tuning a full SVM")
        full = self.trials.run([self._as_candidate(self.tune(Recipe("svm")).recipe)])[0]
        if len(self.trials.splits[0].train) < 1.5 * _TUNING_ROWS:
            return full
        # Settings tuned on a sample tend to be too smooth for the whole table.
        axes = self._axes(Recipe("svm"))
        onward = {
            name: replace(axis, values=axis.values[axis.values.index(full.recipe.params[name]) :])
            for name, axis in axes.items()
        }
        return self.trials.climb([full.recipe], onward)

    def _linear(self, full: Trial) -> list[Trial]:
        self.trials.workers.announce("Trying linear models")
        first = self.trials.run([Recipe("refine", {"C": 1.0}, _TUNING_ROWS, stand_in=True)], _TUNING_ROWS)[0]
        if first.accuracy < full.accuracy - max(0.02, 3 * first.standard_error) and not self.budget.limits:
            return []
        tuned = self._as_candidate(self.tune(Recipe("refine")).recipe)
        counts = self._feature_counts()
        best = self.trials.run([tuned.but(n_features=counts[-1])])[0]
        return self._shrunk(best, {"n_features": counts}, best.merit - best.tolerance)

    def _feature_counts(self) -> tuple[int, ...]:
        available = len(self.trials.splits[0].ranking)
        return (*(count for count in _ladder(2, 0.85 * available) if count <= 4 or count % 4 == 0), available)

    def _compact(self, fixed: Mapping[str, Any], rival: Trial | None) -> list[Trial]:
        """Finds what suits the data at a generous size, grows while that pays, then shrinks while it is free."""
        self.trials.workers.announce("Shaping a compact SVM")
        counts, rows = self._feature_counts(), len(self.trials.splits[0].train)
        vectors = _vector_counts(self.task.n_classes, min(_MOST_VECTORS, rows // 4))
        importance = np.cumsum(np.sort(self.trials.splits[0].importances)[::-1])
        needed = np.searchsorted(importance, 0.8 * importance[-1]) + 1
        axes = {
            "n_features": Axis(counts, _nearest(counts, needed)),
            "noise": Axis((0.05, 0.15, 0.35, 0.6, 0.9), 0.35),
            "whiten": Axis((False, True), False),
            "n_vectors": Axis(vectors, _nearest(vectors, max(48, 4 * self.task.n_classes))),
            "n_dimensions": Axis((4, 8, 12, 16, 24, 32), 12),
        }
        axes = {name: axis for name, axis in axes.items() if name not in fixed}
        start = self._as_candidate(
            Recipe("compact", {name: axis.start for name, axis in axes.items()} | dict(fixed))
        )
        shape = {name: axes[name] for name in ("n_features", "noise", "whiten") if name in axes}
        starts = [start, start.but(n_features=counts[-1])] if "n_features" in axes else [start]
        best = self.trials.climb(starts, shape)

        sizes = {
            name: axes[name].values for name in ("n_vectors", "n_dimensions", "n_features") if name in axes
        }
        best = self._grown(best, sizes, rival)
        leader = max(self.trials.completed("compact"), key=lambda trial: trial.merit)
        self.trials.workers.announce("Shrinking it")
        self._shrunk(best, sizes, leader.merit - leader.tolerance)
        return self.trials.completed("compact")

    def _grown(self, best: Trial, sizes: Mapping[str, tuple[int, ...]], rival: Trial | None) -> Trial:
        while best.accuracy < 1 and self.budget.strain(self.footprint(best)) < 1:
            steps = (("n_vectors", 2), ("n_dimensions", 1))
            larger = [_stepped(best.recipe, name, sizes[name], step) for name, step in steps if name in sizes]
            tried = self.trials.run(recipe for recipe in larger if recipe is not None)
            leader = max(tried, key=lambda trial: trial.merit, default=best)
            behind = rival is not None and leader.accuracy < rival.accuracy - self._allowance(rival)
            if leader.merit - best.merit <= (0 if behind else best.tolerance):
                return best
            best = leader
        return best

    def _shrunk(self, best: Trial, sizes: Mapping[str, tuple[int, ...]], floor: float) -> list[Trial]:
        """Every trial on a way down the sizes, which ends once the budget is met and merit falls below `floor`."""
        seen, open_axes = [best], list(sizes)
        while open_axes:
            steps = {name: _stepped(best.recipe, name, sizes[name], -1) for name in open_axes}
            recipes = {name: recipe for name, recipe in steps.items() if recipe is not None}
            tried = dict(zip(recipes, self.trials.run(recipes.values()), strict=True))
            seen += tried.values()
            if self._fits(best):
                tried = {name: trial for name, trial in tried.items() if trial.merit >= floor}
            open_axes = list(tried)
            if len(free := [name for name in tried if tried[name].merit >= floor]) > 1:
                together = self.trials.run([best.recipe.but(**{n: recipes[n].params[n] for n in free})])[0]
                seen.append(together)
                tried = {"all": together} if together.merit >= floor else tried
            before = best
            best = min(tried.values(), key=lambda trial: self._price(before, trial), default=best)
        return seen

    def _price(self, before: Trial, after: Trial) -> float:
        """Merit lost for each share of the cost that is saved."""
        saved = 1 - self._size(after) / self._size(before)
        return (max(before.merit - after.merit, 0) + before.standard_error / 2) / max(saved, 1e-3)

    def _size(self, trial: Trial) -> float:
        """Flash and instructions count alike, unless one of them breaks the budget."""
        cost = self.footprint(trial)
        return math.sqrt(cost.flash * cost.instructions) * max(self.budget.strain(cost), 1) ** 4

    def _smallest(self, method: str, fixed: Mapping[str, Any]) -> list[Trial]:
        if not self.budget.limits:
            return []
        least = {"n_features": 2, "n_dimensions": 4, "n_vectors": self.task.n_classes}
        recipes = [Recipe("compact", least | dict(fixed))]
        recipes += [Recipe("refine", {"n_features": 1, "C": 1.0})] if method == "auto" else []
        return self.trials.run(map(self._as_candidate, recipes))

    def _fits(self, trial: Trial) -> bool:
        return self.footprint(trial) is not _UNUSABLE and self.budget.strain(self.footprint(trial)) <= 1

    def _allowance(self, full: Trial) -> float:
        return max(_FULL_SVM_LEAD, full.standard_error / 2)

    def _preferred(self, trials: list[Trial]) -> Trial:
        """The smallest that is as accurate as the best."""
        full = [trial for trial in trials if trial.recipe.method == "svm"]
        floor = max((trial.accuracy - self._allowance(trial) for trial in full), default=0)
        small = [trial for trial in trials if trial not in full and trial.accuracy >= floor]
        if not small:
            return full[0]
        best = max(small, key=lambda trial: trial.accuracy + trial.merit)
        equals = [t for t in small if t.accuracy + t.merit >= best.accuracy + best.merit - 2 * best.tolerance]
        return min([*equals, *(t for t in full if t.accuracy >= best.accuracy)], key=self._size)


def _ladder(low: int, high: float) -> list[int]:
    """Whole numbers from `low` to `high` in the series 1, 2, 3, 4, 6, 8, 12, 16, 24, ..."""
    series = sorted({factor << power for factor in (1, 3) for power in range(16)})
    return [count for count in series if low <= count <= high]


def _vector_counts(n_classes: int, most: int) -> tuple[int, ...]:
    return tuple(n_classes * each for each in _ladder(1, max(most / n_classes, 1)))


def _nearest(values: tuple[int, ...], wanted: float) -> int:
    return min(values, key=lambda value: abs(math.log(value / wanted)))


def _stepped(recipe: Recipe, name: str, values: tuple[int, ...], step: int) -> Recipe | None:
    """The recipe `step` places along one size, or None where that would change nothing."""
    current = recipe.params[name]
    if name == "n_dimensions":  # a projection has no more dimensions than there are features
        current = min(
            current,
            next(
                (value for value in values if value >= (recipe.params["n_features"] or values[-1])), current
            ),
        )
        if step > 0 and current >= (recipe.params["n_features"] or values[-1]):
            return None
    place = min(max(values.index(current) + step, 0), len(values) - 1)
    return None if values[place] == current else recipe.but(**{name: values[place]})
