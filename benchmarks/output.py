"""Timing and Markdown tables for the benchmarks."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import click
from tabulate import tabulate

Result = TypeVar("Result")


def timed(work: Callable[..., Result], *arguments: Any, **options: Any) -> tuple[Result, float]:
    """The result, and the seconds on the clock."""
    start = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - start


def show(title: str, headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    cells = [[f"{cell:,}" if isinstance(cell, int) else cell for cell in row] for row in rows]
    print(f"\n{title}\n\n{tabulate(cells, headers, 'github', disable_numparse=True)}", flush=True)


def run_sections(sections: Mapping[str, Callable[[], None]]) -> None:
    """Runs those named on the command line, or all."""

    @click.command()
    @click.argument("names", nargs=-1, type=click.Choice(list(sections)))
    def main(names: tuple[str, ...]) -> None:
        for name in names or sections:
            sections[name]()

    main()
