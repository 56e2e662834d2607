"""The commands that look after a store: `backup`, `restore`, `move`, `undo` and `verify`."""

import os
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import tomlkit
from msgspec import Struct, field

from regesta.errors import ConfigError, InputError, OutputError, RegestaError
from regesta.formats.text import to_text
from regesta.model.sink import PartlyComparableSink
from regesta.pipeline.dry_run import open_dry_run
from regesta.pipeline.orphans import orphans_among
from regesta.pipeline.report import FINISHED_WITH_FAULTS, Failure, SampledCount
from regesta.pipeline.run import sync_sinks
from regesta.pipeline.run_report import RunReport, holds_of_sinks
from regesta.pipeline.source_run import stored_limits
from regesta.pipeline.sync import SinkReport, missed_deletions, sync_sink
from regesta.project.loader import STORE_VARIABLE
from regesta.project.project import Project, ProjectSink
from regesta.sinks.atomic_file import AtomicFile, sync_folder
from regesta.store import documents, sinks, tables
from regesta.store.changes import Change
from regesta.store.copy import checksums, copy_store, copy_tables, find_altered, is_blank
from regesta.store.database import (
    NoStore,
    Store,
    StoreError,
    StoreUnusable,
    find_damage,
    foreign_tables,
    is_outdated,
    summary_of,
)
from regesta.store.engines import notice_of_move
from regesta.store.holds import Hold
from regesta.store.publish import UndoneRun, count_drastic_removals, undo_last_run
from regesta.store.runs import begin_run, finish_run, last_run
from regesta.store.sinks import register_sinks
from regesta.store.tables import decisions, records, stories, users
from regesta.store.transaction import Transaction, chunks

_WORK_THAT_WRITES = ("run", "images", "enrichment")
_NO_REFERENCE = r"(?!\$\{\w+\}(?:[@&]|$))"
_PASSWORD_IN_LOGIN = re.compile(rf"^([\w+]+://[^:/]*):{_NO_REFERENCE}[^@]*@")
_PASSWORD_IN_QUERY = re.compile(rf"(?<=[?&])\w*password={_NO_REFERENCE}[^&]*&?")


def backup(project: Project, file: str | os.PathLike[str]) -> None:
    """Copy the store into one SQLite file, wherever the store itself is.

    The copy shows one moment, even while a run goes on. The file appears whole or not at all.
    """
    path = Path(file)
    project.check_output(path, "backup")
    if path.is_dir():
        raise ConfigError(f"{path} is a folder. Name a file in it, such as {path / 'store.db'}.")
    with project.open_store() as store:
        _refuse_to_replace_fuller_backup(project, path)
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=f".{path.name[:60]}.", dir=path.parent) as folder:
            draft = Path(folder, "draft")
            try:
                with Store(draft, create=True) as copy:
                    copy_store(store, copy)
                    damage = _find_altered(copy)
            except StoreUnusable as error:
                if error.place != str(draft):
                    raise
                raise OutputError(f"cannot write {path}: {error.cause}.") from None
            if damage:
                raise StoreError(
                    f"the store at {store.place} cannot be copied: {damage}. Nothing was written"
                    f" to {path}. Restore an earlier backup."
                )
            draft.chmod(0o600)
            draft.replace(path)
    sync_folder(path.parent)


def restore(project: Project, file: str | os.PathLike[str], replace: bool = False) -> None:
    """Fill the project's store from a backup. The next run puts the sinks right."""
    path = Path(file)
    if isinstance(project.store, Path) and path.resolve() == project.store.resolve():
        raise ConfigError(f"{path} is the store itself. Name a backup.")
    try:
        with _open_backup(path) as copy:
            _fill_from(copy, project, replace)
    except StoreError as error:
        if isinstance(error, StoreUnusable) and error.place == str(path):
            raise _damaged_backup(path, error.cause) from None
        if isinstance(project.store, Path) and str(project.store) in str(error):
            cure = (
                "If it is damaged, move it aside with its -wal and -shm files, and restore again."
            )
            raise StoreError(f"{error}. {cure}") from None
        raise


