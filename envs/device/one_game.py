"""What one thread of a GPU does: a batch's step for one game, with nothing left to the host."""

from typing import Any

import numpy as np

from plyground.envs.arrays import Array, Floats, Words
from plyground.envs.compiled.arrays import array_at
from plyground.envs.compiled.direct import owner_of
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.engine.rows import NOBODY, GameRows, Start, unsigned
from plyground.envs.engine.runner import Runner
from plyground.envs.game import Game
from plyground.envs.rules import RUNNING, TERMINATED, TRUNCATED


class NeedsHostError(Exception):
    """These games cannot step on the device. The message says why."""


class Restart(Compiled):
    """From the rules' own start. Leaving out the other ways saves a GPU many registers."""

    start: Start

    @kernel(inline=True)
    def begin(self, games: GameRows, row: int) -> None:
        games.reset_game(row)


class RestartElsewhere(Restart):
    @kernel(inline=True)
    def begin(self, games: GameRows, row: int) -> None:
        games.begin_elsewhere(row, self.start, games.spare_masks[row])


class OneGame(Compiled):
    """Between steps, only the `states`, the `steps` and the streams of `games` are kept up to date.

    Attributes:
        forfeits: Shape (offenders, seats): what a forfeit pays.
        observation: A flat one, which gives their length and type.
    """

    games: GameRows
    restart: Restart
    forfeits: Floats
    observation: Array
    keeps_finals: bool

    @kernel(inline=True)
    def find_offender(self, row: int, actions: Words) -> int:
        """The first seat whose action is illegal or out of range, or `NOBODY`."""
        games = self.games
        state, mask = games.states[row], games.spare_masks[row]
        for mover in range(len(actions) if games.simultaneous else 1):
            seat, action = games.rules.player(state) + mover, actions[mover]
            if not (0 <= action < len(mask) and games.rules.allows(state, seat, action, mask)):
                return seat
        return NOBODY

    @kernel(inline=True)
    def pay_forfeit(self, state: Words, offender: int, rewards: Floats) -> None:
        for seat in range(len(rewards)):
            rewards[seat] = self.forfeits[offender, seat]


class OneGameWithOwnForfeit(OneGame):
    @kernel(inline=True)
    def pay_forfeit(self, state: Words, offender: int, rewards: Floats) -> None:
        rules: Any = self.games.rules
        rules.forfeit(state, offender, rewards)


@kernel
def step_one_game(
    row: int,
    one: OneGame,
    actions: int,
    observations: int,
    masks: int,
    players: int,
    rewards: int,
    terminated: int,
    truncated: int,
    illegal: int,
    finals: int,
    final_players: int,
) -> int:
    """The arguments after `one` are addresses: of the actions, and of a `Step`'s tensors."""
    games, place = one.games, unsigned(row)
    rules, state, (count, movers) = games.rules, games.states[place], games.moves.shape
    chosen = array_at(actions, (count, movers), np.int64)[place]
    paid = array_at(rewards, games.rewards.shape, np.float64)[place]
    offender = one.find_offender(place, chosen)
    if offender == NOBODY:
        status = games.step_game(place, chosen, paid)
    else:
        one.pay_forfeit(state, offender, paid)
        status = TERMINATED
    array_at(terminated, (count,), np.bool_)[place] = status == TERMINATED
    array_at(truncated, (count,), np.bool_)[place] = status == TRUNCATED
    array_at(illegal, (count,), np.bool_)[place] = offender != NOBODY

    views, dtype = (count, movers, len(one.observation)), one.observation.dtype
    if one.keeps_finals:
        array_at(final_players, (count,), np.int64)[place] = rules.player(state)
        last = array_at(finals, views, dtype)[place]
        for mover in range(movers if games.simultaneous else 1):
            rules.observe(state, rules.player(state) + mover, last[mover])
    if status != RUNNING:
        one.restart.begin(games, place)
    seen = array_at(observations, views, dtype)[place]
    allowed = array_at(masks, (count, movers, games.spare_masks.shape[1]), np.int8)[place]
    seat = rules.player(state)
    for mover in range(movers if games.simultaneous else 1):
        rules.mask(state, seat + mover, allowed[mover])
        rules.observe(state, seat + mover, seen[mover])
    array_at(players, (count,), np.int64)[place] = seat
    return 0


def make_one_game(runner: Runner, keeps_finals: bool) -> OneGame:
    """It shares the runner's arrays."""
    game, state = runner.game, runner.game.initial_state(0).words
    forfeits = np.array([game.forfeit_rewards(state, seat) for seat in range(game.players)], float)
    kind = OneGame
    if type(game).forfeit_rewards is not Game.forfeit_rewards:
        kind, compiled = OneGameWithOwnForfeit, np.full_like(forfeits, np.nan)
        if forfeit := getattr(game.rules, "forfeit", None):
            for seat in range(game.players):
                forfeit(state, seat, compiled[seat])
        if not np.array_equal(compiled, forfeits):
            raise NeedsHostError("its forfeit_rewards is Python, with no forfeit kernel to match")
    return kind(
        games=owner_of(runner.games),
        restart=(Restart if runner.start.is_usual else RestartElsewhere)(start=runner.start),
        forfeits=forfeits,
        observation=np.zeros(runner.cells, game.observation_dtype),
        keeps_finals=keeps_finals,
    )
