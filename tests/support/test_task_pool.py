import itertools
import threading
import time

import pytest

from plyground import PlygroundError
from plyground.support.task_pool import Workers


def square_slowly(number):
    time.sleep(0.003 * (number % 3))
    return number * number


@pytest.mark.parametrize("count", [1, 2, 5])
def test_results_come_in_order(count):
    with Workers(count) as pool:
        assert list(pool.map(lambda: square_slowly, range(30))) == [n * n for n in range(30)]


def test_one_worker_is_the_calling_thread():
    assert set(Workers(1).map(lambda: lambda _: threading.get_ident(), range(3))) == {
        threading.get_ident()
    }


def test_workers_run_at_once():
    barrier = threading.Barrier(3, timeout=30)
    assert sorted(Workers(3).map(lambda: lambda _: barrier.wait(), range(3))) == [0, 1, 2]


def test_tasks_are_drawn_one_a_worker_at_first_and_then_further_ahead():
    drawn = []
    tasks = (drawn.append(number) or number for number in range(30))
    ahead = [len(drawn) - number for number in Workers(2).map(lambda: int, tasks)]
    assert ahead[:9] == [2, 3, 4, 5, 6, 7, 8, 8, 8]


def test_stopping_early_cancels_and_closes_and_draws_few_tasks():
    is_busy, events = threading.Event(), []

    class Stuck:
        def __init__(self):
            self.freed = threading.Event()

        def __call__(self, task):
            if task == 0:
                return is_busy.wait(30)
            is_busy.set()
            return self.freed.wait(30)

        def cancel(self):
            self.freed.set()

        def close(self):
            events.append("closed")

    tasks = itertools.count()
    results = Workers(2).map(Stuck, tasks)
    assert next(results)
    results.close()
    assert events == ["closed", "closed"]
    assert next(tasks) < 20


def test_an_error_arrives_in_its_place():
    results = Workers(2).map(lambda: lambda number: 6 // number, [2, 1, 0, 3])
    assert [next(results), next(results)] == [3, 6]
    with pytest.raises(ZeroDivisionError):
        next(results)


@pytest.mark.parametrize("address", ["local", "", "127.0.0.1", "http://127.0.0.1:1", "a:b", 5])
def test_a_malformed_ray_address_is_refused(address):
    with pytest.raises(PlygroundError, match="a Ray address is"):
        Workers(ray=address)
