"""Timing and Markdown tables for the benchmarks."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from tabulate import tabulate

Result = TypeVar("Result")


def timed(work: Callable[..., Result], *arguments: Any, **options: Any) -> tuple[Result, float]:
    """The result, and the seconds on the clock."""
    start = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - start


def show(title: str, headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    cells = [[f"{cell:,}" if isinstance(cell, int) else cell for cell in row] for row in rows]
    print(f"\n{title}\n\n{tabulate(cells, headers, 'github', disable_numparse=True)}", flush=True)
