"""Checks for optional dependencies, and words the command that installs a missing extra.

The project is on no package index, so the command names the place that this copy came from.
"""

import json
import shlex
import sys
from importlib.metadata import PackageNotFoundError, distribution
from importlib.util import find_spec
from urllib.parse import urlsplit
from urllib.request import url2pathname

from regesta.errors import ConfigError


def install_command(extra: str) -> str:
    """Return the command that installs `extra` from where this copy of the project came."""
    return shlex.join([sys.executable, "-m", "pip", "install", *_requirement(extra)])


def require(extra: str, work: str, *modules: str) -> None:
    """Raise ConfigError, with the install command, if one of `modules` is missing. Imports none."""
    if not all(map(find_spec, modules)):
        raise ConfigError(f"{work} needs the {extra} extra. Install it: {install_command(extra)}")


def _requirement(extra: str) -> list[str]:
    try:
        origin = json.loads(distribution("regesta").read_text("direct_url.json") or "{}")
    except PackageNotFoundError:
        origin = {}
    url = origin.get("url", "file:PATH/TO/regesta")
    if url.startswith("file:") and "vcs_info" not in origin:
        editable = ["-e"] if origin.get("dir_info", {}).get("editable") else []
        return [*editable, f"{url2pathname(urlsplit(url).path)}[{extra}]"]
    if vcs := origin.get("vcs_info"):
        url = url.replace("file:///", "file://localhost/")  # older pips insist on a host
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return [f"regesta[{extra}] @ {url}"]
