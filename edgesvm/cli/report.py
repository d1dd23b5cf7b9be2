from pathlib import Path

import click

from edgesvm.cli import common, outputs


@click.command()
@common.model_argument
@common.data_argument(required=False)
@click.option(
    "-o", "--output", type=common.NEW_FILE, default="report.html", show_default=True, help="The page."
)
@common.label_option
@common.rate_option
def report(
    model_path: Path, data: tuple[Path, ...], output: Path, label: str | None, rate: float | None
) -> None:
    """Write one self-contained HTML page about a model.

    Without DATA, the page draws on what was measured in training.
    """
    outputs.check_output(output, outputs.REPORT, data, [model_path])

    from edgesvm.model import load
    from edgesvm.report.html import write_report

    model = load(model_path)
    write_report(model, output, common.read_for(model, data, rate, label=label) if data else None)
    click.echo(f"Wrote {output}.")
