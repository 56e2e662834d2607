"""What the threads of one image step share. Each result is stored as soon as it is there."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from threading import Event, Lock
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from regesta.errors import OutputError
from regesta.extras import install_command
from regesta.images.facts import BadImage, Facts
from regesta.images.isolation import IsolatedPreparer
from regesta.pipeline.images.report import ImageReport, sample
from regesta.pipeline.report import Group
from regesta.project.project import Project
from regesta.store import images
from regesta.store.database import Store
from regesta.store.transaction import storable

Part = TypeVar("Part")


class Task(Struct, frozen=True, gc=False):
    kind: Literal["prepared", "downloaded", "measured"]
    place: str
    document: str  # one of those that link to it
    stamp: str = ""
    earlier_cause: str | None = None  # which is not reported again


class _Stopped(Exception):
    pass


class Workshop:
    def __init__(self, project: Project, store: Store, minutes: float | None) -> None:
        self.project = project
        self.store = store
        self.copies = project.open_copies()
        self.report = ImageReport()
        self._preparer = IsolatedPreparer(self.copies, project.images.megapixels)
        self._deadline = time.monotonic() + 60 * (minutes or float("inf"))
        self._stopped = Event()
        self._lock = Lock()

    def preparer(self, tasks: int) -> IsolatedPreparer | None:
        """Without libvips the tasks wait."""
        if not find_spec("pyvips"):
            self.report.waiting += tasks
            self._note(f"To show images, install the web extra: {install_command('web')}")
            return None
        return self._preparer

    def close(self) -> None:
        self._preparer.close()

    def has_copy(self, facts: str | None) -> bool:
        return facts is not None and self.copies.has(msgspec.json.decode(facts, type=Facts).digest)

    def share(self, work: Callable[[Part], None], parts: Iterable[Part], threads: int) -> None:
        with ThreadPoolExecutor(threads) as pool:
            try:
                list(pool.map(work, parts))
            except BaseException:  # Ctrl-C too
                self._stopped.set()
                raise

    def sleep(self, seconds: float) -> None:
        if time.monotonic() + seconds > self._deadline or self._stopped.wait(seconds):
            raise _Stopped

    def do(self, task: Task, work: Callable[[], Facts]) -> None:
        try:
            self.sleep(0)
            facts = msgspec.json.encode(work()).decode()
        except BadImage as fault:
            self._keep(task.place, None if fault.is_passing else task.stamp, None, fault)
            if fault.cause != task.earlier_cause:
                self.add_fault(task.document, task.place, fault)
        except _Stopped:
            self.count("waiting")
        except OutputError as error:
            self._stopped.set()
            self._note(f"Images have to wait, as {error}")
            self.count("waiting")
        else:
            self._keep(task.place, task.stamp, facts)
            self.count(task.kind)

    def count(self, name: str) -> None:
        with self._lock:
            setattr(self.report, name, getattr(self.report, name) + 1)

    def add_fault(self, document: str, link: str, fault: BadImage) -> None:
        with self._lock:
            group = self.report.faults.setdefault(fault.cause, Group())
            group.add(1, self.project.secrets.hide(sample(document, link, fault.detail)))

    def _note(self, text: str) -> None:
        with self._lock:
            if text not in self.report.notes:
                self.report.notes.append(text)

    def _keep(
        self, place: str, stamp: str | None, facts: str | None, fault: BadImage | None = None
    ) -> None:
        cause, detail = (fault.cause, storable(fault.detail)) if fault else (None, None)
        with self._lock, self.store.writing() as transaction:
            images.set_file(transaction, place, stamp, facts, cause, detail)
