"""`greedy` and `partition` beside the plainest possible implementation."""

import functools
import itertools

import numpy as np
import pytest

from plyground import PlygroundError, make_agent
from tests.agents.coin_arena.arenas import (
    ALL,
    ARENAS,
    DOWN,
    STAY,
    STEPS,
    cells,
    distances,
    manhattan,
    observations,
    on_map,
    totals,
)

SPECS = ["greedy", *(f"partition:version={version}" for version in range(1, 6))]


def keeps(version, cell, own, other, shape):
    if version < 2:
        return version == 0 or manhattan(cell, own) <= manhattan(cell, other)
    if version == 2:
        axes = zip(cell, own, other, [(side - 1) // 2 for side in shape], strict=True)
        return all(x >= min(me, mid) if it < mid else x <= max(me, mid) for x, me, it, mid in axes)
    count = 2 if version == 3 else 3
    edges = [[part * (side - 1) // count for part in range(count + 1)] for side in shape]
    return not any(
        all(top <= row <= bottom and left <= column <= right for row, column in (cell, other))
        for (top, bottom), (left, right) in itertools.product(*map(itertools.pairwise, edges))
    )


def naive_choice(version, board):
    """The action and the target; the action is None where it is random."""
    (own,), (other,), shape = cells(board[..., 0]), cells(board[..., 1]), board.shape[:2]
    if version and own == other:
        return None, None
    coins = [cell for cell in cells(board[..., 3]) if keeps(version, cell, own, other, shape)]
    if not coins:
        return STAY, None
    far = distances(board, own).get if version == 5 else functools.partial(manhattan, own)
    target = min(coins, key=lambda cell: (far(cell), -board[*cell, 3]))
    left = distances(board, target)
    after = [left.get((own[0] + down, own[1] + right), np.inf) for down, right in STEPS]
    return int(np.argmin(after)), target


@pytest.mark.parametrize("game", ARENAS)
@pytest.mark.parametrize("version", range(6))
def test_choices_agree_with_a_naive_agent(game, version):
    agent, boards = make_agent(SPECS[version], game, seed=0), observations(game)[::2]
    for board, action in zip(boards, agent.act_batch(boards, [ALL] * len(boards)), strict=True):
        expected, target = naive_choice(version, board)
        assert expected in (None, action)
        assert agent.intent(board).target == target


@pytest.mark.parametrize(
    ("version", "other", "rows", "columns"),
    [(3, (2, 8), (0, 5), (5, 10)), (3, (5, 4), (0, 10), (0, 5)), (4, (3, 7), (0, 6), (6, 10))],
)
def test_the_bands_of_the_default_arena(version, other, rows, columns):
    marks = np.full((11, 11), ".")
    marks[0, 0], marks[other] = "A", "B"
    agent, board = on_map(SPECS[version], "/".join(map("".join, marks)))
    left_out = np.zeros((11, 11), bool)
    left_out[rows[0] : rows[1] + 1, columns[0] : columns[1] + 1] = True
    assert np.array_equal(agent.intent(board).region, ~left_out)


def test_on_a_shared_cell_partition_takes_any_action():
    agent, board = on_map("partition", "@1./.../...")
    counts = np.bincount(agent.act_batch([board] * 1000, [ALL] * 1000, seeds=range(1000)))
    assert len(counts) == 5
    assert counts.min() > 150


@pytest.mark.parametrize("spec", ["greedy", "partition:version=1", "partition"])
def test_a_coin_that_is_walled_off_is_passed_over(spec):
    agent, board = on_map(spec, "A#9#..../.##...../......../1......B")
    assert (agent.act(board, ALL), agent.intent(board).target) == (DOWN, (3, 0))


def test_the_mask_is_obeyed():
    agent, board = on_map("greedy", "A../1../..B")
    actions = agent.act_batch([board] * 50, [[1, 0, 0, 0, 1]] * 50)
    assert set(actions.tolist()) == {0, 4}


@pytest.mark.parametrize(
    ("entries", "value", "cause"),
    [
        (np.s_[..., 0], 0, "impossible"),
        (np.s_[..., 1], 1, "impossible"),
        (np.s_[..., 2], 1, "impossible"),
        (np.s_[...], np.nan, "impossible"),
        (np.s_[..., 4], 0, "the game is over"),
    ],
)
def test_a_bad_observation_is_refused(entries, value, cause):
    agent, board = on_map("greedy", "A../1../..B")
    board[entries] = value
    with pytest.raises(PlygroundError, match=cause):
        agent.act(board, ALL)


def test_there_are_five_versions():
    with pytest.raises(PlygroundError, match="version must be a whole number from 1 to 5"):
        make_agent("partition:version=6", "coin_arena")


# From an independent simulation of these rules over 300 seeds: its coins, greedy's, collisions.
REFERENCE = {
    "greedy": (105, 105, 98),
    "partition:version=1": (189, 203, 1.5),
    "partition:version=2": (167, 216, 0.5),
    "partition:version=3": (180, 216, 0.3),
    "partition:version=4": (189, 208, 0.4),
    "partition:version=5": (188, 209, 0.4),
}


@pytest.mark.parametrize("spec", REFERENCE)
def test_totals_against_greedy_are_the_reference_ones(spec):
    *coins, collisions = totals(spec, "greedy", games=500)
    assert coins == pytest.approx(REFERENCE[spec][:2], rel=0.05)
    assert collisions == pytest.approx(REFERENCE[spec][2], rel=0.05, abs=0.2)


def test_the_references_random_walker_is_one_that_never_stays():
    *coins, _ = totals("random", "greedy", games=1000, mask=[0, 1, 1, 1, 1])
    assert coins == pytest.approx((26, 212), rel=0.05)
    assert totals("random", "greedy", games=1000)[0] < 0.9 * 26
