"""`init`: find the sources, draft their mappings, and write the project's files."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import msgspec
from msgspec import Struct

from regesta.errors import ConfigError, InputError
from regesta.formats.format import FORMATS, ReadOptions
from regesta.inspect.humanize import format_name
from regesta.inspect.names import unique_name
from regesta.inspect.stats import FormatStats, count_batch, record_batches
from regesta.mapping.native.layers import preset_names
from regesta.model.schema import Role
from regesta.pipeline.convert import PathName, PathNames, as_names
from regesta.pipeline.report import Report
from regesta.processes.pool import Pool
from regesta.project import PROJECT_FILE, toml_text
from regesta.scaffold.fields import describe_fields
from regesta.scaffold.files import MAPPINGS_FOLDER, find_in_files
from regesta.scaffold.keys import find_key
from regesta.scaffold.mapping_draft import MappingDraft
from regesta.scaffold.schema_draft import SchemaDraft
from regesta.scaffold.source import FoundSource

# By an address's scheme, the function that finds its sources: `find(address) -> list[FoundSource]`.
# They are named, not imported, because their HTTP and SQL libraries are slow to load.
_FINDERS = {
    "http": "regesta.scaffold.oai:find_repository",
    "https": "regesta.scaffold.oai:find_repository",
    **dict.fromkeys(
        ("mysql", "mariadb", "postgresql", "postgres", "sqlite", "mssql", "oracle"),
        "regesta.scaffold.sql:find_tables",
    ),
}

_MUSEUM = "lido-museum"
_LIDO_FIND_SPOTS = (
    "Find spots in LIDO are private. To show them, add public_find_spots = true to the source's"
    " params."
)
_PRESET_PREFIXES = ("finc", "museum")  # no other source's ids may start like theirs
_SINK_HINT = (
    "",
    "# With no sink, the index is the embedded one, under .regesta/. For Solr instead:",
    "# [sinks.catalogue]",
    '# solr = "http://localhost:8983/solr/CORE"',
)


class SourceSetup(Struct):
    """What `init` found and guessed for one source. Fields are named by their selectors."""

    name: str
    settings: dict[str, Any]  # its table in the project file
    format: str
    records: int | None
    notes: list[str]
    key: str | None = None  # None under a preset, and for a digest of the content
    roles: dict[Role, list[str]] = {}
    public: list[str] = []
    private: dict[str, str] = {}  # with what each seems to hold; empty if that is not known

    @property
    def is_drafted(self) -> bool:
        """Whether `init` wrote a mapping for it, rather than choosing a preset."""
        return "params" not in self.settings


class Setup(Struct):
    """The result of `init`."""

    written: list[str]  # the files, from the project's folder
    sources: list[SourceSetup]
    left_out: list[str]  # files with no records, each with the cause

    def as_dict(self) -> dict[str, Any]:
        result: dict[str, Any] = msgspec.to_builtins(self)
        return result


def init(
    inputs: PathNames,
    folder: PathName = ".",
    *,
    reading: ReadOptions | None = None,
    jobs: int | None = None,
    on_read: Callable[[int], None] | None = None,
) -> Setup:
    """Look at files, folders and addresses, and write a project for them into `folder`."""
    home = Path(folder)
    if os.path.lexists(home / PROJECT_FILE):
        raise ConfigError(
            f"{home / PROJECT_FILE} exists, and init overwrites nothing. Use an empty folder."
        )
    found_sources, left_out = _find_sources(
        as_names(inputs), home, reading or ReadOptions(), on_read
    )
    presets = _presets(found_sources)
    schema = SchemaDraft(_base_schema(presets))
    files: dict[str, str] = {}
    sources: list[SourceSetup] = []
    with Pool(jobs) as pool:
        for found in found_sources:
            taken = {*_PRESET_PREFIXES, *(each.name for each in sources)}
            found.name = unique_name(found.name or "records", taken)
            if found.format in presets:
                sources.append(_with_preset(found, presets[found.format]))
            else:
                path = _unused_mapping_path(home, found.name, files)
                source, files[path] = _with_draft(found, path, schema, pool)
                sources.append(source)
    for source in sources:
        if flags := schema.flags_missing_in(source.name):
            _add_missing_flags(source, flags, home, files)
    files[PROJECT_FILE] = "\n".join([*_project_lines(sources), *schema.lines(), *_SINK_HINT]) + "\n"
    for path, text in files.items():
        (home / path).parent.mkdir(parents=True, exist_ok=True)
        with (home / path).open("x", encoding="utf-8", errors="replace") as file:
            file.write(text)
    return Setup(sorted(files, key=lambda path: path != PROJECT_FILE), sources, left_out)


def _find_sources(
    inputs: Sequence[str], home: Path, reading: ReadOptions, on_read: Callable[[int], None] | None
) -> tuple[list[FoundSource], list[str]]:
    if not inputs or "-" in inputs:
        raise ConfigError("init needs files, folders or an address that a run can read again.")
    paths = [each for each in inputs if "://" not in each]
    found_sources, left_out = find_in_files(paths, home, reading, on_read) if paths else ([], [])
    for address in dict.fromkeys(each for each in inputs if "://" in each):
        scheme = address.partition("://")[0].partition("+")[0].lower()
        if scheme not in _FINDERS:
            raise ConfigError(f'init reads no "{scheme}" address. It knows {", ".join(_FINDERS)}.')
        found_sources += resolve_name(_FINDERS[scheme])(address)
    return found_sources, left_out


def _presets(found_sources: Sequence[FoundSource]) -> dict[str, str]:
    """Return the preset for each format that has one.

    A project has one schema, so LIDO gets the museum preset only if no other preset is used. Beside
    a library's records it is mapped to Finc.
    """
    formats = {found.format for found in found_sources}
    presets = {name: preset for name in formats - {""} if (preset := FORMATS[name].preset)}
    presets |= {"": ""} if "" in formats else {}
    is_museum = presets.keys() == {"lido"} and _MUSEUM in preset_names()
    return {"lido": _MUSEUM} if is_museum else presets


def _base_schema(presets: dict[str, str]) -> str | None:
    return "museum" if _MUSEUM in presets.values() else "finc" if presets else None


def _with_preset(found: FoundSource, preset: str) -> SourceSetup:
    settings = found.settings | ({"mapping": preset} if preset else {})
    params = {"params": {"source_id": found.name}}
    notes = [*found.notes, *([_LIDO_FIND_SPOTS] if found.format in ("lido", "") else [])]
    return SourceSetup(found.name, settings | params, found.format, found.records, notes)


def _with_draft(
    found: FoundSource, path: str, schema: SchemaDraft, pool: Pool
) -> tuple[SourceSetup, str]:
    """Draft a mapping for a source, and return the source's setup and the mapping's text."""
    stats, report = _collect_stats(found, pool)
    fields = describe_fields(stats, found.format == "xml")
    key = find_key(found, stats, fields, pool)
    draft = MappingDraft(found, stats, fields, key, schema)
    notes = [*found.notes, *key.notes]
    for cause, group in report.causes.items():
        notes.append(f"{group.count:,} will be rejected: {cause} ({group.samples[0]}).")
    notes += [f"{notice[0].upper()}{notice[1:]}." for notice in report.notices]
    records = found.records if found.is_sample else stats.records
    settings = found.settings | {"mapping": path}
    guesses = msgspec.structs.asdict(draft.guesses)
    notes += guesses.pop("notes")
    setup = SourceSetup(found.name, settings, found.format, records, notes, key.selector, **guesses)
    return setup, draft.text


def _collect_stats(found: FoundSource, pool: Pool) -> tuple[FormatStats, Report]:
    stats, report, family = FormatStats(), Report(), FORMATS[found.format].family
    tasks = ((None, batch) for batch in record_batches(found.read(), report))
    for _, batch_stats in pool.map(count_batch, tasks):
        for reject in batch_stats.rejects:
            report.add_reject(reject)
        for kind, part in batch_stats.by_format.items():
            if FORMATS[kind].family == family:
                stats.add(part)
    if not stats.records:
        raise InputError(f"{found.name} has no live record to draft a mapping from.")
    return stats, report


def _add_missing_flags(
    source: SourceSetup, flags: list[str], home: Path, files: dict[str, str]
) -> None:
    """Give a source rules that set the visibility flags that only other sources have.

    The schema hides every record that lacks such a flag.
    """
    rules = [f"{toml_text.key(flag)} = 'value(true) | first'" for flag in flags]
    if "mapping" not in source.settings:
        source.notes.append(f"Its records are hidden until it has a mapping with {rules[0]}.")
        return
    comment = toml_text.comment(
        "Visitors see no record without this flag, which other sources set."
    )
    if source.is_drafted:
        files[source.settings["mapping"]] += "\n".join(["", *comment, *rules, ""])
    else:
        path = _unused_mapping_path(home, source.name, files)
        files[path] = "\n".join(["[fields]", *comment, *rules, ""])
        source.settings["mapping"] = [source.settings["mapping"], path]


def _unused_mapping_path(home: Path, name: str, planned: dict[str, str]) -> str:
    present = (path.name.lower() for path in (home / MAPPINGS_FOLDER).glob("*"))
    taken = {Path(each).stem for each in (*present, *planned)}
    return f"{MAPPINGS_FOLDER}/{unique_name(name, taken)}.toml"


def _project_lines(sources: Sequence[SourceSetup]) -> Iterator[str]:
    yield "# `regesta run` brings the index up to date. Paths are relative to this file."
    for source in sources:
        what = f"{format_name(source.format)} records" if source.format else "Several formats"
        if source.is_drafted:
            how = "Their ids get their prefix in the mapping."
        else:
            how = "To change source_id is to change every id."
        yield from ("", *toml_text.comment(f"{what[0].upper()}{what[1:]}. {how}"))
        yield f"[sources.{source.name}]"
        yield from (f"{key} = {toml_text.value(value)}" for key, value in source.settings.items())
