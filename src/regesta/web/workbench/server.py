"""Serve a workbench, on loopback only."""

import os
from collections.abc import Callable
from pathlib import Path
from secrets import token_urlsafe

from regesta.editor.workbench import Workbench
from regesta.errors import ConfigError
from regesta.formats.format import ReadOptions
from regesta.mapping.protocol import DswarmSettings, MappingSpec, Params
from regesta.pipeline.convert import PathName, PathNames, as_names
from regesta.project import PROJECT_FILE
from regesta.web.server import listen, require_web_extra, serve_app

PORT = 8001


def workbench(
    inputs: PathNames = (),
    *,
    mapping: PathNames = (),
    params: Params | None = None,
    reading: ReadOptions | None = None,
    dswarm: DswarmSettings | None = None,
    schema: PathName | None = None,
    port: int = PORT,
    on_read: Callable[[int], None] | None = None,
    on_ready: Callable[[str], None] = print,
) -> None:
    """Answer until Ctrl-C or SIGTERM. `inputs` are files of records, or one project file.

    `on_ready` gets the address to open. The token stands after its "#", which a browser sends to
    no server and so to no log.
    """
    require_web_extra()
    from regesta.web.workbench.app import create_app

    paths, reading = as_names(inputs) or (PROJECT_FILE,), reading or ReadOptions()
    spec = MappingSpec(as_names(mapping), params or {}, dswarm=dswarm or DswarmSettings())
    is_project = len(paths) == 1 and paths[0].lower().endswith(".toml")
    if is_project and (schema or spec != MappingSpec() or reading != ReadOptions()):
        raise ConfigError(f"these options are for input files. A project has them in {paths[0]}.")
    token, target = token_urlsafe(24), os.fspath(schema) if schema else None
    with (
        listen("127.0.0.1", port) as listener,  # first, since a large file takes a while to read
        Workbench.for_project(Path(paths[0]))
        if is_project
        else Workbench.for_files(paths, spec, reading, target, on_read) as workbench,
    ):
        app = create_app(workbench, token)
        serve_app(app, listener, on_ready=lambda address: on_ready(f"{address}/#token={token}"))
