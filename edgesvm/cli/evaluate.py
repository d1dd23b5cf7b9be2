from pathlib import Path

import click

from edgesvm.cli import common


@click.command()
@common.model_argument
@common.data_argument(required=True)
@common.label_option
@common.rate_option
@common.json_option
def evaluate(
    model_path: Path, data: tuple[Path, ...], label: str | None, rate: float | None, as_json: bool
) -> None:
    """Score the integer model on labelled data."""
    from edgesvm import evaluation
    from edgesvm.model import load
    from edgesvm.report.terminal import evaluation_text

    model = load(model_path)
    result = evaluation.evaluate(model, common.read_for(model, data, rate, label=label))
    if as_json:
        common.echo_json(result.to_json())
    else:
        click.echo(evaluation_text(result, model.unknown))
