from pathlib import Path

import click

from edgesvm.cli import common

_MOST_WINDOWS = 24


@click.command()
@common.model_argument
@common.data_argument(required=False)
@common.core_option
@common.rate_option
@common.json_option
def profile(model_path: Path, data: tuple[Path, ...], mcu: str, rate: float | None, as_json: bool) -> None:
    """Measure flash, RAM, stack and instructions on a core.

    Cross-compiles at -O2 and runs in an emulator, on up to 200 rows of DATA or on generated inputs.
    """
    from edgesvm import profiling
    from edgesvm.model import load
    from edgesvm.report.terminal import profile_text

    model = load(model_path)
    cost = profiling.profile(model, common.device_inputs(model, data, rate, _MOST_WINDOWS), mcu=mcu)
    if as_json:
        figures = {name: value for name, value in vars(cost).items() if name not in ("outputs", "symbols")}
        common.echo_json({"mcu": mcu, "inputs": len(cost.outputs), **figures})
    else:
        click.echo(profile_text(cost, mcu))
