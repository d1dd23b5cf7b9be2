from pathlib import Path

import click

from edgesvm.cli import common

_MOST_WINDOWS = {"host": 20_000, "emulated": 200}


@click.command()
@common.model_argument
@common.data_argument(required=False)
@click.option("--header", type=common.EXISTING_FILE, help="Check this header instead of a fresh one.")
@click.option("--mcu", type=common.CORE, help="Run on this emulated core instead of the host.")
@common.rate_option
def verify(
    model_path: Path, data: tuple[Path, ...], header: Path | None, mcu: str | None, rate: float | None
) -> None:
    """Check that the C gives the same bits as Python.

    Compiles the header and compares every stage, on DATA and on generated inputs.
    """
    from edgesvm import verification
    from edgesvm.model import load

    model = load(model_path)
    inputs = common.device_inputs(model, data, rate, _MOST_WINDOWS["emulated" if mcu else "host"])
    checked = verification.verify(model, inputs, header=header, mcu=mcu)
    given = f"{checked.given:,} {'windows' if model.signal else 'rows'} of yours and " if data else ""
    click.echo(
        f"OK: C on {mcu or 'this machine'} and Python are identical, bit for bit, "
        f"on {given}{checked.generated:,} generated inputs."
    )
