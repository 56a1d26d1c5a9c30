import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

import plyground
from tests.players import Highest, start_python


def test_scores_reach_tensorboard_when_due(tmp_path):
    with plyground.MatchCallback(
        "tic_tac_toe", {"easy": "random"}, tmp_path, every=100
    ) as callback:
        results = {step: callback(Highest(), step) for step in range(0, 260, 30)}
    assert [step for step, result in results.items() if result] == [0, 120, 210]
    events = EventAccumulator(str(tmp_path)).Reload().Tensors("match/easy/score")
    assert [event.step for event in events] == [0, 120, 210]
    assert make_ndarray(events[0].tensor_proto) == pytest.approx(results[0]["easy"].score)


def test_any_writer_serves_and_returns_are_logged():
    class Writer(dict):
        def add_scalar(self, tag, value, step):
            self[tag] = value

        def flush(self):
            self["flushed"] = True

    writer = Writer()
    result = plyground.MatchCallback("dice", "random", writer, games=9)(Highest(), 0)["random"]
    assert (result.games, writer["flushed"]) == (9, True)
    assert writer["match/random/return"] == result.mean_returns[0]


def test_a_mistyped_opponent_fails_at_once(tmp_path):
    with pytest.raises(plyground.PlygroundError, match="unknown agent"):
        plyground.MatchCallback("dice", "randon", tmp_path)


def test_it_loads_no_torch(tmp_path):
    code = "import sys, plyground; plyground.MatchCallback('dice', 'random', sys.argv[1]).close()"
    assert start_python("-c", f"{code}; sys.exit('torch' in sys.modules)", tmp_path).wait() == 0
