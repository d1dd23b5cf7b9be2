from pathlib import Path
from typing import Any

import click

from edgesvm.cli import common, outputs


@click.command()
@common.data_argument(required=True)
@common.table_output_option
@click.option("--one-class", is_flag=True, help="Keep the healthy windows, which need no labels.")
@common.signal_options
def features(data: tuple[Path, ...], output: Path | None, one_class: bool, **given: Any) -> None:
    """Write the integer features of recordings as a CSV table.

    They are exactly those that training uses and the header computes.
    """
    from edgesvm.report.csv_text import features_csv

    outputs.check_output(output, outputs.FEATURES, data)
    if given["window"] is None:
        raise click.UsageError("Give the window's length in samples, such as --window 1024.")
    outputs.emit(features_csv(common.take_training_data(data, given, unlabelled=one_class)), output)
