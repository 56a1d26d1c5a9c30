"""Losses, against plain minimax."""

import functools
import random

import pytest

import plyground
from examples.kalah import Kalah
from plyground.agents.analysis import AgentPool, SearchAnalyser
from plyground.agents.dice.value_iteration import value_iteration
from plyground.agents.review.moves import review_last
from plyground.envs.playthrough import Playthrough
from plyground.support.threads import Stop, Stopped
from tests.random_games import RandomGame, action_values

CLUB_GAME = (
    "f5d6c3d3c4f4c5b5b4b3e2c6b6e6c2f3e3a6f7f6d7c7g3c8g4f8e7d2c1e1"
    "a5a4g6h6g5f1d1b1b8a8b7a7b2h4h5a1h3h2g8h8h7g2f2g1d8e8g7h1a3a2"
)


def random_game(game, seed):
    rng, played = random.Random(seed), Playthrough(plyground.make_game(game), seed)
    while not played.state.is_over:
        played.play(rng.choice(played.state.legal_actions()))
    return played


def rewards(state):
    return state.rewards[0]


def discs(state):
    black, white = state.observation(0).sum(axis=(0, 1)).tolist()
    empty = state.game.size**2 - black - white
    return black - white + empty * ((black > white) - (black < white))


def move_values(state, result):
    sign = 1 - 2 * state.player
    return {each: sign * first_seats(state.play(each), result) for each in state.legal_actions()}


@functools.cache
def _unfinished(state, result):
    return (1 - 2 * state.player) * max(move_values(state, result).values())


def first_seats(state, result):
    return result(state) if state.is_over else _unfinished(state, result)


@pytest.mark.parametrize(
    ("game", "result", "last"),
    [
        ("tic_tac_toe", rewards, 9),
        ("othello", discs, 7),
        pytest.param(Kalah(seeds=1), rewards, 6, marks=pytest.mark.slow),
        pytest.param("othello:size=4", discs, 10, marks=pytest.mark.slow),
        pytest.param("isolation:width=4,height=4", rewards, 7, marks=pytest.mark.slow),
        pytest.param("connect_four:rows=3,columns=4,connect=3", rewards, 9, marks=pytest.mark.slow),
        pytest.param("tic_tac_toe:rows=2,columns=4", rewards, 8, marks=pytest.mark.slow),
    ],
    ids=lambda each: getattr(each, "__name__", str(each)),
)
def test_exact_losses_are_plain_minimaxs(game, result, last):
    pool, losses = AgentPool(), []
    for seed in range(6):
        played = random_game(game, seed)
        for _ in range(min(last, len(played.moves))):
            for move in review_last(played, pool):
                values = move_values(played.state, result)
                assert move.exact
                assert move.best_value == values[move.best] == max(values.values())
                assert move.value == values[move.action]
                assert move.loss == move.best_value - move.value
                losses.append(move.loss)
    assert any(losses)


def test_connect_four_loses_by_results_and_names_the_quickest_win():
    played, pool = Playthrough(game := plyground.make_game("connect_four"), 0), AgentPool()
    for action in game.parse_moves("41516121"):
        played.play(action)
    [won], [ignored] = review_last(played, pool), review_last(played, pool)
    assert (won.loss, won.value, won.best, won.exact) == (0, 1, won.action, True)
    assert (ignored.loss, ignored.exact) == (2, True)
    assert ignored.best in (2, 6)


@pytest.mark.slow
def test_the_move_before_a_proven_win_is_blamed():
    moves = plyground.review("connect_four", "451444").moves
    assert (moves[4].best_value, moves[4].exact) == (1, True)
    assert (moves[3].value, moves[3].exact) == (-1, False)
    assert moves[3].loss > 0.5
    assert moves[3].best != moves[3].action


@pytest.mark.parametrize(
    ("game", "result"),
    [
        ("tic_tac_toe", rewards),
        pytest.param("othello:size=4", discs, marks=pytest.mark.slow),
    ],
    ids=lambda each: getattr(each, "__name__", str(each)),
)
def test_proofs_hold_and_no_estimate_contradicts_the_next_one(game, result, monkeypatch):
    # Without the solver, a short search proves only some of the moves.
    monkeypatch.setattr(SearchAnalyser, "_solve", lambda *_: None)
    monkeypatch.setattr(SearchAnalyser, "_review_spec", lambda _: "alphabeta:depth=2,exact=0")
    kinds = set()
    for seed in range(12):
        played = random_game(game, seed)
        moves = plyground.review(played.game, played.moves).moves
        for move, following in zip(moves, [*moves[1:], None], strict=True):
            state = played.states[move.step]
            values = move_values(state, result)
            assert move.before.low <= first_seats(state, result) <= move.before.high
            assert move.after.low <= first_seats(state.play(move.action), result) <= move.after.high
            assert move.loss == 0 or (move.loss > 0 and move.best != move.action)
            assert not move.exact or move.loss == max(values.values()) - values[move.action]
            if following:
                assert following.before.low <= move.height(played.game) <= following.before.high
            kinds.add((move.after.exact, move.exact))
    assert {(True, False), (True, True)} <= kinds


