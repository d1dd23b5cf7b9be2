"""Which calls are worth sending to other processes. Threads stand in for those; the clock only counts."""

import itertools
import threading

import pytest
from joblib import parallel_config

from edgesvm.training import workers


@pytest.mark.parametrize(
    ("jobs", "seconds", "kept"), [(None, 0.001, 60), (None, 5, 1), (2, 0.001, 0), (1, 5, 60)]
)
def test_only_slow_calls_leave_the_process_unless_jobs_is_given(monkeypatch, jobs, seconds, kept):
    monkeypatch.setattr(workers, "cpu_count", lambda: 2)
    monkeypatch.setattr(workers, "perf_counter", itertools.count(0, seconds).__next__)
    with parallel_config(backend="threading"), workers.Workers(jobs, progress=False) as pool:
        calls = [(number,) for number in range(6)]
        done = [each for _ in range(10) for each in pool.map(with_thread, calls)]
    assert [number for number, _ in done] == list(range(6)) * 10
    assert [thread for _, thread in done].count(threading.get_ident()) == kept


def with_thread(number):
    return number, threading.get_ident()
