import numpy as np
import pytest

import plyground
from plyground.agents.othello.nn.evaluator import make_network
from plyground.agents.othello.training.positions import (
    FORMAT,
    count_empties,
    join,
    load_positions,
)
from plyground.agents.othello.training.self_play import NO_STARTS, SelfPlaySettings, play_games
from tests.positions import random_state, view

GAME = plyground.make_game("othello")
NETWORK = make_network(GAME)


def state_of(board):
    planes = np.unpackbits(board.view(np.uint8), bitorder="little").reshape(2, 8, 8)
    return GAME.state_from_observation(planes.transpose(1, 2, 0))


def test_without_blending_a_label_is_the_search_or_the_exact_score():
    searcher = plyground.make_agent("alphabeta:depth=2,probcut=100,eval=nn", GAME)
    perfect = plyground.make_agent("perfect", GAME)
    played = play_games(NETWORK, SelfPlaySettings(2, 100.0, 9, 0.2, 0.0), 0, NO_STARTS, range(6))
    assert len(played) > 250
    for board, value, empties in zip(
        played.boards, played.values, count_empties(played.boards), strict=True
    ):
        batch_values = perfect if empties <= 9 else searcher
        assert batch_values.analyse(*view(state_of(board))).value == value


def test_with_full_blending_every_label_is_the_result_for_its_mover():
    for game in range(20):
        played = play_games(
            NETWORK, SelfPlaySettings(1, 1.0, 6, 0.0, 1.0), 0, NO_STARTS, range(game, game + 1)
        )
        # The first position comes before the opening's last random move.
        boards, values = played.boards[1:], played.values[1:]
        for before, after, value, later in zip(
            boards, boards[1:], values, values[1:], strict=False
        ):
            same_mover = after[0] & before[0] == before[0]
            assert value == (later if same_mover else -later)


def test_a_game_depends_on_its_number_alone_and_is_held_out_whole():
    settings = SelfPlaySettings(2, 1.0, 8, 0.1, 0.7)
    together = play_games(NETWORK, settings, 5, NO_STARTS, range(40))
    apart = [
        play_games(NETWORK, settings, 5, NO_STARTS, range(game, game + 1)) for game in range(40)
    ]
    np.testing.assert_equal(vars(join(apart)), vars(together))
    assert [game.held_out.mean() for game in apart] == [game % 32 == 0 for game in range(40)]
    assert len({game.boards.tobytes() for game in apart}) == 40


def test_the_first_games_go_on_from_the_given_starts():
    starts = np.array([random_state(GAME, 20, seed).words[:2] for seed in range(3)])
    settings = SelfPlaySettings(1, 1.0, 4, 0.1, 0.7)
    games = [play_games(NETWORK, settings, 0, starts, range(n, n + 1)) for n in range(4)]
    np.testing.assert_equal([game.boards[0] for game in games[:3]], starts)
    assert count_empties(games[3].boards)[0] > 48


def test_positions_come_back_from_a_file_and_from_a_folder(tmp_path):
    played = play_games(NETWORK, SelfPlaySettings(1, 1.0, 4, 0.1, 0.7), 0, NO_STARTS, range(3))
    with pytest.raises(plyground.PlygroundError, match="holds no"):
        load_positions(tmp_path)
    played[:50].save(tmp_path / "a.safetensors")
    played[50:].save(tmp_path / "b.safetensors")
    np.testing.assert_equal(vars(load_positions(tmp_path)), vars(played))


def test_a_file_takes_under_four_bytes_a_position_and_keeps_any_order(tmp_path):
    played = play_games(NETWORK, SelfPlaySettings(1, 1.0, 4, 0.5, 0.7), 0, NO_STARTS, range(100))
    before, after = played.boards[:-1], played.boards[1:]
    assert (after[:, 0] & before[:, 0] == before[:, 0]).sum() > 10, "no game had a pass"
    path = tmp_path / "positions.safetensors"
    played.save(path)
    assert path.stat().st_size < 4 * len(played)
    shuffled = played.take(np.random.default_rng(0).permutation(len(played)))
    for positions in (played, shuffled, played[::2], played[:0]):
        positions.save(path)
        np.testing.assert_equal(vars(load_positions(path)), vars(positions))


@pytest.mark.parametrize(("move", "cause"), [(27, "illegal"), (255, "illegal"), (128, "'starts'")])
def test_a_damaged_move_is_refused(tmp_path, move, cause):
    path = tmp_path / "positions.safetensors"
    play_games(NETWORK, SelfPlaySettings(1, 1.0, 4, 0.1, 0.7), 0, NO_STARTS, range(1)).save(path)
    tensors, _ = FORMAT.load(path)
    tensors["moves"][9] = move
    FORMAT.save(path, tensors)
    with pytest.raises(plyground.PlygroundError, match=cause):
        load_positions(path)
