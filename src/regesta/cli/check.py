"""regesta check"""

import click

from regesta.cli.options import dswarm_options, mapping_option, param_option
from regesta.cli.summary import counted
from regesta.errors import ConfigError
from regesta.mapping.protocol import DswarmSettings, Params
from regesta.pipeline.check import Checked, check


@click.command("check")
@click.argument("files", nargs=-1, metavar="[MAPPING]...")
@mapping_option
@param_option
@click.option("--show", is_flag=True, help="Print the merged rules, each with its file and line.")
@dswarm_options
def command(
    files: tuple[str, ...],
    mapping: tuple[str, ...],
    params: Params,
    show: bool,
    dswarm: DswarmSettings,
) -> None:
    """Validate mappings and run their examples.

    Several mappings are layers, as in convert. With none, regesta.toml and the mapping of each
    of its sources are checked.

    \b
    Example:
      regesta check marc-finc extra.toml --show
    """
    if not files + mapping:
        _check_project(show)
        return
    _print(check(files + mapping, params=params, dswarm=dswarm), show)


def _check_project(show: bool) -> None:
    from regesta.project.loading import load_project  # slow to import

    for spec in (source.mapping for source in load_project().sources):
        if spec.layers:
            _print(
                check(spec.layers, params=spec.params, folder=spec.folder, dswarm=spec.dswarm), show
            )


def _print(checked: Checked, show: bool) -> None:
    if show:
        click.echo(checked.merged)
    if checked.failures:
        raise ConfigError("\n".join(checked.failures))
    click.echo(
        f"{' + '.join(checked.layers)}: {counted(checked.fields, 'field')}, "
        f"{counted(checked.examples, 'example')} passed.",
        err=True,
    )
