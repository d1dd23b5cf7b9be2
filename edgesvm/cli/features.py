from pathlib import Path
from typing import Any

import click

from edgesvm.cli import common


@click.command()
@common.data_argument(required=True)
@click.option("-o", "--output", type=common.NEW_FILE, help="Default: standard output.")
@click.option("--one-class", is_flag=True, help="The recordings have no labels.")
@common.source_options
def features(data: tuple[Path, ...], output: Path | None, one_class: bool, **given: Any) -> None:
    """Write the integer features of recordings as a CSV table.

    They are exactly those that training uses and the header computes.
    """
    from edgesvm.report.csv_text import features_csv

    common.refuse_overwriting(output, *data)
    if given["window"] is None:
        raise click.UsageError("Give the window's length in samples, such as --window 1024.")
    common.emit(features_csv(common.take_training_data(data, given, unlabelled=one_class)), output)
