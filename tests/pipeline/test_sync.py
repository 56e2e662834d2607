import time
from threading import Barrier

import pytest

from regesta.errors import OutputError
from regesta.pipeline.sync import write_all


class Server:
    """A sink whose batches are plain words, and whose refusals are what `send` makes of them."""

    def __init__(self, send):
        self._send = send

    def concurrency(self):
        return 2

    def prepare_write(self, batch):
        return lambda: self._send(batch)


def test_two_batches_travel_at_once_and_each_keeps_its_own_refusals():
    both = Barrier(2, timeout=30)

    def send(batch):
        both.wait()
        return batch.upper()

    assert list(write_all(Server(send), "abcd")) == [("a", "A"), ("b", "B"), ("c", "C"), ("d", "D")]


def test_a_failure_is_raised_only_when_nothing_is_on_its_way_any_more():
    ended = []

    def send(batch):
        if batch == "a":
            raise OutputError("the core is gone")
        time.sleep(0.05)
        ended.append(batch)

    with pytest.raises(OutputError, match="the core is gone"):
        list(write_all(Server(send), "abcdef"))
    assert sorted(ended) == ["b", "c"]
