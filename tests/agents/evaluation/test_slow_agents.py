"""Rating and grading an agent whose replies are costly, and not always moves."""

import json
import shutil

import numpy as np
import pytest

import plyground
from plyground import PlygroundError
from plyground.agents.evaluation.records import load_game, read_record
from tests.players import ROOT, without_timings

GRADES = [
    ("connect_four", {"samples": 12}),
    ("connect_four", {"samples": 12, "measure": "move_loss"}),
    ("tic_tac_toe", {}),
    pytest.param("dice", {}, marks=pytest.mark.slow),
    ("tsp:cities=5", {"samples": 3}),
]


class Model(plyground.Agent):
    """Its reply depends on the position alone. Ctrl-C comes after `patience` of them."""

    fingerprint = "one prompt"

    def __init__(self, patience=-1):
        self.patience, self.calls = patience, 0

    def act(self, observation, action_mask):
        if self.calls == self.patience:
            raise KeyboardInterrupt
        self.calls += 1
        match int(observation.ravel() @ np.arange(observation.size)) % 5:
            case 0:
                raise TimeoutError("busy")
            case 1:
                return "the middle"
        return action_mask.argmax()


class StatelessModel(Model):
    stateless = True


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize(("game", "options"), GRADES)
def test_a_stopped_grade_asks_only_for_the_replies_that_it_lacks(tmp_path, game, options):
    whole, cut = tmp_path / "whole", tmp_path / "cut"
    agent = Model() if game.startswith(("dice", "tsp")) else StatelessModel()
    expected = plyground.grade(game, agent, record=whole, **options)
    calls, agent.calls, agent.patience = agent.calls, 0, 7
    with pytest.raises(KeyboardInterrupt):
        plyground.grade(game, agent, record=cut, **options)
    agent.patience = -1
    assert plyground.grade(game, agent, record=cut, resume=True, **options) == expected
    assert (agent.calls, cut.read_bytes()) == (calls, whole.read_bytes())

    bad = [line for line in lines_of(whole)[1:] if "bad" in line]
    assert 0 < len(bad) == expected.bad_replies < calls
    assert f"{len(bad):,} of {calls:,} replies were bad" in str(expected)
    for line in bad:
        assert line["values"][line["action"]] == np.nanmin(np.array(line["values"], float))


def test_a_grades_record_is_a_set_of_solved_puzzles(tmp_path):
    class Illegal(plyground.Agent):
        stateless = True

        def act_batch(self, observations, action_masks, seeds=None):
            return np.full(len(observations), 7)

    game = plyground.make_game("connect_four")
    result = plyground.grade(game, Illegal(), samples=6, record=tmp_path / "puzzles")
    assert (result.value, result.bad_replies) == (1, 6)
    solver = plyground.make_agent("perfect", game)
    for line in lines_of(tmp_path / "puzzles")[1:]:
        state, values = game.parse_position(line["position"]), np.array(line["values"], float)
        assert state.observation().tolist() == line["observation"]
        assert np.flatnonzero(np.isfinite(values)).tolist() == state.legal_actions()
        assert np.nanmax(values) == solver.analyse(state.observation(), state.action_mask()).value


def test_a_stored_grade_resumes_and_only_as_what_it_is(tmp_path):
    path = shutil.copy(ROOT / "tests" / "formats" / "grades-v1.jsonl", tmp_path)
    options = {"samples": 4, "record": path, "resume": True}
    assert plyground.grade("connect_four", "random", **options) == plyground.grade(
        "connect_four", "random", samples=4
    )
    with pytest.raises(PlygroundError, match="seed = 0, not 1"):
        plyground.grade("connect_four", "random", seed=1, **options)
    with pytest.raises(PlygroundError, match="not a game record"):
        plyground.match("connect_four", "random", "random", record=path, resume=True)


@pytest.mark.parametrize("count", [1, 2])
def test_a_stopped_rating_plays_only_the_games_that_it_lacks(tmp_path, count):
    whole, cut, agent = tmp_path / "whole", tmp_path / "cut", Model()

    def rate(path, **options):
        agents = agent if count == 1 else [agent, "random"]
        return plyground.rate("tic_tac_toe", agents, games=20, workers=1, record=path, **options)

    expected, calls = rate(whole), agent.calls
    for agent.patience in (5, calls // 2, calls - 5):
        agent.calls = 0
        cut.unlink(missing_ok=True)
        with pytest.raises(KeyboardInterrupt):
            rate(cut)
        agent.calls, agent.patience = 0, -1
        assert rate(cut, resume=True).interval == expected.interval
        assert without_timings(cut) == without_timings(whole)
    assert agent.calls < calls / 2
    agent.calls = 0
    assert (rate(whole, resume=True).interval, agent.calls) == (expected.interval, 0)
    assert load_game(whole, len(list(read_record(whole))) - 1).is_finished
    agent.fingerprint = "another prompt"
    with pytest.raises(PlygroundError, match="have changed"):
        rate(whole, resume=True)
