"""Published counts, and the parts of the board contract that searches rely on."""

import itertools
from collections import Counter

import numpy as np
import pytest

from plyground import PlygroundError, make_game
from plyground.envs.compiled.bits import word
from plyground.envs.compiled.kernel import kernel
from tests.envs.playthroughs import random_game

BOARDS = ["othello", "connect_four", "tic_tac_toe", "isolation", "isolation:width=5,height=3"]
every_board = pytest.mark.parametrize("spec", BOARDS)


@pytest.mark.parametrize(
    ("name", "start", "counts"),
    [
        ("othello", "", "4 12 56 244 1396 8200 55092 390216 3005288 24571284 212258800"),
        ("connect_four", "", "7 49 343 2401 16807 117649 823536 5673234 39394572"),
        ("isolation", "", "49 2352 11280 52672 232416 999456"),
        ("isolation", "d4 a1", "8 14 68 264 996 4152 16440 62256"),
        ("isolation", "d3 f1", "8 24 108 516 1952 8992 34226 120345"),
    ],
)
def test_perft(name, start, counts):
    game = make_game(name)
    state = game.parse_position(start)
    for depth, count in enumerate(counts.split(), start=1):
        assert game.perft(depth, state) == int(count)


@kernel
def _expand(rules, parents, children, keys):
    count = 0
    for row in range(len(parents)):
        position = rules.position(parents[row])
        for action in range(7):
            if (rules.legal(position) >> action) & 1:
                child = rules.play(position, action)
                rules.set_position(children[count], child, 0)
                keys[count] = rules.key(child) if rules.is_possible(child) else 0
                count += 1
    return count


def test_connect_four_positions_are_as_many_as_published_and_all_possible():
    game = make_game("connect_four")
    states = game.initial_state().words[None]
    for expected in (7, 49, 238, 1120, 4263, 16422, 54859, 184275, 558186):
        children = np.empty((7 * len(states), game.state_size), np.int64)
        keys = np.empty(len(children), np.int64)
        count = _expand(game.rules, states, children, keys)
        distinct, firsts = np.unique(keys[:count], return_index=True)
        assert len(distinct) == expected
        assert distinct.all()
        states = children[firsts]


def test_connect_four_can_be_won_with_the_last_stone():
    game = make_game("connect_four")
    state = game.parse_position("211131416572345677654327654322345677654321")
    assert (state.rewards, game.score(state)) == ((-1, 1), -1)


@pytest.mark.parametrize(
    ("name", "moves", "score"),
    [
        ("connect_four", "1212121", -18),
        ("connect_four", "12121232", -18),
        ("connect_four", "121212771", -17),
        ("tic_tac_toe", "a1 a2 b1 b2 c1", -5),
        ("tic_tac_toe", "a1 a2 b1 b2 c3 c2", -4),
        ("tic_tac_toe", "b2 a1 c1 a3 a2 c2 b1 b3 c3", 0),
        ("isolation:width=3,height=3", "b2 a1", -8),
        ("isolation:width=3,height=3", "a1 b2 b3", -7),
        ("othello", "e6f4e3f6g5d6e7f5c5", -64),
    ],
)
def test_a_quicker_win_scores_more(name, moves, score):
    game = make_game(name)
    assert game.score(game.parse_position(moves)) == score
    with pytest.raises(PlygroundError, match="only a finished game"):
        game.score(game.initial_state())


def test_tic_tac_toe_has_the_published_games_and_no_other_positions():
    game = make_game("tic_tac_toe")
    layer, boards, results = Counter([game.initial_state()]), set(), Counter()
    while layer:
        parents, layer = layer, Counter()
        for state, ways in parents.items():
            boards.add(state.observation().tobytes())
            results[state.rewards[0]] += ways * state.is_over
            for action in state.legal_actions():
                layer[state.play(action)] += ways
    assert len(boards) == 5478
    assert results == {1: 131_184, -1: 77_904, 0: 46_080}

    every = np.array(list(itertools.product([(0, 0), (1, 0), (0, 1)], repeat=9)), np.int8)
    rules = game.rules
    accepted = (board for board in every if rules.is_possible(rules.decode(board.ravel())))
    assert {board.tobytes() for board in accepted} == boards


@every_board
def test_observations_and_transcripts_give_the_state_back(spec):
    game = make_game(spec)
    for seed in range(12):
        steps = list(random_game(game, seed))
        for _, state in steps:
            assert game.state_from_observation(state.observation(), state.player) == state
            assert not state.action_mask(1 - state.player).any()
            assert np.array_equal(state.observation(0)[..., 0], state.observation(1)[..., 1])
        moves = game.format_moves(action for action, _ in steps[1:])
        assert game.parse_position(moves) == state


