"""Learns a screen's planes, so that few classes need their vectors and the winner is seldom left out.

With estimates e = planes . point and exact sums s, the device starts with the class f of the best estimate.
It then scores each class c whose excess,

    e_c - e_f - (s_f - usual - 1),

is above zero, or every class if s_f is less than a margin above `idle`. The loss counts those classes through
a sigmoid, and adds a steep softplus where the winner's excess is too low. Each of the two best estimates
takes the place of f with a chance that follows its lead, which lets the loss reorder them. Adam minimises it,
after first fitting a logistic regression to the winners.
"""

import numpy as np
from scipy.special import expit, softmax

_BATCH = 512
_LOGISTIC_STEPS, _STEPS = 80, 200
_LOGISTIC_RATE, _RATE = 0.5, 0.1
_SLOPE = 0.45  # margins for one unit of log-odds
_SHARPNESS = 3  # of the sigmoids, for one margin
_COST_OF_A_MISS = 60  # in classes scored
_MOMENTUM_DECAY, _POWER_DECAY = 0.9, 0.95


def solve_screen(
    points: np.ndarray, sums: np.ndarray, idle: float, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """(classes, width + 1) planes with their offsets last, and `usual`.

    points: (rows, width), centred and about one unit from their nearest vector. sums: (rows, classes).
    """
    Z, sums = np.vstack([points.T, np.ones(len(points))]).astype(np.float32), sums.T.astype(np.float32)
    winners, values = sums.argmax(axis=0), np.zeros(len(sums) * len(Z) + 1, np.float32)
    planes, values[-1] = values[:-1].reshape(len(sums), -1), np.median(sums.max(axis=0)) + 1
    for gradient, steps, rate in (
        (_logistic_gradient, _LOGISTIC_STEPS, _LOGISTIC_RATE),
        (work_gradient, _STEPS, _RATE),
    ):
        momentum, power = np.zeros_like(values), np.full_like(values, 1e-12)
        for step, rows in enumerate(rng.integers(len(points), size=(steps, _BATCH))):
            z = Z.take(rows, axis=1)
            by_estimate, by_usual = gradient(
                planes @ z, sums.take(rows, axis=1), winners[rows], values[-1], idle
            )
            slope = np.append(by_estimate @ z.T, by_usual)
            momentum += (1 - _MOMENTUM_DECAY) * (slope - momentum)
            power += (1 - _POWER_DECAY) * (slope * slope + 1e-12 - power)
            values -= rate * (1 - step / steps) * momentum / np.sqrt(power)
    return planes.astype(np.float64), float(values[-1])


def _logistic_gradient(
    estimates: np.ndarray, sums: np.ndarray, winners: np.ndarray, usual: float, idle: float
) -> tuple[np.ndarray, float]:
    chances = softmax(estimates / _SLOPE, axis=0)
    chances[winners, np.arange(len(winners))] -= 1
    return chances, 0


def work_gradient(
    estimates: np.ndarray, sums: np.ndarray, winners: np.ndarray, usual: float, idle: float
) -> tuple[np.ndarray, float]:
    """The loss's gradient by the (classes, rows) estimates and by `usual`, over _SHARPNESS."""
    rows, first = np.arange(len(winners)), estimates.argmax(axis=0)
    others = estimates.copy()
    others[first, rows] = -np.inf
    second = others.argmax(axis=0)
    chance = expit(_SHARPNESS * (estimates[first, rows] - estimates[second, rows]))
    by_estimate, by_usual, losses = np.zeros_like(estimates), 0.0, []
    for start, share in ((first, chance), (second, 1 - chance)):
        own = sums[start, rows]
        excess = _SHARPNESS * (estimates - (estimates[start, rows] + own - usual - 1))
        scored = 0.5 + 0.5 * np.tanh(0.5 * excess)  # the sigmoid, several times faster
        scored[start, rows] = 0
        shortfall, penalty = -excess[winners, rows], np.float32(_COST_OF_A_MISS) * (start != winners)
        supported = own - idle >= 1
        loss = scored.sum(axis=0) + penalty * np.logaddexp(0, shortfall)
        losses.append(np.where(supported, loss, len(sums) - 1))
        by_excess = scored * (1 - scored)
        by_excess[winners, rows] -= penalty * expit(shortfall)
        by_excess *= share * supported
        total = by_excess.sum(axis=0)
        by_excess[start, rows] -= total
        by_estimate += by_excess
        by_usual += total.sum()
    by_lead = (losses[0] - losses[1]) * chance * (1 - chance)
    by_estimate[first, rows] += by_lead
    by_estimate[second, rows] -= by_lead
    return by_estimate, by_usual
