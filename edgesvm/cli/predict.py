from pathlib import Path

import click

from edgesvm.cli import common, outputs


@click.command()
@common.model_argument
@common.data_argument(required=True)
@common.table_output_option
@common.rate_option
def predict(model_path: Path, data: tuple[Path, ...], output: Path | None, rate: float | None) -> None:
    """Write a CSV line for each row or window.

    The columns are prediction (your label, or unknown), nearest, reason, margin and novelty.
    For recordings, file and time follow.
    """
    from edgesvm.model import load
    from edgesvm.report.csv_text import predictions_csv

    outputs.check_output(output, outputs.PREDICTIONS, data, [model_path])
    model = load(model_path)
    outputs.emit(predictions_csv(model, common.read_for(model, data, rate, labelled=False)), output)