@pytest.mark.parametrize("seed", range(16))
def test_rewards_on_the_way_and_extra_turns(seed):
    played = random_game(RandomGame(seed=seed, declares=seed > 7), seed)
    looked, earned = plyground.review(played.game, played.moves), [0, 0]
    assert len(looked.moves) == len(played.moves)
    for move, state in zip(looked.moves, played.states, strict=False):
        values = action_values(state)
        earned = [sum(pair) for pair in zip(earned, state.rewards, strict=True)]
        assert (move.player, move.exact) == (state.player, True)
        assert move.value == earned[move.player] + values[move.action]
        assert move.loss == values[move.best] - values[move.action]
        assert values[move.best] == max(values.values())


@pytest.mark.parametrize("options", [{"chance": True}, {"general_sum": True}], ids=str)
def test_no_estimate_is_negative_or_called_exact(options):
    for seed in range(2, 14, 4):
        played = random_game(RandomGame(seed=seed, **options), seed)
        looked = plyground.review(played.game, played.moves, seed=seed, effort=0.5)
        assert str(looked)
        for move, state in zip(looked.moves, played.states, strict=False):
            values = action_values(state)
            assert move.loss >= 0
            assert move.loss == 0 or move.best != move.action
            if move.exact:
                assert move.loss == max(values.values()) - values[move.action]


def test_a_loss_beside_a_fortune_still_names_the_better_move():
    class Fortune(plyground.PythonGame):
        name, players, zero_sum, perfect_information = "fortune", 2, True, True
        action_count, observation_shape = 2, (1,)
        start = staticmethod(lambda rng: 0)
        player = staticmethod(lambda state: 0)
        legal_actions = staticmethod(lambda state: [] if state else [0, 1])
        observe = staticmethod(lambda state, player: [state])

        def play(self, state, action, rng):
            return 1, [10**6 + action, -(10**6) - action]

    [move] = plyground.review(Fortune(), [0]).moves
    assert (move.best, move.loss, move.exact) == (1, 1, True)


def test_dice_loses_expected_points():
    played = random_game("dice", 3)
    model = played.game.transition_model()
    table = value_iteration(model).action_values
    looked = plyground.review("dice", played.moves, seed=3)
    for move, state in zip(looked.moves, played.states[:-1], strict=True):
        values = table[model.index(state.observation())]
        assert move.exact
        assert move.loss == pytest.approx(values.max() - values[move.action])
    assert looked.total(0) > 0


def test_where_a_club_game_was_lost():
    looked = plyground.review("othello", CLUB_GAME, effort=0.05)
    name, (worst, second, _) = looked.game.format_action, looked.worst(0)
    assert (worst.number, name(worst.action), name(worst.best)) == (39, "b8", "a3")
    assert (second.number, name(second.action), second.loss, second.exact) == (41, "b7", 6, True)
    assert [move.number for move in looked.moves] == list(range(1, 61))
    assert (looked.moves[-1].step, looked.unit) == (61, "discs")
    assert all(move.exact for move in looked.moves[40:])
    assert not any(move.exact for move in looked.moves[:30])
    assert all(move.loss >= 0 for move in looked.moves)
    # From a proven value, the exact losses lead to the final score.
    lost = [sum(move.loss for move in looked.moves[40:] if move.player == seat) for seat in (0, 1)]
    assert looked.moves[40].best_value - lost[0] + lost[1] == -12

    game = looked.game
    alone = Playthrough(game, 0, game.parse_moves(CLUB_GAME[:54]))
    assert review_last(alone, AgentPool(), 0.05) == [looked.moves[26]]


def test_a_review_can_be_stopped():
    stop, played = Stop(), random_game("tic_tac_toe", 0)
    stop.set()
    with pytest.raises(Stopped):
        stop.run(review_last, played, AgentPool())


def test_a_game_without_values_is_refused():
    class Secret(RandomGame):
        perfect_information = False

    with pytest.raises(plyground.PlygroundError, match="declare perfect_information"):
        plyground.review(Secret(), [0])
