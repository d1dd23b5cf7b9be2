import sys
from pathlib import Path
from typing import Any

import click

from edgesvm.cli import common, outputs
from edgesvm.options import Budget, Options, parse_bytes


@click.command()
@click.argument("model_path", metavar="LIBSVM_MODEL", type=common.EXISTING_FILE)
@click.argument("data", type=common.EXISTING_FILE)
@click.option(
    "--range",
    "range_path",
    type=common.EXISTING_FILE,
    help="The file that svm-scale -s saved. DATA is then unscaled.",
)
@click.option(
    "-o", "--output", type=common.NEW_FILE, default="motor.esvm", show_default=True, help="The model file."
)
@click.option(
    "--reject", type=float, default=0.0, help="Add a gate that may call this share of known rows unknown."
)
@click.option(
    "--flash", metavar="SIZE", help="A budget such as 4KB. A model beyond any budget is compressed."
)
@click.option("--ram", metavar="SIZE", help="A budget for the stack.")
@click.option("--instructions", type=int, help="A budget for one prediction.")
@common.core_option
@common.work_options
def convert(model_path: Path, data: Path, range_path: Path | None, output: Path, **given: Any) -> None:
    """Convert a model file from LIBSVM's svm-train.

    DATA holds typical rows, which set the ranges and measure the agreement. For a scikit-learn model,
    call edgesvm.convert in Python.
    """
    outputs.check_output(output, outputs.MODEL, other_inputs=filter(None, [model_path, data, range_path]))
    flash, ram = parse_bytes(given.pop("flash"), "flash"), parse_bytes(given.pop("ram"), "RAM")
    budget = Budget(flash, ram, given.pop("instructions"), given.pop("mcu"))
    options = Options(budget=budget, progress=sys.stderr.isatty(), **given)

    from edgesvm.conversion.libsvm import read_libsvm
    from edgesvm.conversion.pipeline import convert_original
    from edgesvm.report.terminal import training_summary

    model = convert_original(*read_libsvm(model_path, data, range_path), options)
    model.save(output)
    common.tell(model.record["notes"])
    common.tell(model.record["warnings"], "Warning")
    click.echo(training_summary(model))
    click.echo(f"\nSaved {output}. Next:")
    click.echo(common.command_line("export", output, "--target", "c", "-o", output.with_suffix(".h")))
    click.echo(common.command_line("verify", output, data))