def _refuse_to_replace_fuller_backup(project: Project, path: Path) -> None:
    """A store that was lost and begun anew must not take the place of its own backup."""
    if not path.is_file():
        return
    try:
        if foreign_tables(path):
            raise ConfigError(f"{path} is a database, but no backup. Name another file.")
        earlier, earlier_run = summary_of(path)
    except StoreUnusable:
        return  # nothing could be restored from it
    filled, run = summary_of(project.store)
    # Accounts and stories cannot be harvested again, but a store that is further on may drop them.
    irreplaceable = [
        records,
        tables.documents,
        *([users, stories, decisions] if run <= earlier_run else []),
    ]
    lost = earlier - filled
    if names := [table.name for table in irreplaceable if table.name in lost]:
        raise OutputError(
            f"{path} holds {' and '.join(names)}, and the store has none, so it stays as it is."
            f" If the store was lost: regesta restore --replace {path}. Else name another file."
        )


@contextmanager
def _open_backup(path: Path) -> Iterator[Store]:
    """Open and check a backup. An old one is migrated in a copy, so its release can read it."""
    if path.is_file() and (damage := find_damage(path)):
        raise _damaged_backup(path, damage)
    with TemporaryDirectory() as folder:
        is_old = path.is_file() and is_outdated(path)
        try:
            copy = Store(shutil.copyfile(path, Path(folder, path.name)) if is_old else path)
        except NoStore:
            raise ConfigError(f"{path} is missing, or is no backup of a store.") from None
        with copy:
            if damage := _find_altered(copy):
                raise _damaged_backup(path, damage)
            yield copy


def _find_altered(store: Store) -> str | None:
    with store.reading() as transaction:
        return find_altered(transaction)


def _damaged_backup(path: Path, cause: str) -> InputError:
    return InputError(
        f"the backup {path} cannot be read: {cause}. The store is as it was. Use another backup."
    )


def _fill_from(copy: Store, project: Project, replace: bool) -> None:
    with project.open_store(create=True) as store, store.locked():
        with store.reading() as transaction:
            if (last_run(transaction) or transaction.count(users)) and not replace:
                raise ConfigError(
                    f"the store at {store.place} is in use. Add --replace to give up what it holds."
                )
        copy_store(copy, store)


class MoveResult(Struct, frozen=True):
    """What `move` has done."""

    origin: Path  # the file, which stays
    setting: str  # `store`, as it now stands in the project file
    lacks_password: bool  # the URL had one, and the setting has not
    rows: dict[str, int]  # by table


def move(project: Project, url: str) -> MoveResult:
    """Copy the store to an empty PostgreSQL database, compare, and name it in the project file.

    `url` may hold "${NAME}", which goes into the file as it is. A password in plain does not.
    """
    origin, file = _movable_files(project)
    location, setting = project.secrets.fill_in(url), _without_password(url)
    with project.open_store() as source, ExitStack() as held:
        for purpose in _WORK_THAT_WRITES:
            held.enter_context(source.locked(purpose))
        draft = held.enter_context(closing(AtomicFile(file)))
        draft.write(_with_store(file, setting))
        target = held.enter_context(_open_target(location))
        held.enter_context(target.locked())
        with source.writing() as unchanging:  # so that no visitor saves a story meanwhile
            rows = _copy(unchanging, target)
            draft.commit()
            notice_of_move(origin).write_text(f"{target.place}\n", encoding="utf-8")
    return MoveResult(origin, setting, setting != url, rows)


def _movable_files(project: Project) -> tuple[Path, Path]:
    if os.environ.get(STORE_VARIABLE):
        raise ConfigError(f"{STORE_VARIABLE} overrules the project file. Unset it for the move.")
    if not isinstance(project.store, Path):
        raise ConfigError(
            "the store is in PostgreSQL already. To move it again, use `backup` and `restore`."
        )
    if project.file is None:
        raise ConfigError("only a project that has a regesta.toml can be moved.")
    return project.store, project.file


