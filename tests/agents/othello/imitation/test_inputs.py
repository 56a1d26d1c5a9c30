"""The model's inputs, against slow and plain ways of finding the same."""

import numpy as np
import pytest

from plyground.agents.othello.archive.games import games_from_moves
from plyground.agents.othello.imitation.examples import Examples, count_moves, list_candidates
from plyground.agents.othello.imitation.lookahead import SOLVED_EMPTIES
from plyground.agents.othello.imitation.move_inputs import choices, move_row_count, odd_regions
from plyground.agents.othello.imitation.predictor import load_predictor
from plyground.envs.othello.bitboards import position_keys
from tests.agents.othello.archive.samples import GAME, PASS, bitboards, sample_games, samples
from tests.positions import naive_minimax

STATES = [
    state
    for sample in samples()[:3]
    for state, action in zip(sample.states, sample.actions, strict=False)
    if action != PASS
]
BOARDS = np.array([bitboards(state) for state in STATES])
CORNERS = {0, 7, 56, 63}


def squares(bits):
    return {square for square in range(64) if bits >> square & 1}


def beside(square):
    row, column = divmod(square, 8)
    return {each for each in range(64) if max(abs(each // 8 - row), abs(each % 8 - column)) == 1}


def images(boards):
    cells = np.unpackbits(boards.view(np.uint8), bitorder="little").reshape(-1, 2, 64)
    for symmetry in GAME.symmetries:
        turned = np.ascontiguousarray(cells[..., np.argsort(symmetry)])
        yield symmetry, np.packbits(turned, axis=2, bitorder="little").view(np.int64)[..., 0]


def test_symmetries_share_a_key_and_other_positions_do_not():
    keys = position_keys(BOARDS)
    assert all((position_keys(turned) == keys).all() for _, turned in images(BOARDS))
    least = map(min, zip(*(map(tuple, turned) for _, turned in images(BOARDS)), strict=True))
    assert len(set(keys)) == len(set(least)) > 150


def test_symmetries_of_a_move_pick_the_same_rows_of_the_table():
    reader = load_predictor().reader

    def rows_by_move(boards, symmetry):
        listed = list_candidates(reader, boards)
        moves = zip(listed.parents, np.argsort(symmetry)[listed.squares], strict=True)
        # The first two inputs come from sums of floats, whose order differs.
        return dict(zip(moves, listed.move_rows[:, 2:].tolist(), strict=True))

    first, *others = (rows_by_move(turned, symmetry) for symmetry, turned in images(BOARDS))
    assert all(other == first for other in others)
    rows = list_candidates(reader, BOARDS).move_rows
    assert 0 <= rows.min() <= rows.max() < move_row_count()
    assert all(len(set(row)) == len(row) for row in rows.tolist())


def test_quiet_and_safe_moves():
    for state, (own, other) in zip(STATES, BOARDS.tolist(), strict=True):
        found, open_corners = choices(own, other), squares(choices(other, own).legal) & CORNERS
        quiet, replies_to_safe = set(), {}
        for action in state.legal_actions():
            after = state.play(action)
            theirs, mine = bitboards(after)
            empty, replies = squares(~(theirs | mine)), set(after.legal_actions()) - {PASS}
            if not any(beside(disc) & empty for disc in squares(mine & other)):
                quiet.add(action)
            if replies & CORNERS <= open_corners:
                replies_to_safe[action] = len(replies)
        assert (squares(found.quiet), squares(found.safe)) == (quiet, set(replies_to_safe))
        assert found.fewest_replies == min(replies_to_safe.values(), default=64)


def test_odd_regions_by_who_can_enter_them():
    def bits(names):
        return sum(1 << GAME.parse_action(name) for name in names.split())

    empty = bits("a1 b2 c1  h1  a2  h4 h5  a7  e8")
    assert odd_regions(empty ^ bits("a2"), bits("a1 h1 h4 e8"), bits("c1 a7")) == (1, 2, 1)
    assert odd_regions(empty, bits("a1"), 0) == (0, 0, 0)


@pytest.mark.parametrize("empties", [1, 2, 3, 6, SOLVED_EMPTIES + 1, 30])
def test_the_lookahead_is_minimax(empties):
    lookahead = load_predictor().reader.lookahead

    def value_for(state, player):
        if empties <= SOLVED_EMPTIES:
            value = GAME.score(state)
        else:
            value = lookahead.value.advantage(*bitboards(state))
        return value if state.player == player else -value

    chosen = [state for state in STATES if state.observation().sum() == 64 - empties]
    assert chosen
    for state in chosen:
        lookahead.evaluate_moves(*bitboards(state))
        for action in state.legal_actions():
            depth = 99 if empties <= SOLVED_EMPTIES else 1
            assert lookahead.values[action] == -naive_minimax(state.play(action), depth, value_for)


def test_an_epoch_shows_a_repeated_position_about_the_root_of_its_count_times():
    games = sample_games()
    examples = Examples(games_from_moves(games.moves[[0] * 16 + [1]]), first_ply=10)
    shown = next(examples.batches(examples.epoch_size, seed=0, first=0))
    assert (count_moves(shown.boards) > 1).all()
    for game, expected in enumerate((4, 1)):
        keys = position_keys(games[game : game + 1].turns().boards[10:])
        times = (keys[:, None] == position_keys(shown.boards)).sum(axis=1)
        assert times[times > 0].mean() == pytest.approx(expected, rel=0.2)


def test_batches_can_be_taken_up_anywhere():
    examples = Examples(sample_games())
    series = examples.batches(500, seed=1, first=0)
    for first in range(5):
        assert np.array_equal(next(series).boards, next(examples.batches(500, 1, first)).boards)
