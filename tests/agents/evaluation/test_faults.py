import signal
import subprocess

import pytest

import plyground
from plyground.agents.evaluation.results import Forfeits
from tests.players import Faulty, Lowest, assert_ended, start_python, wait_until, without_timings


@pytest.mark.parametrize(
    ("misdeed", "fault", "reason"),
    [
        ("raise", "error", "raised RuntimeError: out of ideas"),
        ("exit", "error", "raised SystemExit: 3"),
        ("nonsense", "illegal", "returned 'a1', which is not an action"),
        ("outside", "illegal", "returned 99, which is not an action"),
    ],
)
def test_a_failure_forfeits_that_game_alone(tmp_path, misdeed, fault, reason):
    path = tmp_path / "games.jsonl"
    result = plyground.match(
        "tic_tac_toe", Lowest(), Faulty(misdeed), games=6, workers=1, record=path
    )
    assert result.forfeits == (Forfeits("Faulty", fault, 3, reason),)
    assert f"FORFEIT: Faulty lost 3 games ({fault}): {reason}" in str(result)
    _, played, forfeited, *_ = without_timings(path)
    assert "forfeit" not in played
    assert forfeited["forfeit"] == {"seat": 0, "fault": fault, "reason": reason}
    assert (forfeited["actions"], forfeited["returns"]) == ([], [-1, 1])


class Stubborn(plyground.Agent):
    def act(self, observation, action_mask):
        return 0


@pytest.mark.parametrize("game", ["tic_tac_toe", "tsp:cities=80"])
def test_an_illegal_move_loses(game):
    result = plyground.match(game, Stubborn(), "random", games=8, workers=1)
    assert (result.losses, result.forfeits[0].fault) == (8, "illegal")
    assert result.return_difference < 0


def test_an_agent_that_dies_is_restarted():
    result = plyground.match("tic_tac_toe", Faulty("die"), "random", games=2, workers=2)
    assert result.forfeits == (Forfeits("Faulty", "died", 1, "its process ended with signal 9"),)


def test_late_and_hung_agents_forfeit_and_leave_no_process(tmp_path):
    log = tmp_path / "processes"
    result = plyground.match(
        "tic_tac_toe", Faulty("hang", str(log)), Faulty("late"), games=2, move_time=0.5
    )
    reason = "took more than 0.5 s for a move"
    assert result.forfeits == tuple(Forfeits(name, "timeout", 1, reason) for name in result.agents)
    assert_ended(log.read_text().split())


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_ending_the_match_ends_its_agents(tmp_path, ending, status):
    log = tmp_path / "processes"
    agent = f"python:class=tests.players.Faulty,fault=hang,log={log}"
    command = start_python(
        *["-m", "plyground", "match", "tic_tac_toe", agent, "random", "--games=2", "--workers=2"],
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        wait_until(lambda: log.exists() and log.read_text())
        command.send_signal(ending)
        assert command.wait(30) == status
    finally:
        command.kill()
    assert_ended(log.read_text().split())