def _open_target(location: str) -> Store:
    if not location.startswith("postgres"):
        raise ConfigError('name the database by a URL like "postgresql://user@host/name".')
    if others := foreign_tables(location):
        raise ConfigError(
            f'the database is not empty: it has a table "{others[0]}". Make a new one for the move.'
        )
    return Store(location, create=True)


def _copy(source: Transaction, target: Store) -> dict[str, int]:
    """Copy and compare all tables, and return their numbers of rows.

    A target that already has this very content is accepted: it is from a move that was cut short.
    """
    expected = checksums(source)
    with target.writing() as transaction:
        if was_blank := is_blank(transaction):
            copy_tables(source, transaction)
        found = checksums(transaction)
        differing = [name for name in expected if found[name] != expected[name]]
        if differing and was_blank:
            raise OutputError(
                f'the copy of the table "{differing[0]}" differs from the original, so nothing'
                " was moved. The database must have the encoding UTF8."
            )
        if differing:
            raise ConfigError(f"{target.place} holds data. Make a new database for the move.")
    return {name: checksum.rows for name, checksum in expected.items()}


def _without_password(url: str) -> str:
    return _PASSWORD_IN_QUERY.sub("", _PASSWORD_IN_LOGIN.sub(r"\1@", url)).rstrip("?&")


def _with_store(file: Path, setting: str) -> bytes:
    """The project file with a new `store` setting. Its comments and layout stay."""
    document = tomlkit.parse(to_text(file.read_bytes()))
    if "store" not in document:
        return f"{tomlkit.dumps({'store': setting})}\n{document.as_string()}".encode()
    document["store"] = setting
    return document.as_string().encode()


class UndoHeld(RegestaError):
    """An undo would remove so many documents that it must be accepted first."""

    exit_status = FINISHED_WITH_FAULTS

    def __init__(self, removals: int) -> None:
        super().__init__(
            f"nothing was taken back, as that would remove all or much of a source ({removals:,}"
            " documents) from every sink. If that is as it should be: regesta undo --accept"
        )


class UndoForecast(Struct):
    """The documents that the next run would change, without those that it would hold."""

    added: int = 0
    updated: int = 0
    removed: int = 0
    holds: list[Hold] = []


class UndoReport(Struct):
    """What `undo` has done, and what the next run would do."""

    undone: UndoneRun
    sinks: dict[str, SinkReport]
    next_run: UndoForecast | str  # or why it could not even start
    exit_status: int

    def as_dict(self) -> dict[str, Any]:
        whole: dict[str, Any] = msgspec.to_builtins(self)
        return whole


def undo(project: Project, jobs: int | None = None, accept: bool = False) -> UndoReport:
    """Undo the last run that changed something, by publishing the earlier documents again.

    Sources and mappings stay as they are, so the next run repeats the changes unless their cause is
    put right first. Removals that a run would hold are refused, unless they are `accept`ed.
    """
    with project.open_store() as store, store.locked():
        with store.writing() as transaction:
            limits = stored_limits(project, transaction)
            if not accept and (removals := count_drastic_removals(transaction, limits)):
                raise UndoHeld(removals)
            run = begin_run(transaction, "undo")
            register_sinks(transaction, project.sink_places)
            if (undone := undo_last_run(transaction, run)) is None:
                raise RegestaError("there is no run left to take back.")
        synced = sync_sinks(project, store, run)
        exit_status = RunReport(run, sinks=synced, holds=holds_of_sinks(synced)).exit_status
        with store.writing() as transaction:
            finish_run(transaction, run, exit_status)
        try:
            next_run: UndoForecast | str = _forecast(project, store, jobs)
        except ConfigError as error:
            next_run = str(error)
    return UndoReport(undone, synced, next_run, exit_status)


def _forecast(project: Project, store: Store, jobs: int | None) -> UndoForecast:
    counts = Counter[str]()

    def count(changes: list[Change]) -> None:
        counts.update(
            "added" if not it.old else "updated" if it.new else "removed" for it in changes
        )

    with open_dry_run(project, store, jobs, count) as dry_run:
        return UndoForecast(
            added=counts["added"],
            updated=counts["updated"] - (dry_run.held - dry_run.held_removals),
            removed=counts["removed"] - dry_run.held_removals,
            holds=dry_run.holds,
        )


