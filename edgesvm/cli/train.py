import sys
from pathlib import Path
from typing import Any

import click

from edgesvm.cli import common, outputs
from edgesvm.options import DEFAULT_REJECT, METHOD_NAMES, Budget, Options, parse_bytes


@click.command()
@common.data_argument(required=True)
@click.option(
    "-o", "--output", type=common.NEW_FILE, default="motor.esvm", show_default=True, help="The model file."
)
@click.option(
    "--method", type=click.Choice(METHOD_NAMES, case_sensitive=False), default="auto", show_default=True
)
@click.option(
    "--reject",
    type=float,
    default=DEFAULT_REJECT,
    show_default=True,
    help="The share of known rows that may be called unknown; 0 turns the gate off.",
)
@click.option("--one-class", is_flag=True, help="All the data is healthy: train a normal-or-unknown monitor.")
@click.option("--flash", metavar="SIZE", help="A budget for code and tables, such as 4KB.")
@click.option("--ram", metavar="SIZE", help="A budget for stack and workspace.")
@click.option("--instructions", type=int, help="A budget for one prediction.")
@common.core_option
@common.source_options
@common.estimator_options
@common.work_options
def train(data: tuple[Path, ...], output: Path, **given: Any) -> None:
    """Train a model on feature tables or recordings.

    DATA is one or more tables, a folder of recordings with a subfolder a class, or a manifest.
    """
    outputs.check_output(output, outputs.MODEL, data)
    flash, ram = parse_bytes(given.pop("flash"), "flash"), parse_bytes(given.pop("ram"), "RAM")
    budget = Budget(flash, ram, given.pop("instructions"), given.pop("mcu"))
    params = common.take_params(given)
    dataset = common.take_training_data(data, given, unlabelled=given["one_class"])
    options = Options(params=params, budget=budget, progress=sys.stderr.isatty(), **given)

    from edgesvm.report.terminal import training_summary
    from edgesvm.training.pipeline import train_on

    model = train_on(dataset, options)
    model.save(output)
    common.tell(model.record["warnings"], "Warning")
    click.echo(training_summary(model))
    click.echo(f"\nSaved {output}. Next:")
    click.echo(common.command_line("evaluate", output, "TEST_DATA"))
    click.echo(common.command_line("export", output, "--target", "c", "-o", output.with_suffix(".h")))
    click.echo(common.command_line("verify", output))
