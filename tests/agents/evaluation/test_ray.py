import os
import socket

import pytest

import plyground
from plyground.support import ray_pool
from plyground.support.task_pool import Workers
from tests.players import Faulty, Tracker, without_timings

pytestmark = pytest.mark.slow


def test_one_worker_two_workers_and_ray_write_the_same_record(tmp_path, ray_address):
    agents = ["alphabeta:nodes=2000", "random", Tracker(), Faulty("raise")]
    outcomes = []
    for number, where in enumerate([{"workers": 1}, {"workers": 2}, {"ray": ray_address}]):
        path = tmp_path / f"{number}.jsonl"
        result = plyground.tournament(
            "connect_four", agents, games=40, opening_plies=0, record=path, **where
        )
        outcomes.append((result, without_timings(path)))
    assert outcomes[0] == outcomes[1] == outcomes[2]
    assert len(outcomes[0][1]) == 1 + 6 * 40


def test_an_sprt_stops_at_the_same_pair(ray_address):
    arguments = ("connect_four", "alphabeta:depth=3", "alphabeta:depth=2")
    local = plyground.match(*arguments, sprt=(0, 20))
    assert local.sprt.verdict is not None
    assert plyground.match(*arguments, sprt=(0, 20), ray=ray_address) == local


def test_a_lost_worker_is_replaced(tmp_path, ray_address):
    def work(task):
        if task == 3 and not (tmp_path / "crashed").exists():
            (tmp_path / "crashed").touch()
            os._exit(1)
        return task, os.getpid()

    with Workers(ray=ray_address) as pool:
        tasks, processes = zip(*pool.map(lambda: work, range(12)), strict=True)
    assert tasks == tuple(range(12))
    assert os.getpid() not in processes
    assert (tmp_path / "crashed").exists()


def test_errors_keep_their_words(ray_address):
    with pytest.raises(plyground.PlygroundError, match=r"^\S+ cannot start: cannot load nowhere"):
        plyground.match("tic_tac_toe", "python:class=nowhere.Agent", "random", ray=ray_address)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(plyground.PlygroundError, match="cannot join Ray at"):
            Workers(ray=f"127.0.0.1:{deaf.getsockname()[1]}")


@pytest.fixture
def other_job(ray_address):
    """Takes one more of the cluster's two CPUs at each call."""
    import ray

    class Job:
        def start(self):
            pass

    jobs = []

    def take_a_cpu():
        jobs.append(ray.remote(num_cpus=1)(Job).remote())
        ray.get(jobs[-1].start.remote())

    with Workers(ray=ray_address):
        yield take_a_cpu
        for job in jobs:
            ray.kill(job)


def test_a_match_uses_the_free_cpus_and_says_when_there_are_none(
    ray_address, other_job, monkeypatch
):
    arguments = ("tic_tac_toe", "random", "random")
    other_job()
    assert plyground.match(*arguments, ray=ray_address) == plyground.match(*arguments)
    other_job()
    monkeypatch.setattr(ray_pool, "_SECONDS_FOR_A_CPU", 2)
    with pytest.raises(plyground.PlygroundError, match="the cluster has no free CPU"):
        plyground.match(*arguments, ray=ray_address)


@pytest.mark.parametrize("name", ["OutOfMemoryError", "NodeDiedError"])
def test_a_task_is_tried_again_after_its_node_fails(ray_address, monkeypatch, name):
    with Workers(1, ray_address) as pool:
        import ray

        get, failures = ray.get, [getattr(ray.exceptions, name)("no luck")] * 4

        def failing_get(reference):
            result = get(reference)
            if failures and result is not None:
                raise failures.pop()
            return result

        monkeypatch.setattr(ray, "get", failing_get)
        with pytest.raises(plyground.PlygroundError, match=f"lost 3 times over: {name}: no luck"):
            list(pool.map(lambda: abs, [-1]))
        assert list(pool.map(lambda: abs, [-1, -2])) == [1, 2]
        assert not failures