class SinkComparison(Struct):
    """How one sink differs from the store."""

    compared: int = 0
    not_compared: int = 0  # they were sent, in change files that their reader has removed
    differing: SampledCount = field(default_factory=SampledCount)  # missing, or with other content
    undeleted: SampledCount = field(default_factory=SampledCount)
    leftover: SampledCount = field(default_factory=SampledCount)  # orphans
    refused: int = 0  # known rejects, and so no difference
    repair: SinkReport | None = None
    failure: Failure | None = None

    @property
    def is_equal(self) -> bool:
        return not (self.differing.count or self.undeleted.count or self.leftover.count)

    @property
    def exit_status(self) -> int:
        if failure := self.failure or (self.repair and self.repair.failure):
            return failure.exit_status
        return 0 if self.is_equal else FINISHED_WITH_FAULTS


class Verification(Struct):
    """The result of `verify`, by sink."""

    sinks: dict[str, SinkComparison]  # after a repair, what is still wrong

    @property
    def exit_status(self) -> int:
        statuses = {each.exit_status for each in self.sinks.values()} - {0}
        return min(statuses, default=0)

    def as_dict(self) -> dict[str, Any]:
        return {"sinks": msgspec.to_builtins(self.sinks), "exit_status": self.exit_status}


def verify(project: Project, repair: bool = False) -> Verification:
    """Compare each sink with the store, document by document.

    Without `repair` this writes nothing, and may be called during a run.
    """
    with project.open_store() as store:
        if not repair:
            return Verification({t.name: _compare(project, store, t) for t in project.sinks})
        with store.locked():
            with store.writing() as transaction:
                run = begin_run(transaction, "repair")
                sinks.register_sinks(transaction, project.sink_places)
            found = Verification({t.name: _repair(project, store, t, run) for t in project.sinks})
            with store.writing() as transaction:
                finish_run(transaction, run, found.exit_status)
            return found


def _repair(project: Project, store: Store, target: ProjectSink, run: int) -> SinkComparison:
    before = _compare(project, store, target)
    if before.is_equal or before.failure:
        return before
    repair = sync_sink(project, store, target, run, compare=True)
    return msgspec.structs.replace(_compare(project, store, target), repair=repair)


def _compare(project: Project, store: Store, target: ProjectSink) -> SinkComparison:
    try:
        with closing(target.sink), store.reading() as transaction:
            return _differences(project, transaction, target)
    except StoreError:
        raise
    except (RegestaError, OSError) as error:
        return SinkComparison(failure=Failure.of(error, project.redact))


def _differences(project: Project, transaction: Transaction, target: ProjectSink) -> SinkComparison:
    sink, found = target.sink, SinkComparison()
    row = sinks.find_sinks(transaction, project.sink_places).get(target.name)
    since = row.since if row else documents.last_change(transaction)
    sink.open(row.stamp if row else None)
    for batch in documents.live_documents(transaction):
        ids = [document.id or "" for document in sink.differing(batch)]
        refused = sinks.refused_among(transaction, row.id, ids) if row else set()
        sent = 0
        if isinstance(sink, PartlyComparableSink):
            unknown = {document.id or "" for document in sink.not_comparable(batch)}
            earlier = documents.unchanged_since(transaction, unknown, row.cursor if row else 0)
            ids += sorted(unknown - {document.id for document in earlier})
            sent = len(earlier)
        found.compared += len(batch) - sent
        found.not_compared += sent
        found.refused += len(refused)
        _add_ids(found.differing, [each for each in ids if each not in refused])
    for ids in missed_deletions(transaction, sink, row) if row else ():
        _add_ids(found.undeleted, ids)
    for ids in chunks(sink.owned_ids()):
        _add_ids(found.leftover, orphans_among(transaction, ids, since))
    return found


def _add_ids(group: SampledCount, ids: list[str]) -> None:
    group.add(len(ids), *ids)
