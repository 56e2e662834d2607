"""A copy of the store in one SQLite file, wherever the store itself is."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from regesta.errors import ConfigError, InputError, OutputError
from regesta.project.project import Project
from regesta.sinks.atomic_file import sync_folder
from regesta.store.account_tables import users
from regesta.store.copying import copy_store, find_altered
from regesta.store.database import (
    NoStore,
    Store,
    StoreError,
    Unusable,
    find_damage,
    foreign_tables,
    is_outdated,
    summary_of,
)
from regesta.store.runs import last_run
from regesta.store.story_tables import stories
from regesta.store import tables
from regesta.store.tables import decisions, records


def backup(project: Project, file: str | os.PathLike[str]) -> None:
    """The copy shows one moment, even while a run goes on. The file appears whole or not at all."""
    path = Path(file)
    project.check_output(path, "backup")
    if path.is_dir():
        raise ConfigError(f"{path} is a folder. Name a file in it, such as {path / 'store.db'}.")
    with project.open_store() as store:
        _keep_fuller_backup(project, path)
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=f".{path.name[:60]}.", dir=path.parent) as folder:
            draft = Path(folder, "draft")
            try:
                with Store(draft, create=True) as copy:
                    copy_store(store, copy)
                    damage = _altered(copy)
            except Unusable as error:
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


def _keep_fuller_backup(project: Project, path: Path) -> None:
    """A store that was lost and begun anew must not take the place of its own backup."""
    if not path.is_file():
        return
    try:
        if foreign_tables(path):
            raise ConfigError(f"{path} is a database, but no backup. Name another file.")
        earlier, earlier_run = summary_of(path)
    except Unusable:
        return  # nothing could be restored from it
    filled, run = summary_of(project.store)
    # Accounts and stories cannot be harvested again, but a store that is further on may drop them.
    precious = [records, tables.documents, *([users, stories, decisions] if run <= earlier_run else [])]
    lost = earlier - filled
    if names := [table.name for table in precious if table.name in lost]:
        raise OutputError(
            f"{path} holds {' and '.join(names)}, and the store has none, so it stays as it is."
            f" If the store was lost: regesta restore --replace {path}. Else name another file."
        )


def restore(project: Project, file: str | os.PathLike[str], replace: bool = False) -> None:
    """Fill the project's store from a backup. The next run puts the sinks right."""
    path = Path(file)
    if isinstance(project.store, Path) and path.resolve() == project.store.resolve():
        raise ConfigError(f"{path} is the store itself. Name a backup.")
    try:
        with _opened(path) as copy:
            _fill_from(copy, project, replace)
    except StoreError as error:
        if isinstance(error, Unusable) and error.place == str(path):
            raise _damaged(path, error.cause) from None
        if isinstance(project.store, Path) and str(project.store) in str(error):
            cure = (
                "If it is damaged, move it aside with its -wal and -shm files, and restore again."
            )
            raise StoreError(f"{error}. {cure}") from None
        raise


@contextmanager
def _opened(path: Path) -> Iterator[Store]:
    """An older backup is migrated in a copy, so that the release which made it can still use it."""
    if path.is_file() and (damage := find_damage(path)):
        raise _damaged(path, damage)
    with TemporaryDirectory() as folder:
        is_old = path.is_file() and is_outdated(path)
        try:
            copy = Store(shutil.copyfile(path, Path(folder, path.name)) if is_old else path)
        except NoStore:
            raise ConfigError(f"{path} is missing, or is no backup of a store.") from None
        with copy:
            if damage := _altered(copy):
                raise _damaged(path, damage)
            yield copy


def _altered(store: Store) -> str | None:
    with store.reading() as transaction:
        return find_altered(transaction)


def _damaged(path: Path, cause: str) -> InputError:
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
