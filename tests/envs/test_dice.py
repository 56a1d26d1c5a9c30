"""The dice game beside naive scoring and exact probabilities."""

import itertools
import json
import math
from collections import Counter

import numpy as np
import pytest

from plyground import make_game
from tests.envs.playthroughs import random_game, variants

OPTIONS = [
    {},
    {"dice": 1},
    {"dice": 5, "sides": 3, "penalty": 0.5},
    {"dice": 4, "sides": 4, "values": (8, -2, 0.5, 3), "bias": (0.1, 0.2, 0.3, 0.4)},
    {"dice": 2, "sides": 5, "bias": (0, 0.5, 0, 0.5, 0)},
]


def naive_payout(shown, values):
    turned = dict(zip(values, reversed(values), strict=True))
    return sum(turned[value] if shown.count(value) > 1 else value for value in shown)


def naive_outcomes(game, kept):
    """The chance of each sorted roll, as faces."""
    chances = Counter()
    for rolled in itertools.product(range(game.sides), repeat=game.dice - len(kept)):
        chances[tuple(sorted([*kept, *rolled]))] += math.prod(game.bias[face] for face in rolled)
    return +chances


def position(game, faces):
    return game.parse_position(" ".join(str(game.values[face]) for face in faces))


@pytest.mark.parametrize(("roll", "pays"), [("1 1 6", 18), ("6,6,6", 3), ("5 2 3", 10)])
def test_known_payouts(roll, pays):
    end = make_game("dice").parse_position(roll).play(0b111)
    assert (end.rewards, end.is_over, end.is_truncated) == ((pays,), True, False)


@pytest.mark.parametrize("options", OPTIONS)
def test_every_roll_is_observed_and_paid_as_naive_rules_say(options):
    game = make_game("dice", **options)
    for faces in naive_outcomes(game, []):
        state = position(game, reversed(faces))
        assert np.array_equal(state.observation(), np.eye(game.sides)[list(faces)])
        assert state.action_mask().all()
        paid = naive_payout([game.values[face] for face in faces], game.values)
        assert state.play(game.action_count - 1).rewards == (paid,)


@pytest.mark.parametrize("options", OPTIONS)
def test_rolls_keep_the_held_dice_and_follow_the_bias(options):
    game, trials = make_game("dice", **options), 3000
    faces = max(naive_outcomes(game, []), key=lambda roll: len(set(roll)))
    start, stream, rewards = position(game, faces).words, np.array([7]), np.zeros(1)
    for action in [None, *{0, 1, 2, 5} & set(range(game.action_count - 1))]:
        seen = Counter()
        for _ in range(trials):
            words = start.copy()
            if action is None:
                game.rules.reset(words, stream)
            else:
                game.rules.step(words, np.array([action]), rewards, stream)
                assert rewards[0] == -game.penalty
            seen[tuple(words[-game.dice :].tolist())] += 1
        kept = [face for die, face in enumerate(faces) if (action or 0) >> die & 1]
        expected = naive_outcomes(game, kept)
        assert seen.keys() <= expected.keys()
        for roll, chance in expected.items():
            assert abs(seen[roll] - trials * chance) < 4.5 * math.sqrt(trials * chance) + 1


def test_always_sticking_averages_ten_and_a_half():
    game = make_game("dice")
    rolls = naive_outcomes(game, [])
    mean = sum(chance * position(game, roll).play(7).rewards[0] for roll, chance in rolls.items())
    assert (len(rolls), mean) == (56, pytest.approx(10.5))


@pytest.mark.reference_data
def test_always_sticking_matches_the_reference_in_every_variant(reference_data):
    reference = json.loads((reference_data.parent / "reference" / "dice.json").read_text())
    for variant in reference["variants"]:
        game = make_game("dice", **variant["params"])
        rolls, hold_all = naive_outcomes(game, []), game.action_count - 1
        paid = [position(game, roll).play(hold_all).rewards[0] for roll in rolls]
        assert np.dot(paid, list(rolls.values())) == pytest.approx(variant["always_stick"])
        assert (len(rolls), game.action_count) == (variant["states"], variant["actions"])


def test_the_last_reroll_truncates():
    state = make_game("dice:max_rolls=2").initial_state(0).play(0)
    assert not state.is_over
    assert state.play(0).is_truncated
    assert not state.play(7).is_truncated


def test_a_forfeit_pays_less_than_legal_play():
    for game in [*variants("dice"), make_game("dice:sides=2,values=-9 -5,penalty=0")]:
        for seed in range(10):
            states = [state for _, state in random_game(game, seed)]
            for index, state in enumerate(states[:-1]):
                to_come = sum(later.rewards[0] for later in states[index + 1 :])
                assert game.forfeit_rewards(state.words, 0)[0] < to_come


def test_spelling_out_the_defaults_gives_the_same_game():
    game = make_game("dice", values=np.arange(1.0, 7), bias=[1 / 6] * 6, penalty=1)
    assert (game.spec, game.format_action(0b001)) == ("dice", "hrr")
