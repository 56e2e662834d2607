import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from regesta.processes.supervised import ProcessEnded, SupervisedProcess, set_time_limit
from support.processes import until
from support.tasks import allocate_over_limit, die_at_five, doubled, report_and_wait, spin


@pytest.fixture
def process():
    with closing(SupervisedProcess(quiet=True)) as process:
        yield process


def test_one_subprocess_serves_call_after_call_whatever_they_print(process):
    first = process.call(os.getpid)
    assert process.call(os.write, 1, b"noise") == 5
    assert process.call(doubled, "a") == "aa"
    assert process.call(os.getpid) == first != os.getpid()


@pytest.mark.parametrize(
    ("call", "was_killed"),
    [
        ((die_at_five, 5), True),
        ((int, "no number"), False),
        ((spin, 0.1, 0), False),
        ((spin, 0, 0.1), False),
    ],
    ids=["killed", "exception", "time limit", "processor time limit"],
)
def test_an_ending_is_reported_and_the_next_call_gets_a_new_subprocess(process, call, was_killed):
    with pytest.raises(ProcessEnded) as caught:
        process.call(*call)
    assert (caught.value.was_killed, caught.value.was_stopped) == (was_killed, False)
    assert process.call(doubled, 2) == 4


def test_a_time_limit_ends_with_its_call(process):
    process.call(set_time_limit, 1, 1)
    assert process.call(time.sleep, 1.2) is None


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the limit")
def test_a_memory_limit_raises_a_memory_error(process):
    assert process.call(allocate_over_limit) == "MemoryError"


def test_another_thread_sees_the_progress_and_can_stop_the_call(process):
    with ThreadPoolExecutor() as threads:
        call = threads.submit(process.call, report_and_wait, "halfway")
        assert until(lambda: process.progress) == "halfway"
        process.stop()
        assert call.exception().was_stopped
    assert (process.is_busy, process.progress) == (False, None)
    assert process.call(doubled, 2) == 4
