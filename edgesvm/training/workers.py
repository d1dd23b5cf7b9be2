"""Runs independent fits through joblib, behind one progress bar."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from time import perf_counter
from typing import Any, Self, TypeVar

from joblib import Parallel, cpu_count, delayed
from sklearn import config_context
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Result = TypeVar("Result")

_MOST_DEFAULT_JOBS = 8  # a search offers few more fits at once
_STARTING_SECONDS = 1.5  # for other processes to import the libraries
_SENDING_SECONDS = 0.04  # for a batch of calls to reach them and come back


class Workers:
    """A context in which results do not depend on the number of processes or of BLAS threads.

    Unless `jobs` says how many to use, other processes start only once they would have paid for themselves.
    """

    def __init__(self, jobs: int | None, progress: bool) -> None:
        self._jobs = min(cpu_count(), _MOST_DEFAULT_JOBS) if jobs is None else jobs
        self._thrifty = jobs is None
        self._call_seconds: dict[Callable[..., Any], float] = {}  # of each function's last call
        self._started, self._unpaid = False, _STARTING_SECONDS
        self._bar = tqdm(
            total=0, unit="fit", disable=not progress, leave=False, delay=0.5, dynamic_ncols=True
        )

    def __enter__(self) -> Self:
        self._limit = _controller().limit(limits=1)
        return self

    def __exit__(self, *_: object) -> None:
        self._limit.restore_original_limits()
        self._bar.close()

    def announce(self, activity: str) -> None:
        self._bar.set_description(activity, refresh=False)

    def map(self, function: Callable[..., Result], arguments: Iterable[tuple[Any, ...]]) -> list[Result]:
        calls, results = list(arguments), []
        self._bar.total += len(calls)
        for result, seconds in self._outcomes(function, calls):
            self._call_seconds[function] = seconds
            results.append(result)
            self._bar.update()
        return results

    def _outcomes(
        self, function: Callable[..., Result], calls: list[tuple[Any, ...]]
    ) -> Iterator[tuple[Result, float]]:
        for done, arguments in enumerate(calls):
            # Once the others are up, the job is large enough for a new kind of call to be slow too.
            left, seconds = len(calls) - done, self._call_seconds.get(function, float(self._started))
            saving = seconds * (left - math.ceil(left / self._jobs)) - _SENDING_SECONDS
            if self._jobs != 1 and (not self._thrifty or saving > max(self._unpaid, 0)):
                self._started, self._unpaid = True, 0
                pool = Parallel(self._jobs, return_as="generator", max_nbytes="20M")
                yield from pool(delayed(_timed)(function, *each) for each in calls[done:])
                return
            self._unpaid -= max(saving, 0) / left
            yield _timed(function, *arguments)


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


def _timed(function: Callable[..., Result], *arguments: Any) -> tuple[Result, float]:
    """The result, on one thread, and the seconds that it took."""
    start = perf_counter()
    # Rows and parameters were checked once on the way in; small fits would spend much of their time on it.
    with _controller().limit(limits=1), config_context(assume_finite=True, skip_parameter_validation=True):
        return function(*arguments), perf_counter() - start
