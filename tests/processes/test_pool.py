import os
import time
from multiprocessing import active_children
from types import SimpleNamespace

import pytest

from regesta.errors import RegestaError
from regesta.processes.pool import Pool
from support.tasks import dawdle, die_at_five, die_while_answering, doubled, process_id


@pytest.fixture(autouse=True, params=["linux", "darwin"], ids=["forked", "spawned"])
def _platform(request, monkeypatch):
    monkeypatch.setattr("regesta.processes.workers.sys", SimpleNamespace(platform=request.param))


def test_tasks_and_answers_of_any_size_come_back_in_order():
    sizes = [1, 1, 0, 9 * 2**20, 3, 5 * 2**20, *range(20)]
    tasks = [(size, bytes([size % 251]) * size) for size in sizes]
    with Pool(2) as pool:
        answers = list(pool.map(doubled, tasks))
    assert answers == [(size, data + data) for size, data in tasks]


def test_light_tasks_stay_in_this_process_and_keep_their_turn():
    with Pool(2) as pool:
        answers = pool.map(process_id, enumerate(range(7)), is_light=lambda number: number == 4)
        at_home = [(number, process == os.getpid()) for number, process in answers]
    assert at_home == list(enumerate([True, True, False, False, True, False, False]))


@pytest.mark.parametrize("die", [die_at_five, die_while_answering])
def test_a_pool_reports_a_dead_worker_and_then_works_again(die):
    with Pool(2) as pool:
        with pytest.raises(RegestaError, match="a worker process died"):
            list(pool.map(die, enumerate(range(9))))
        assert list(pool.map(doubled, [("tag", "a")])) == [("tag", "aa")]


def test_an_interruption_ends_the_tasks_in_hand_and_lets_them_tidy_up(tmp_path):
    def tasks():
        yield from enumerate([None, None, *[tmp_path] * 5])
        while active_children() and not (tmp_path / "begun").exists():
            time.sleep(0.01)
        raise KeyboardInterrupt

    others = active_children()
    with pytest.raises(KeyboardInterrupt), Pool(2) as pool:
        list(pool.map(dawdle, tasks()))
    assert (tmp_path / "tidied").exists()
    assert set(active_children()) <= set(others)
