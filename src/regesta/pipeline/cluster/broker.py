"""The broker: RabbitMQ, through Celery. A message holds only a batch's number and our version."""

import ssl
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from amqp.exceptions import AccessRefused, AMQPError, MessageNacked, NotAllowed, PreconditionFailed
from celery import Celery
from kombu import Exchange, Queue
from kombu.exceptions import KombuError

from regesta.errors import ConfigError, UnreachableError
from regesta.pipeline.cluster.settings import ClusterSettings
from regesta.version import VERSION

TASK = "regesta.batch"

_TIMEOUT = 20  # seconds


def queue_for(project: str, kind: str) -> Any:
    """Define the queue for one kind of work.

    It is a quorum queue, as only then does Celery do without global QoS, which RabbitMQ 4.3 denies.
    """
    name = f"regesta.{project}.{kind}"
    exchange = Exchange(f"regesta.{project}")
    return Queue(name, exchange, routing_key=name, queue_arguments={"x-queue-type": "quorum"})


def celery_app(settings: ClusterSettings, queues: Iterable[Any]) -> Any:
    app = Celery("regesta", set_as_current=False, fixups=[])
    app.conf.update(
        broker_read_url=settings.broker,  # broker_url would yield to CELERY_BROKER_URL
        broker_write_url=settings.broker,
        broker_use_ssl=_tls(settings.broker),
        broker_connection_timeout=_TIMEOUT,
        task_queues=list(queues),
        task_create_missing_queues=False,
        task_serializer="json",
        accept_content=["json"],
        task_ignore_result=True,  # answers go through the store
    )
    app.conf.task_default_queue = app.conf.task_queues[0].name
    return app


def _tls(url: str) -> dict[str, Any] | None:
    """Return the TLS options for a URL. By default the client would accept any certificate."""
    parts = urlsplit(url)
    checked = {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": parts.hostname}
    return checked if parts.scheme == "amqps" else None


class QueueCounts(NamedTuple):
    """The numbers of waiting messages and of workers on a queue."""

    messages: int  # that no worker has taken
    workers: int


class QueueClient:
    """A connection to one queue. After an `UnreachableError`, the next call connects again."""

    def __init__(self, settings: ClusterSettings, queue: Any) -> None:
        self._settings, self._queue = settings, queue
        self._app = celery_app(settings, [queue])
        self._connection: Any = None

    def send(self, batch: int) -> None:
        with self._connected() as connection:
            self._app.send_task(
                TASK,
                (batch, VERSION),
                queue=self._queue.name,
                connection=connection,
                ignore_result=True,
                retry=False,
                confirm_timeout=_TIMEOUT,
            )

    def counts(self) -> QueueCounts:
        with self._connected() as connection:
            _, messages, workers = self._queue(connection.default_channel).queue_declare()
            return QueueCounts(messages, workers)

    def purge(self) -> None:
        with self._connected() as connection:
            self._queue(connection.default_channel).purge()

    def close(self) -> None:
        if self._connection is not None:
            with suppress(UnreachableError), self._connected() as connection:
                connection.release()
            self._connection = None

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        place = self._settings.place
        try:
            yield self._connection or self._connect()
        except (AccessRefused, NotAllowed, PreconditionFailed, ssl.SSLCertVerificationError) as no:
            self._drop()
            raise ConfigError(f"the broker at {place} cannot be used: {no}") from None
        except (OSError, AMQPError, KombuError, MessageNacked) as error:
            self._drop()
            cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
            raise UnreachableError(f"the broker at {place} does not answer ({cause})") from None

    def _connect(self) -> Any:
        """Connect without heartbeats, which nobody would send while a source is slow."""
        options = {
            "confirm_publish": True,
            "read_timeout": _TIMEOUT,
            "write_timeout": _TIMEOUT,
            "max_retries": 0,
        }
        self._connection = self._app.connection_for_write(heartbeat=0, transport_options=options)
        self._connection.connect()
        self._queue(self._connection.default_channel).declare()
        return self._connection

    def _drop(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with suppress(OSError):
                connection.collect(socket_timeout=1)
