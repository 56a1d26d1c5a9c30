import functools

import numpy as np

import plyground
from tests.positions import view

GAME = plyground.make_game("tic_tac_toe")


def test_every_position_scores_as_in_plain_minimax():
    perfect = plyground.make_agent("perfect", GAME, seed=0)

    @functools.cache
    def checked_score(state):
        if state.is_over:
            return GAME.score(state)
        scores = {action: -checked_score(state.play(action)) for action in state.legal_actions()}
        found = perfect.analyse(*view(state))
        assert found.value == max(scores.values()) == scores[found.action]
        return found.value

    assert checked_score(GAME.initial_state()) == 0
    assert checked_score.cache_info().currsize == 5478


def test_the_seed_breaks_ties_and_the_mask_binds():
    perfect = plyground.make_agent("perfect", GAME)
    boards, masks = np.zeros((200, 3, 3, 2)), np.ones((200, 9))
    assert set(perfect.act_batch(boards, masks, np.arange(200))) == set(range(9))
    found = perfect.analyse(GAME.parse_position("b2").observation(), np.eye(9)[1])
    assert (found.action, found.value, len(found.line)) == (1, -3, 6)