@pytest.mark.parametrize(
    ("spec", "count"), list(zip(BOARDS, [8, 2, 8, 8, 4], strict=True)), ids=BOARDS
)
def test_the_rules_commute_with_each_symmetry(spec, count):
    game = make_game(spec)
    symmetries = game.symmetries
    assert len(np.unique(symmetries, axis=0)) == len(symmetries) == count
    assert np.array_equal(symmetries[0], np.arange(symmetries.shape[1]))

    def image(state, symmetry):
        board = state.observation().reshape(len(symmetry), -1)[np.argsort(symmetry)]
        return game.state_from_observation(board.reshape(game.observation_shape), state.player)

    for seed, symmetry in enumerate(symmetries):
        for (_, before), (action, after) in itertools.pairwise(random_game(game, seed)):
            moved = int(symmetry[action]) if action < len(symmetry) else action
            assert image(before, symmetry).play(moved) == image(after, symmetry)


@every_board
def test_the_moves_that_win_at_once_are_those_that_pay_the_mover(spec):
    game, rng, found = make_game(spec), np.random.default_rng(0), 0
    for seed in range(40):
        for _, state in random_game(game, seed):
            asked = [each for each in state.legal_actions() if each < 64 and rng.random() < 0.8]
            wins = [each for each in asked if state.play(each).rewards[state.player] > 0]
            moves, expected = (word(sum(1 << each for each in some)) for some in (asked, wins))
            assert game.rules.wins_among(game.rules.position(state.words), moves) == expected
            found += len(wins)
    assert found


@every_board
def test_order_hints_fit_in_a_byte(spec):
    game = make_game(spec)
    for seed in range(5):
        for _, state in random_game(game, seed):
            position = game.rules.position(state.words)
            actions = [action for action in state.legal_actions() if action < 64]
            assert all(0 <= game.rules.order_hint(position, action) < 256 for action in actions)


@pytest.mark.parametrize(
    ("name", "moves", "best"),
    [
        ("connect_four", "", "4"),
        ("connect_four", "12121", "1"),
        ("connect_four", "171717", "1"),
        ("tic_tac_toe", "", "b2"),
        ("tic_tac_toe", "a1 c3 c1", "b1"),
        ("tic_tac_toe", "a1 a3 c1 b3", "b1"),
    ],
)
def test_order_hints_put_wins_then_blocks_then_the_centre_first(name, moves, best):
    game = make_game(name)
    state = game.parse_position(moves)
    position = game.rules.position(state.words)
    first = max(state.legal_actions(), key=lambda action: game.rules.order_hint(position, action))
    assert game.format_action(first) == best


@pytest.mark.parametrize(
    ("name", "planes"),
    [
        pytest.param("othello", ["d4 e5", "e4 d5 d4"], id="two discs on a square"),
        pytest.param("connect_four", ["", "a1"], id="floating"),
        pytest.param("connect_four", ["a6", "a6 b6"], id="two stones in a cell"),
        pytest.param("connect_four", ["", "a6 b6"], id="two moves in a row"),
        pytest.param("connect_four", ["a6", ""], id="the mover is ahead"),
        pytest.param("connect_four", ["a6 a5 a4 a3", "b6 c6 d6 b5"], id="the mover has won"),
        pytest.param("connect_four", ["a5 b5 c5 d5", "a6 b6 c6 d6 f6"], id="both have won"),
        pytest.param("connect_four", ["a2 c6 e6 g6", "a6 a5 a4 a3 b6"], id="played on after a win"),
        pytest.param("connect_four", ["a5", "a6"], id="the last stone is underneath"),
        pytest.param("tic_tac_toe", ["a1", "a1"], id="two marks on a square"),
        pytest.param("isolation", ["a1 b1", "c1", "a1 b1 c1"], id="two pieces"),
        pytest.param("isolation", ["", "a1 b1", "a1"], id="two of the other's pieces"),
        pytest.param("isolation", ["a1", "a1", "a1 b1"], id="two pieces on a square"),
        pytest.param("isolation", ["a1", "b1", "a1"], id="standing on a blank"),
        pytest.param("isolation", ["a1", "", "a1"], id="placed out of turn"),
        pytest.param("isolation", ["", "", "a1"], id="blocked by nobody"),
    ],
)
def test_impossible_boards_are_refused(name, planes):
    game = make_game(name)
    board = np.zeros(game.observation_shape, np.int8)
    for plane, squares in enumerate(planes):
        for file, rank in squares.split():
            board[int(rank) - 1, "abcdefgh".index(file), plane] = 1
    assert not game.rules.is_possible(game.rules.decode(board.ravel()))
    with pytest.raises(PlygroundError, match="cannot arise"):
        game.state_from_observation(board)


@every_board
def test_any_bytes_give_a_game_that_stays_on_the_board_and_ends(spec):
    game, rng = make_game(spec), np.random.default_rng(0)
    rules = game.rules
    for density in np.linspace(0, 1, 60):
        noise = rng.integers(-128, 128, np.prod(game.observation_shape), np.int8)
        position = rules.decode(noise * (rng.random(noise.shape) < density**3))
        for _ in range(65):
            if legal := rules.legal(position) % 2**64:
                assert legal.bit_length() <= game.action_count
                position = rules.play(position, legal.bit_length() - 1)
        assert rules.legal(position) == 0


def test_othello_reads_a_diagram():
    game = make_game("othello")
    state = game.parse_position("f5")
    squares = "".join(line[2:] for line in str(state).splitlines()[1:9])
    assert game.parse_position(f"{squares} O") == state
