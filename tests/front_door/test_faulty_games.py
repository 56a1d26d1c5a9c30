"""`check_game` must find the faults that authors of games really make."""

import numba
import numpy as np
import pytest

import plyground
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_below
from plyground.envs.connect_four.game import ConnectFour
from plyground.envs.game import Game
from plyground.envs.rules import RUNNING, TERMINATED, Rules
from tests.envs.episodes import refused

STALE, OVERRUN, TOO_HIGH, MASK_AT_END, UNPAID, HIDDEN_CHANCE, COSTLY = range(7)
FRACTION, SHARED, LONG_GAME, HELPER, BEFORE_START = range(7, 12)
POINTS = np.arange(6)


class Countdown(Rules):
    fault: int
    played: int = 0

    @kernel
    def reset(self, state, stream):
        state[0] = 3
        if self.fault != STALE:
            state[1] = 0

    @kernel
    def step(self, state, actions, rewards, stream):
        state[0] -= 1
        if self.fault == HIDDEN_CHANCE:
            state[1] = random_below(stream, 2)
        self.played += self.fault == SHARED
        if self.fault != UNPAID:
            rewards[0] = -1 if self.fault == COSTLY else 0

    @kernel
    def status(self, state):
        return RUNNING if state[0] else TERMINATED

    @kernel
    def observe(self, state, player, observation):
        for index in range(2 + (self.fault == OVERRUN)):
            observation[index] = state[0] if self.fault == TOO_HIGH else 0
        observation[0] += 0.5 * (self.fault == FRACTION)

    @kernel
    def mask(self, state, player, mask):
        mask[0] = state[0] > 0 or self.fault == MASK_AT_END


class Faulty(Game):
    name, players = "faulty", 1
    state_size, action_count, observation_shape = 2, 1, (2,)

    def __init__(self, *, fault: int = STALE):
        self.fault, self.rules = fault, Countdown(fault=fault)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (STALE, "reset leaves entries unwritten"),
        (OVERRUN, "observe writes outside its 2 entries"),
        (TOO_HIGH, "not within 0 to 1"),
        (MASK_AT_END, "after the end"),
        (UNPAID, r"step \(rewards\) leaves entries unwritten"),
        (HIDDEN_CHANCE, "chance is False"),
        (COSTLY, "forfeit pays better"),
        (FRACTION, "a number that int8 cannot hold"),
        (SHARED, "changes a field of the rules"),
    ],
)
def test_a_fault_in_the_rules_is_named(fault, cause):
    with refused(f"Faulty fails check_rules: .*{cause}"):
        plyground.check_game(Faulty(fault=fault))


@numba.njit  # noqa: TID251
def points_of(face):
    return POINTS[face]


class DiaryRules(Countdown):
    """Action 1 writes another entry in the state, and action 0 ends the game."""

    @kernel
    def reset(self, state, stream):
        state[:] = 0
        state[0] = 1

    @kernel
    def step(self, state, actions, rewards, stream):
        state[0], face = actions[0], random_below(stream, 6)
        rewards[0] = points_of(face + (self.fault == HELPER) - 7 * (self.fault == BEFORE_START))
        if self.fault == LONG_GAME:
            state[2 + state[1]] = face
            state[1] += 1

    @kernel
    def mask(self, state, player, mask):
        mask[:] = state[0]


class Diary(Faulty):
    chance, state_size, action_count = True, 2000, 2

    def __init__(self, *, fault: int = LONG_GAME):
        self.fault, self.rules = fault, DiaryRules(fault=fault)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (LONG_GAME, "DiaryRules.step writes outside its 2000 entries, at index 2000"),
        (HELPER, "points_of reads outside its 6 entries, at index 6"),
        (BEFORE_START, "points_of reads outside its 6 entries, at index -7"),
    ],
)
def test_an_index_out_of_range_is_named_with_its_kernel(fault, cause):
    with refused(rf"{cause} \(line \d+ of test_faulty_games.py\)"):
        plyground.check_game(Diary(fault=fault))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (
            {"rules": property(lambda self: Rules(), lambda self, rules: None)},
            "do not define reset",
        ),
        ({"format_action": lambda self, action: "x"}, "fails check_notation"),
        ({"symmetries": np.arange(42)[None, ::-1]}, "symmetries does not hold"),
    ],
)
def test_a_fault_in_the_description_is_named(changes, cause):
    with refused(cause):
        plyground.check_game(type("Changed", (ConnectFour,), changes))
