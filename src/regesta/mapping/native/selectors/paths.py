"""Short names for long paths: `$titles` stands for what `[paths]` says."""

import re

from regesta.errors import suggest

_NAME_OR_STRING = re.compile(r""""[^"]*"|'[^']*'|\$([A-Za-z_]\w*)""")


def expand(text: str, paths: dict[str, str], within: tuple[str, ...] = ()) -> str:
    def substitute(found: re.Match[str]) -> str:
        name = found[1]
        if name is None:
            return found[0]
        if name not in paths:
            raise ValueError(f'no path "{name}" under [paths].{suggest(name, paths)}')
        if name in within:
            raise ValueError(f'the path "{name}" refers to itself.')
        return expand(paths[name], paths, (*within, name))

    return _NAME_OR_STRING.sub(substitute, text)
