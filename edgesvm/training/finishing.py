"""From a recipe to a calibrated integer machine, with what was measured on the way."""

from dataclasses import dataclass, replace

import numpy as np

from edgesvm.codegen.cost import Footprint, footprint
from edgesvm.errors import DataError
from edgesvm.fixed.precision import Precision
from edgesvm.fixed.reference import classify, deviations
from edgesvm.fixed.stages import IntegerMachine
from edgesvm.fixed.widths import Fidelity, Probe, choose_precision, measure_fidelity
from edgesvm.machine import Machine
from edgesvm.options import Options
from edgesvm.training.assembly import Assembly, assemble, gated, probes_of
from edgesvm.training.calibration import HeldOut, calibrated, without_odd_groups
from edgesvm.training.cover import SMALLEST_PLAN, GatePlan
from edgesvm.training.gating import affordable, candidate_plans, choose_plan
from edgesvm.training.scaling import usual_extent
from edgesvm.training.screening import Screening, with_screens
from edgesvm.training.task import Fit, Recipe, Split, Task
from edgesvm.training.workers import Workers

_FINAL_EFFORT = 3  # of the one fit that is kept, over that of its many twins
_FOLDS = 5
_MANY_FOLDS = 16
_SMALL_TABLE_ROWS = 4000
_TESTED_ROWS = 10_000
_EXTENT_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Finished:
    recipe: Recipe
    fit: Fit
    split: Split  # of all the rows
    source: Machine
    integer: IntegerMachine
    cost: Footprint
    precision: Precision
    fidelity: Fidelity
    screening: Screening | None
    plan: GatePlan | None
    unseen_recall: float | None
    n_folds: int
    tested: np.ndarray  # the rows that `held_out` describes
    held_out: HeldOut
    training_accuracy: float


def finish(
    task: Task,
    recipe: Recipe,
    options: Options,
    fills: np.ndarray,
    workers: Workers,
) -> Finished:
    """Fits on all the rows. Twins of that model, each without one fold, say how it does on new rows."""
    workers.announce("Fitting")
    whole = _whole(task)
    fit = replace(recipe, effort=_FINAL_EFFORT * recipe.effort).fit(task, whole)
    recipe = recipe.but(**fit.estimator.chosen_params_)
    folds = _calibration_folds(task, options.reject)
    splits, twins = map(
        list, zip(*workers.map(_fit_twin, [(task, recipe, *fold) for fold in folds]), strict=True)
    )

    typical = whole.typical_rows(task)
    own = Probe(fit.machine, task.X[typical], task.X[typical], task.y[typical])
    probes = [own, *probes_of(task, splits, twins)]
    precision, fidelity = choose_precision(probes)
    plan, recall = None, None
    if options.reject:
        workers.announce("Choosing the gate")
        plan, recall = _gate_plan(task, recipe, whole, fit.machine, precision, options, fills, workers)

    workers.announce("Calibrating")
    every_split = [whole, *splits]
    jobs = [
        (task, *pair, precision, plan, fills) for pair in zip(every_split, [fit.machine, *twins], strict=True)
    ]
    (final, *others), screening = with_screens(
        task, every_split, workers.map(assemble, jobs), options.budget, workers
    )
    if screening:
        screened = measure_fidelity(zip(probes, (each.integer for each in (final, *others)), strict=True))
        fidelity = replace(screened, drift=fidelity.drift)  # large margins are now estimates, by design
    held_out = _held_out(task, splits, others, options.reject)
    tested, usual = np.concatenate([split.test for split in splits]), held_out
    if task.groups is not None and task.guessed_groups:
        usual = without_odd_groups(held_out, task.groups[tested], options.reject)
    integer = calibrated(final.integer, _extent(task, whole, final, options.reject), usual, options.reject)
    return Finished(
        recipe,
        fit,
        whole,
        final.source,
        integer,
        footprint(integer, task.signal, options.budget.mcu),
        precision,
        fidelity,
        screening,
        plan,
        recall,
        len(folds),
        tested,
        held_out,
        float(np.mean(classify(integer, own.X).nearest == own.y)),
    )


def add_gate(task: Task, plain: Assembly, options: Options) -> tuple[IntegerMachine, HeldOut]:
    """A gate for a classifier that was trained elsewhere, and stays as it is.

    The task's labels are its answers.
    """
    require_folds(task)
    whole = _whole(task)
    built = {plan: gated(task, whole, plain, plan) for plan in candidate_plans(task, plain.source)}
    flash = affordable(task, built, options.budget) or {SMALLEST_PLAN: 0}
    plan = max((plan for plan in flash if plan.space == next(iter(flash)).space), key=flash.__getitem__)
    splits = [Split.of(task, *fold) for fold in _calibration_folds(task, options.reject)]
    held_out = _held_out(task, splits, [gated(task, split, plain, plan) for split in splits], options.reject)
    extent = _extent(task, whole, built[plan], options.reject)
    return calibrated(built[plan].integer, extent, held_out, options.reject), held_out


def require_folds(task: Task) -> None:
    if not task.folds(_FOLDS, 1):
        unit = "row" if task.groups is None else "group"
        raise DataError(
            f"No {unit} can be held out for testing, because each holds all there is of some class. "
            f"Give each class at least two {unit}s"
            + ("." if task.groups is None else ", or train without --group.")
        )


def _whole(task: Task) -> Split:
    return Split.of(task, np.arange(len(task.y)), np.zeros(0, dtype=int))


def _calibration_folds(task: Task, rate: float) -> list[tuple[np.ndarray, np.ndarray]]:
    """Other folds than the search's, so that its luck with those is not counted as accuracy."""
    count = _FOLDS
    if task.groups is not None or (rate > 0 and len(task.y) < _SMALL_TABLE_ROWS):
        count = _MANY_FOLDS  # a twin without a fifth of the rows finds new ones stranger than the final model
    elif rate > 0 and len(task.y) < _TESTED_ROWS:
        count = 2 * _FOLDS
    return task.folds(count, _TESTED_ROWS, salt=1)


def _fit_twin(task: Task, recipe: Recipe, train: np.ndarray, test: np.ndarray) -> tuple[Split, Machine]:
    split = Split.of(task, train, test)
    return split, recipe.fit(task, split).machine


def _gate_plan(
    task: Task,
    recipe: Recipe,
    whole: Split,
    machine: Machine,
    precision: Precision,
    options: Options,
    fills: np.ndarray,
    workers: Workers,
) -> tuple[GatePlan, float | None]:
    plans = candidate_plans(task, machine)
    built = {plan: assemble(task, whole, machine, precision, plan, fills) for plan in plans}
    flash = affordable(task, built, options.budget)
    if not flash:
        return SMALLEST_PLAN, None
    return choose_plan(task, recipe, flash, options.reject, workers)


def _extent(task: Task, split: Split, assembly: Assembly, rate: float) -> np.ndarray:
    stage = assembly.integer.inputs
    return usual_extent(deviations(stage, task.X[split.typical_rows(task, _EXTENT_ROWS)]), stage.reach, rate)


def _held_out(task: Task, splits: list[Split], assemblies: list[Assembly], rate: float) -> HeldOut:
    return HeldOut.joined(
        [
            HeldOut.of(each.integer, _extent(task, split, each, rate), task.X[split.test], task.y[split.test])
            for split, each in zip(splits, assemblies, strict=True)
        ]
    )
