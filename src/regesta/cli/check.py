"""regesta check"""

from pathlib import Path

import click

from regesta.cli.options import dswarm_options, mapping_option, param_option
from regesta.cli.terminal import say
from regesta.errors import ConfigError
from regesta.inspect.wording import counted
from regesta.mapping.protocol import DswarmSettings, Params
from regesta.pipeline.check import Checked, check

_PROJECT_FILE = "regesta.toml"  # not from the project loader, which is slow to import


@click.command("check")
@click.argument("files", nargs=-1, metavar="[MAPPING]...")
@click.option("-p", "--project", metavar="FILE", help="The project file. [default: regesta.toml]")
@mapping_option
@param_option
@click.option("--show", is_flag=True, help="Print the merged rules, each with its file and line.")
@dswarm_options
def command(
    files: tuple[str, ...],
    project: str | None,
    mapping: tuple[str, ...],
    params: Params,
    show: bool,
    dswarm: DswarmSettings,
) -> None:
    """Validate mappings and run their examples.

    Several mappings are layers, as in convert. With none, the project file and the mapping of
    each of its sources are checked.

    \b
    Examples:
      regesta check
      regesta check marc-finc extra.toml --show
    """
    layers = files + mapping
    if len(layers) == 1 and not project and Path(layers[0]).name == _PROJECT_FILE:
        project, layers = layers[0], ()
    if layers and project:
        raise click.UsageError("give mappings or -p, not both.")
    if layers:
        _print(check(layers, params=params, dswarm=dswarm), show)
    else:
        _check_project(project or _PROJECT_FILE, show)


def _check_project(file: str, show: bool) -> None:
    from regesta.project.loading import load_project  # slow to import

    for spec in (source.mapping for source in load_project(file).sources):
        if spec.layers:
            _print(
                check(spec.layers, params=spec.params, folder=spec.folder, dswarm=spec.dswarm), show
            )


def _print(checked: Checked, show: bool) -> None:
    if show:
        click.echo(checked.merged)
    if checked.failures:
        raise ConfigError("\n".join(checked.failures))
    say(
        f"{' + '.join(checked.layers)}: {counted(checked.fields, 'field')}, "
        f"{counted(checked.examples, 'example')} passed."
    )
