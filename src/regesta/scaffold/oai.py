"""Finding a source in an OAI-PMH repository, in the richest of its formats that has a preset."""

import re
from collections import Counter
from contextlib import suppress
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from regesta import net
from regesta.errors import InputError, RegestaError
from regesta.formats.format import FORMATS
from regesta.inspect.humanize import abridged
from regesta.inspect.names import slugify
from regesta.inspect.source_fields import DUBLIN_CORE, kind_of
from regesta.model.record import Record
from regesta.scaffold.source import FoundSource
from regesta.sources.oai.source import OAI_ARGUMENTS, Description, describe

_RICHEST_FIRST = (r"(oai_?)?marc_?(21|xml)?(-?xml)?", r"(oai_)?lido", r"ese")
_SECRET_NAME = re.compile(r"key|token|pass|pwd|secret|auth|sig|code|session", re.I)
_MIN_TOKEN_LENGTH = 16
_PLAIN_HOST_PARTS = ("www", "oai", "api")


def find_repository(address: str) -> list[FoundSource]:
    """Describe the repository at `address` as one source, from a sample of its records."""
    url = urlsplit(address)
    query = dict(parse_qsl(url.query))
    prefix, description = _best_prefix(address, query.get("metadataPrefix"))
    if not (kind := _format_of(description)):
        raise InputError(
            f"{net.mask_url(address)} lists no records in {prefix}, so there is no sample."
        )
    labels = [each for each in (url.hostname or "").split(".") if each not in _PLAIN_HOST_PARTS]
    host = labels[0] if labels and not labels[0].isdigit() else "repository"
    name = slugify(f"{host} {query.get('set', '')}")
    base, variables = _without_secrets(address, name.upper())
    settings = {"oai": base, "metadata_prefix": prefix}
    settings |= {"set": query["set"]} if query.get("set") else {}
    found = FoundSource(
        name, {**settings}, kind, description.size, lambda: description.sample, True
    )
    if others := [each for each in description.prefixes if each != prefix]:
        found.notes.append(
            f"It also offers {abridged(others, 8)}: change metadata_prefix to use one."
        )
    if description.sets and "set" not in settings:
        found.notes.append(
            f'It has the sets {abridged(list(description.sets))}: add set = "…" for one.'
        )
    if variables:
        found.notes.append(f"Put the address's secrets in the environment: {', '.join(variables)}.")
    return [found]


def _best_prefix(address: str, asked: str | None) -> tuple[str, Description]:
    """Return the metadata prefix to harvest, and the repository's description under it."""
    first = describe(address, asked)
    for pattern in () if asked else _RICHEST_FIRST:
        for prefix in (each for each in first.prefixes if re.fullmatch(pattern, each, re.I)):
            with suppress(RegestaError):  # repositories offer formats that they cannot deliver
                description = describe(address, prefix)
                if FORMATS[_format_of(description) or "xml"].preset:
                    return prefix, description
    return asked or "oai_dc", first


def _format_of(description: Description) -> str | None:
    """Return the sample's format. "xml" ranks last, since deleted records are reported as that."""
    names = Counter(each.context.format for each in description.sample if isinstance(each, Record))
    name = max(names, key=lambda name: (name != "xml", names[name]), default=None)
    return "dc" if name in DUBLIN_CORE else name and kind_of(name)


def _without_secrets(address: str, name: str) -> tuple[str, list[str]]:
    """Return the base URL with variables for its password and likely API keys, and their names."""
    url = urlsplit(address)
    variables, arguments = [], []
    host = url.netloc.rpartition("@")[2]
    if url.username:
        variables.append(f"{name}_{'PASSWORD' if url.password else 'LOGIN'}")
        user = f"{url.username}:" if url.password else ""
        host = f"{user}${{{variables[-1]}}}@{host}"
    for key, value in parse_qsl(url.query, keep_blank_values=True):
        if key in OAI_ARGUMENTS:
            continue
        if not _SECRET_NAME.search(key) and len(value) < _MIN_TOKEN_LENGTH:
            arguments.append(urlencode({key: value}))
        else:
            variables.append(f"{name}_{slugify(unquote(key)).upper()}")
            arguments.append(f"{urlencode({key: ''})}${{{variables[-1]}}}")
    return url._replace(netloc=host, query="&".join(arguments), fragment="").geturl(), variables
