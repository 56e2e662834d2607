"""Who maps a project's records: this machine's cores, or a cluster's workers."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol

from regesta.pipeline.cluster.settings import MAPPING, ClusterSettings
from regesta.pipeline.source_run import SourceRun, Task, TaskResult, map_and_pack
from regesta.processes.pool import Pool, Tag


class Mappers(Protocol):
    def map(
        self, feed: SourceRun, tasks: Iterable[tuple[Tag, Task]]
    ) -> Iterator[tuple[Tag, TaskResult]]:
        """What `work` gives for each task, in order."""


class _OwnCores:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    def map(
        self, feed: SourceRun, tasks: Iterable[tuple[Tag, Task]]
    ) -> Iterator[tuple[Tag, TaskResult]]:
        return self._pool.map(map_and_pack, tasks)


@contextmanager
def open_mappers(jobs: int | None, cluster: ClusterSettings | None = None) -> Iterator[Mappers]:
    if cluster is None:
        with Pool(jobs) as pool:
            yield _OwnCores(pool)
        return
    from regesta.pipeline.cluster.dispatch import open_dispatcher
    from regesta.pipeline.cluster.mapping import ClusterMappers

    with open_dispatcher(cluster, MAPPING) as dispatcher:
        yield ClusterMappers(dispatcher, cluster.in_flight)
