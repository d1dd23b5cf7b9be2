from pathlib import Path

import click

from edgesvm.cli import common


@click.command()
@common.model_argument
@click.option("--target", type=click.Choice(["c"], case_sensitive=False), default="c", show_default=True)
@click.option("-o", "--output", type=click.Path(path_type=Path), help="Default: the model's name, with .h.")
@click.option("--name", help="The prefix of every name in the header. Default: from the output's name.")
@click.option("--self-test", is_flag=True, help="Add golden vectors and NAME_self_test().")
def export(model_path: Path, target: str, output: Path | None, name: str | None, self_test: bool) -> None:
    """Write the model as one C header."""
    from edgesvm.model import load

    output = output or model_path.with_suffix(".h")
    common.refuse_overwriting(output, model_path)
    load(model_path).export(output, target, name, self_test)
    click.echo(f"Wrote {output}. Check it with:")
    click.echo(common.command_line("verify", model_path, "--header", output))
