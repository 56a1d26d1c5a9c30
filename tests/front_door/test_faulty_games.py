"""`check_game` must find the faults that authors of games really make."""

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


class Countdown(Rules):
    fault: int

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
        if self.fault != UNPAID:
            rewards[0] = -1 if self.fault == COSTLY else 0

    @kernel
    def status(self, state):
        return RUNNING if state[0] else TERMINATED

    @kernel
    def observe(self, state, player, observation):
        for index in range(2 + (self.fault == OVERRUN)):
            observation[index] = state[0] if self.fault == TOO_HIGH else 0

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
    ],
)
def test_a_fault_in_the_rules_is_named(fault, cause):
    with refused(f"Faulty fails check_rules: .*{cause}"):
        plyground.check_game(Faulty(fault=fault))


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
