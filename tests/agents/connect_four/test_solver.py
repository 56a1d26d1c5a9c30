import copy
import functools
import pickle

import numpy as np
import pytest

import plyground
from tests.positions import random_state, view

GAME = plyground.make_game("connect_four")
LINES = [
    [(column + step * across, row + step * up) for step in range(4)]
    for across, up in ((0, 1), (1, 0), (1, 1), (1, -1))
    for column in range(7 - 3 * across)
    for row in range(6)
    if 0 <= row + 3 * up < 6
]
LINES_THROUGH = {cell: [line for line in LINES if cell in line] for cell in sum(LINES, [])}  # noqa: RUF017


@pytest.fixture(scope="module")
def perfect():
    return plyground.make_agent("perfect", GAME, seed=0)


def columns_of(state):
    """Each column from the bottom, as text: 0 for the first player's stone, 1 for the second's."""
    board = state.observation(0)[::-1]
    return tuple("".join(str(cell[1]) for cell in board[:, c] if cell.any()) for c in range(7))


@functools.cache
def naive_scores(columns):
    """Each move's score by plain minimax, which shares nothing with the solver or the rules."""
    stones = sum(map(len, columns))
    mark, scores = str(stones % 2), {}
    for column, held in enumerate(columns):
        if len(held) == 6:
            continue
        after = (*columns[:column], held + mark, *columns[column + 1 :])
        lines = LINES_THROUGH[column, len(held)]
        if any(all(after[c][r : r + 1] == mark for c, r in line) for line in lines):
            scores[column] = 22 - (stones // 2 + 1)
        else:
            scores[column] = -max(naive_scores(after).values(), default=0)
    return scores


def test_every_move_scores_as_in_plain_minimax(perfect):
    for seed in range(120):
        state = random_state(GAME, 29 + seed % 6, seed)
        scores = naive_scores(columns_of(state))
        best = perfect.analyse(*view(state))
        assert best.value == max(scores.values()) == scores[best.action]
        for action, score in scores.items():
            forced = perfect.analyse(state.observation(), np.eye(7)[action])
            assert (forced.action, forced.value) == (action, score)


def test_the_line_ends_the_game_with_the_score(perfect):
    for seed in range(40):
        state = start = random_state(GAME, 14 + seed % 12, seed)
        found = perfect.analyse(*view(state))
        for action in found.line:
            state = state.play(action)
        assert GAME.score(state) * (1 if state.player == start.player else -1) == found.value


def test_the_last_cell_can_win(perfect):
    state = GAME.parse_position("21113141657234567765432765432234567765432")
    assert perfect.analyse(*view(state)).value == 1


def test_a_symmetric_position_respects_the_mask(perfect):
    state = GAME.parse_position("44444411771177")
    values = [perfect.analyse(state.observation(), np.eye(7)[c]).value for c in (0, 1, 5, 6)]
    assert values == values[::-1]
    assert perfect.analyse(state.observation(), [0, 0, 0, 0, 0, 1, 1]).value == max(values)


def test_a_result_does_not_depend_on_earlier_solves(perfect):
    first, other = (view(random_state(GAME, 16, seed)) for seed in (3, 4))
    expected = perfect.analyse(*first)
    perfect.analyse(*other)
    for twin in (perfect, copy.deepcopy(perfect), pickle.loads(pickle.dumps(perfect))):
        assert twin.analyse(*first) == expected
    perfect.policy.solver.table.age = 2**14 - 2
    assert [perfect.analyse(*first) for _ in range(3)] == [expected] * 3


def test_finished_and_impossible_positions_are_refused(perfect):
    with pytest.raises(plyground.PlygroundError, match="the game is over"):
        perfect.act(GAME.parse_position("1212121").observation(), np.ones(7))
    floating = np.zeros((6, 7, 2))
    floating[0, 0, 1] = 1
    with pytest.raises(plyground.PlygroundError, match="impossible"):
        perfect.act(floating, np.ones(7))


def test_exact_solves_in_a_search_and_yields_to_its_budget(perfect):
    late = view(GAME.parse_position("274552224131661"))
    found = plyground.make_agent("alphabeta:depth=1,eval=none,exact=30", GAME).analyse(*late)
    assert (found.value, found.depth) == (perfect.analyse(*late).value, 27)
    hurried = plyground.make_agent("alphabeta:nodes=2000,eval=none,exact=42", GAME)
    found = hurried.analyse(*view(GAME.initial_state()))
    assert found.nodes == 2000
    assert found.depth < 42


@pytest.mark.reference_data
@pytest.mark.parametrize(
    ("name", "count"),
    [
        *((name, 500) for name in ("L3_R1", "L2_R1", "L2_R2", "L1_R1")),
        ("L1_R2", 30),
        pytest.param("L1_R2", 500, marks=pytest.mark.slow),
        pytest.param("L1_R3", 20, marks=pytest.mark.slow),
    ],
)
def test_pons_scores(perfect, reference_data, name, count):
    lines = (reference_data / "connect4" / f"Test_{name}").read_text().splitlines()[:count]
    assert len(lines) == count
    for moves, score in map(str.split, lines):
        assert perfect.analyse(*view(GAME.parse_position(moves))).value == int(score), moves


@pytest.mark.slow
def test_the_first_player_wins_in_the_centre_with_the_last_stone(perfect):
    found = perfect.analyse(*view(GAME.initial_state()))
    assert (found.action, found.value, len(found.line)) == (3, 1, 41)
