"""Many games side by side, so that an agent answers all its turns in one call."""

import numpy as np

from plyground.agents.evaluation.play.played import NO_ACTION
from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled.bits import shift_right
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.streams import combine
from plyground.envs.game import Game
from plyground.envs.rules import RUNNING, Rules

# The columns of `Lockstep.turns`.
GAME, SEAT, AGENT, SEED = range(4)
# Seeds in records fit a double, so that any JSON reader gets them right.
_SEED_SHIFT = 64 - 53


class Lockstep(Compiled):
    """The games, and the turns that they wait for: one a game, or one a seat if all move at once.

    Attributes:
        seats: (games, seats), the agent in each.
        agent_seeds: (games, seats).
        choices: (games, actions a step), filled in by the caller between `find_turns` and `step`.
        stopped: Marks the games that were forfeited.
    """

    rules: Rules
    seats: Words
    seeds: Words
    agent_seeds: Words
    states: Words
    streams: Words
    returns: Floats
    rewards: Floats
    stopped: Bytes
    choices: Words
    turns: Words
    observations: Array
    masks: Bytes

    @kernel
    def start(self, seed: int, rounds: Words, openings: Words) -> None:
        """Games 0 and 1 are a pair: they share their chance, but no agent's seed."""
        for game in range(len(rounds)):
            round_seed = combine(seed, rounds[game])
            self.seeds[game] = shift_right(round_seed, _SEED_SHIFT)
            for seat in range(self.seats.shape[1]):
                # Agents' seeds come from a separate family, so that they reveal no dice.
                role = 2 * (game % 2) + seat if self.seats.shape[1] > 1 else self.seats[game, 0]
                agent_seed = combine(combine(~seed, rounds[game]), role)
                self.agent_seeds[game, seat] = shift_right(agent_seed, 1)
            self.streams[game, 0] = self.seeds[game]
            self.rules.reset(self.states[game], self.streams[game])
            for ply in range(openings.shape[1]):
                self._play(game, openings[game, ply : ply + 1])

    @kernel(inline=True)
    def _play(self, game: int, actions: Words) -> None:
        self.rules.step(self.states[game], actions, self.rewards, self.streams[game])
        for seat in range(len(self.rewards)):
            self.returns[game, seat] += self.rewards[seat]

    @kernel(inline=True)
    def _is_running(self, game: int) -> bool:
        return self.rules.status(self.states[game]) == RUNNING and not self.stopped[game]

    @kernel
    def find_turns(self, games: Words, ply: int, starts: Words) -> int:
        """List the turns of these games: agent `a` gets rows `starts[a]` to `starts[a + 1]`."""
        starts[:] = 0
        movers = self.choices.shape[1]
        for game in games:
            for mover in range(movers if self._is_running(game) else 0):
                starts[self.seats[game, self.rules.player(self.states[game]) + mover]] += 1
        for agent in range(1, len(starts)):
            starts[agent] += starts[agent - 1]
        for game in games:
            state = self.states[game]
            for mover in range(movers if self._is_running(game) else 0):
                seat = self.rules.player(state) + mover
                agent = self.seats[game, seat]
                starts[agent] -= 1
                row = starts[agent]
                turn = self.turns[row]
                turn[GAME], turn[SEAT], turn[AGENT] = game, seat, agent
                turn[SEED] = shift_right(combine(self.agent_seeds[game, seat], ply), 1)
                self.rules.observe(state, seat, self.observations[row])
                self.rules.mask(state, seat, self.masks[row])
        return int(starts[-1])

    @kernel
    def accept(self, actions: Words, spent: Words, costs: Words) -> int:
        """Take an action for each turn, and add up what they cost. Returns how many are illegal."""
        illegal = 0
        for row in range(len(actions)):
            game, seat = self.turns[row, GAME], self.turns[row, SEAT]
            action = actions[row]
            illegal += not (0 <= action < self.masks.shape[1] and self.masks[row, action])
            self.choices[game, seat % self.choices.shape[1]] = action
            for column in range(spent.shape[1]):
                costs[game, seat, column] += spent[row, column]
            costs[game, seat, -1] += 1
        return illegal

    @kernel
    def step(self, games: Words, ply: int, history: Array) -> None:
        movers = self.choices.shape[1]
        for game in games:
            if self._is_running(game):
                self._play(game, self.choices[game])
                for mover in range(movers):
                    history[game, ply * movers + mover] = self.choices[game, mover]


def make_lockstep(game: Game, seats: Words) -> Lockstep:
    games, movers = len(seats), game.players if game.simultaneous else 1
    cells = int(np.prod(game.observation_shape))
    return Lockstep(
        rules=game.rules,
        seats=seats,
        seeds=np.zeros(games, np.int64),
        agent_seeds=np.zeros_like(seats),
        states=np.zeros((games, game.state_size), np.int64),
        streams=np.zeros((games, 1), np.int64),
        returns=np.zeros((games, game.players)),
        rewards=np.zeros(game.players),
        stopped=np.zeros(games, np.int8),
        choices=np.full((games, movers), NO_ACTION, np.int64),
        turns=np.zeros((games * movers, 4), np.int64),
        observations=np.zeros((games * movers, cells), game.observation_dtype),
        masks=np.zeros((games * movers, game.action_count), np.int8),
    )
