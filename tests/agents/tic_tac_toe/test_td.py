import functools

import numpy as np
import pytest

import plyground
from plyground.agents.tic_tac_toe import td
from plyground.agents.tic_tac_toe.tree import whole_tree
from tests.positions import view

GAME = plyground.make_game("tic_tac_toe")


def results(agent, seat, combine):
    """The agent's result, with `combine` over every move of the other seat."""

    @functools.cache
    def result(state):
        if state.is_over:
            return state.rewards[seat]
        if state.player == seat:
            return result(state.play(agent.act(*view(state))))
        return combine([result(state.play(action)) for action in state.legal_actions()])

    return result(GAME.initial_state())


def test_the_shipped_table_loses_no_line_and_wins_what_it_then_can():
    agent = plyground.make_agent("td", GAME)
    assert [results(agent, seat, min) for seat in (0, 1)] == [0, 0]
    against_random = [results(agent, seat, np.mean) for seat in (0, 1)]
    assert against_random == pytest.approx([191 / 192, 866 / 945])


def test_the_tree_gives_the_published_counts():
    tree = whole_tree()
    assert len(tree.states) == 5478
    over, returns, every = ~tree.masks.any(axis=1), -tree.gains, tree.masks.astype(float)
    games = [tree.expect(over & (returns == end), every, every)[0] for end in (1, -1, 0)]
    assert games == [131184, 77904, 46080]


def test_a_temperature_draws_from_the_softmax(tmp_path):
    values = np.zeros(3**9, np.float32)
    values[2 * 3**4] = np.log(8)
    td.FORMAT.save(tmp_path / "model.safetensors", {"values": values})
    boards, masks = np.zeros((4000, 3, 3, 2)), np.ones((4000, 9))
    greedy = plyground.make_agent(f"td:path={tmp_path}", GAME)
    assert greedy.act(boards[0], masks[0]) == 4
    assert greedy.act(boards[0], np.arange(9) > 4) == 5
    warm = plyground.make_agent(f"td:path={tmp_path},temperature=1", GAME, seed=0)
    assert (warm.act_batch(boards, masks) == 4).mean() == pytest.approx(0.5, abs=0.03)


def test_bad_input(tmp_path):
    td.FORMAT.save(tmp_path / "short", {"values": np.zeros(9, np.float32)})
    (tmp_path / "text").write_text("not a table at all")
    for spec, cause in [
        (f"td:path={tmp_path}/short", "has shape"),
        (f"td:path={tmp_path}/text", "not a safetensors file"),
        (f"td:path={tmp_path}", "does not exist"),
        ("td:temperature=-1", "temperature must be"),
    ]:
        with pytest.raises(plyground.PlygroundError, match=cause):
            plyground.make_agent(spec, GAME)
    with pytest.raises(plyground.PlygroundError, match="does not suit connect_four"):
        plyground.make_agent("td", "connect_four")
    agent = plyground.make_agent("td", GAME)
    for board, mask, cause in [
        (GAME.parse_position("a1 b1 a2 b2 a3").observation(), np.ones(9), "the game is over"),
        (np.ones((3, 3, 2)), np.ones(9), "impossible"),
        (GAME.parse_position("a1").observation(), np.eye(9)[0], "no legal action"),
    ]:
        with pytest.raises(plyground.PlygroundError, match=cause):
            agent.act(board, mask)


def test_a_temperature_that_overflows_still_gives_an_allowed_move():
    agent = plyground.make_agent("td:temperature=1.7e308", GAME, seed=0)
    masks = np.tile(np.arange(9) == 5, (500, 1))
    assert set(agent.act_batch(np.zeros((500, 3, 3, 2)), masks)) == {5}
