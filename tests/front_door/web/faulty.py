"""A user's game with a bug, and with an agent that thinks until it is stopped."""

import time
from pathlib import Path

import plyground
from plyground.agents.profile import Page, Profile
from plyground.support.threads import check_stop


class Ponderer(plyground.Agent):
    """It leaves a file in the server's folder for as long as it thinks."""

    def act(self, observation, action_mask):
        (trace := Path(f"thinking-{id(self)}")).touch()
        try:
            while True:
                check_stop()
                time.sleep(0.02)
        finally:
            trace.unlink()


def make_ponderer(game, *, time=1):
    return Ponderer(game)


class Faulty(plyground.PythonGame):
    name, players, perfect_information = "faulty", 2, False
    action_count, observation_shape = 3, (1,)
    profile = Profile(
        agents={"ponderer": make_ponderer}, page=Page(menu={"ponderer": ("ponderer:time=9999",)})
    )

    def start(self, rng):
        return 0

    def player(self, state):
        return state % 2

    def legal_actions(self, state):
        return range(3) if state < 6 else []

    def play(self, state, action, rng):
        return state + 1, [1 / (action - 2), 0]

    def observe(self, state, player):
        return [state]
