import numpy as np
import pytest

import plyground


def test_the_shipped_connect_four_network_knows_that_the_centre_wins():
    agent = plyground.make_agent("alphazero", "connect_four")
    start = agent.game.initial_state()
    logits, values = agent.network(start.observation()[None], start.action_mask()[None])
    assert (np.argmax(logits), values[0] > 0) == (3, True)


@pytest.mark.slow
@pytest.mark.parametrize("game", ["connect_four", "othello"])
def test_a_shipped_network_beats_level_5(game):
    result = plyground.match(game, "alphazero:simulations=200", "level:n=5", games=100, seed=0)
    assert result.interval[0] > 0.6
