import random

import pytest

import plyground
from plyground.agents.othello.endgame.solver import make_unguided_endgame
from plyground.agents.othello.endgame.stability import stable_discs
from plyground.agents.search.budget import Budget
from plyground.envs.othello.rules import Discs
from tests.positions import naive_minimax, random_state, view

GAME = plyground.make_game("othello")


@pytest.fixture(scope="module")
def perfect():
    return plyground.make_agent("perfect", GAME, seed=0)


def final_discs(state, player):
    own, other = (int(plane) for plane in state.observation(player).sum(axis=(0, 1)))
    return 0 if own == other else 64 - 2 * other if own > other else 2 * own - 64


@pytest.mark.parametrize("empties", [1, 2, 3, 5, 8])
def test_scores_are_plain_minimaxs(perfect, empties):
    for seed in range(40 // empties):
        state = random_state(GAME, 60 - empties, seed)
        assert perfect.analyse(*view(state)).value == naive_minimax(state, 99, final_discs)


def test_the_line_is_played_out_to_its_value(perfect):
    for seed in range(30):
        state = end = random_state(GAME, 47, seed)
        analysis = perfect.analyse(*view(state))
        for action in analysis.line:
            end = end.play(action)
        assert end.is_over
        assert final_discs(end, state.player) == analysis.value


def test_the_network_s_ordering_changes_no_score(perfect):
    unguided = make_unguided_endgame(Budget(), 14)
    for seed in range(40):
        state = random_state(GAME, 46 + seed % 3, seed)
        position = Discs(*state.words[:2].tolist())
        unguided.budget.begin()
        expected = unguided.score(position, GAME.rules.legal(position), float(seed - 20))
        alone = [each == unguided.action for each in range(65)]
        assert perfect.analyse(*view(state)).value == expected
        assert perfect.analyse(state.observation(), alone).value == expected


def test_a_bound_is_the_score_inside_its_window_and_on_the_right_side_outside():
    endgame, rng = make_unguided_endgame(Budget(), 7), random.Random(0)
    endgame.budget.begin()
    for seed in range(70):
        state = random_state(GAME, 53 + seed % 7, seed)
        position, score = Discs(*state.words[:2].tolist()), naive_minimax(state, 99, final_discs)
        for width in (1, 2, 3, 8, 200):
            alpha = int(score) + rng.randint(-width - 2, 2)
            bound = endgame.bound(position, GAME.rules.legal(position), alpha, alpha + width)
            assert bound == score or score < bound <= alpha or alpha + width <= bound < score


def test_a_wipe_out_is_scored_from_both_sides(perfect):
    lost = GAME.parse_position("X" * 40 + "XXXXOXXX" + "-" * 16 + "X")
    assert perfect.analyse(*view(lost)).value == 64
    lost = GAME.parse_position("X" * 40 + "XXXXOXXX" + "-" * 16 + "O")
    assert perfect.analyse(*view(lost)).value == -64


def test_a_game_that_is_lost_by_every_disc_still_gets_a_legal_move(perfect):
    state = GAME.parse_position("XXXXXXXX" * 5 + "XXXXXXXX" + "XXXXXXXX" + "XXXOX--X" + "O")
    found = perfect.analyse(*view(state))
    assert (found.value, found.action) == (naive_minimax(state, 99, final_discs), 61)
    assert found.value == -64


def test_stable_discs_are_never_flipped():
    rng, found = random.Random(0), 0
    for seed in range(60):
        state = random_state(GAME, 44, seed)
        seat, (own, other) = state.player, state.words[:2].tolist()
        stable = stable_discs(own, ~(own | other))
        found += (stable % 2**64).bit_count()
        while not state.is_over:
            state = state.play(rng.choice(state.legal_actions()))
            assert state.words[int(state.player != seat)] & stable == stable
    assert found > 100


def read_ffo(path, count):
    for line in path.read_text().splitlines()[:count]:
        position, *moves = line.strip("; ").split(";")
        scores = dict(move.split(":") for move in moves)
        yield (
            GAME.parse_position(position),
            {GAME.parse_action(k): int(v) for k, v in scores.items()},
        )


@pytest.mark.reference_data
@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("fforum-1-19.obf", 19),
        ("fforum-40-59.obf", 5),
        pytest.param("fforum-40-59.obf", 10, marks=pytest.mark.slow),
    ],
)
def test_ffo_positions(perfect, reference_data, name, count):
    positions = list(read_ffo(reference_data / "othello" / "ffo" / name, count))
    assert len(positions) == count
    for state, scores in positions:
        analysis = perfect.analyse(*view(state))
        assert analysis.value == scores[analysis.action] == max(scores.values())


@pytest.mark.reference_data
def test_a_mask_of_one_move_gives_that_moves_score(perfect, reference_data):
    for state, scores in read_ffo(reference_data / "othello" / "ffo" / "fforum-1-19.obf", 6):
        for action, score in scores.items():
            mask = [each == action for each in range(65)]
            assert perfect.analyse(state.observation(), mask).value == score
